"""The sql_arena rules. The pack of that name is the data in this folder."""

from sqldojo import Rules, hookimpl
from sqldojo_packs.sql_arena.rules import ArenaRules


@hookimpl
def sqldojo_rules() -> list[Rules]:
    return [ArenaRules()]
