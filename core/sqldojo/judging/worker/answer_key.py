"""One reference, with its results on the task's own databases."""

from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from sqldojo.engines.base import Checked, Result
from sqldojo.engines.database import Database
from sqldojo.judging.compare.derive import Leniency, Reference
from sqldojo.judging.compare.expected import Expected
from sqldojo.judging.verdicts import Problem
from sqldojo.judging.worker.source import Source
from sqldojo.sandbox.limits import Cost
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.probe.plan import Outline
from sqldojo.sql.values import Row
from sqldojo.sql.vocabulary import Vocabulary, tokens_of

# A recursion that the real rows end may have no end without them.
_FIRST_ROWS_STEPS = 200_000


def leniency_of(problem: Problem) -> Leniency:
    return Leniency(problem.ignore_duplicates, problem.ignore_order, problem.extra_columns, problem.tolerance)


class ReferenceRun(Struct, frozen=True, array_like=True):
    """What the engine alone can tell of a reference."""

    result: Result
    cost: Cost
    program: list[Row] = []
    varies: bool = False
    """It gives rows, and other ones on other data."""

    @classmethod
    def of(cls, source: Source, sql: str) -> "ReferenceRun":
        result, cost = source.run_reference(sql)
        (statement, rows), connection, program, varies = result, source.connection, [], False
        with source.trusted(), suppress(QueryFailed):
            if statement.tables and (program := connection.program(statement)) and rows:
                with source.meter.sub_budget(_FIRST_ROWS_STEPS):
                    varies = set(connection.run_on_first_rows(statement)) != set(rows)
        return cls(result, cost, program, varies)


class AnswerKey:
    """Until it `is_probed`, it knows nothing of the reference's ties, nor of what it leaves to chance."""

    def __init__(self, name: str, run: ReferenceRun, problem: Problem, invariants: list[Checked]) -> None:
        result = run.result
        self.name = name
        """Holds all that decides its hidden databases."""
        self.rows = result.rows
        outline, leniency = Outline.of(result.statement.sql), leniency_of(problem)
        if outline.order and outline.sorts_only_to_pick():
            leniency = replace(leniency, ignore_order=True)
        self.reference = Reference(result.statement, outline, leniency)
        self.visible = Expected.in_any_order(self.reference.as_graded(result.rows))
        self.is_probed = False
        self.cost = run.cost
        self.relax = problem.relax
        self.invariants = invariants
        self.authors: list[tuple[Database, Expected]] = []
        """The hidden databases that came with the task."""
        self.tables = self.tables_with(frozenset())
        self.program = run.program
        self.has_verdict = run.varies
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
