"""The sql_tutor rules. The pack of that name is the data in this folder."""

from sqldojo import Rules, hookimpl
from sqldojo_packs.sql_tutor.rules import TutorRules


@hookimpl
def sqldojo_rules() -> list[Rules]:
    return [TutorRules()]
