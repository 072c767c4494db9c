"""One reference, with its results on the task's own databases."""

from functools import cached_property

from sqldojo.engines.base import Checked, Result
from sqldojo.engines.database import Database
from sqldojo.judging.compare.derive import Leniency, Reference
from sqldojo.judging.compare.expected import Expected
from sqldojo.judging.verdicts import Problem
from sqldojo.sandbox.limits import Cost
from sqldojo.sql.probe.plan import Outline
from sqldojo.sql.values import Row
from sqldojo.sql.vocabulary import Vocabulary, tokens_of


def leniency_of(problem: Problem) -> Leniency:
    return Leniency(problem.ignore_duplicates, problem.ignore_order, problem.extra_columns, problem.tolerance)


class AnswerKey:
    """Until it `is_probed`, it knows nothing of the reference's ties, nor of what it leaves to chance."""

    def __init__(
        self,
        name: str,
        result: Result,
        cost: Cost,
        program: list[Row],
        problem: Problem,
        invariants: list[Checked],
    ) -> None:
        self.name = name
        """Holds all that decides its hidden databases."""
        self.rows = result.rows
        self.reference = Reference(result.statement, Outline.of(result.statement.sql), leniency_of(problem))
        self.visible = Expected.in_any_order(self.reference.as_graded(result.rows))
        self.is_probed = False
        self.cost = cost
        self.relax = problem.relax
        self.invariants = invariants
        self.authors: list[tuple[Database, Expected]] = []
        """The hidden databases that came with the task."""
        self.tables = self.tables_with(frozenset())
        self.program = program
        """What the reference compiles to, if the engine can tell."""
        self.has_verdict = False
        """It is known to reject an empty and a constant answer."""

    def tables_with(self, more: frozenset[str]) -> tuple[str, ...]:
        """Those that hidden databases need: what is read, and what an invariant ties to that."""
        tables = self.reference.statement.tables | more
        for _ in self.invariants:
            tables = tables.union(*(other.tables for other in self.invariants if other.tables & tables))
        return tuple(sorted(tables))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(tokens_of(self.reference.statement.sql))
