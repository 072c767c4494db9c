"""The sql_explore rules, for any pack that has questions."""

from sqldojo import Rules, hookimpl
from sqldojo_packs.sql_explore.rules import ExploreRules


@hookimpl
def sqldojo_rules() -> list[Rules]:
    return [ExploreRules()]
