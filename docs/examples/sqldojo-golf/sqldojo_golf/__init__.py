"""SQL golf. The pack is the data in this folder, so it needs no hook."""

from sqldojo import Grader, Rules, hookimpl
from sqldojo_golf.grader import Brevity
from sqldojo_golf.rules import GolfRules


@hookimpl
def sqldojo_graders() -> list[Grader]:
    return [Brevity()]


@hookimpl
def sqldojo_rules() -> list[Rules]:
    return [GolfRules()]
