"""What is judged, and what judging finds."""

from typing import Literal

from msgspec import Struct

from sqldojo.engines.database import Database
from sqldojo.sql.mutations.kinds import Mutant
from sqldojo.sql.values import QueryResult

# Raise it with any change that can alter a hidden database: it is part of the cache key and of logs.
GENERATOR_VERSION = 4

RULE_KINDS = (
    "no_nulls",
    "distinct",
    "few_codes",
    "inferred_keys",
    "ordered_dates",
    "ordered_numbers",
    "unique_together",
    "determines",
    "null_pattern",
    "arithmetic",
    "stored_aggregate",
    "copied",
    "form",
)
"""What is mined from the data. `relax` takes a kind, or one rule's name, which is `kind:subject`."""

Mismatch = Literal[
    "error",
    "too_many_columns",
    "too_few_columns",
    "too_many_rows",
    "too_few_rows",
    "values",
    "order",
    "hidden",
    # Only of writes.
    "definitions",
    "behaviour",
    "returned",
]


class Problem(Struct, frozen=True, cache_hash=True, array_like=True):
    """The part of a task that decides what is correct."""

    database: Database
    references: tuple[str, ...]
    hidden_databases: tuple[Database, ...] = ()
    ignore_duplicates: bool = False
    relax: tuple[str, ...] = ()
    invariants: tuple[str, ...] = ()
    ignore_order: bool = False
    extra_columns: bool = False
    tolerance: float | None = None


class Degrees(Struct, frozen=True, array_like=True):
    """How near a candidate came, each from 0 to 1. The last two are measured on the hidden databases."""

    names: float
    row_count: float
    values: float


class Comparison(Struct, frozen=True, array_like=True):
    """A candidate against the references. Nothing in it reveals a reference or an expected value."""

    mismatch: Mismatch | None
    """The first thing that is off, or None if the candidate is correct."""
    reason: str
    result: QueryResult | None = None
    """The candidate's error, or its first rows on the visible database if they were asked for."""
    degrees: Degrees | None = None
    hidden_databases: int = 0
    """0 if the verdict needed none. `strength` and `weak` are then unknown."""
    strength: float | None = None
    """The share of the reference's mutants that the task's databases catch, or that are shown to be right."""
    weak: bool = False
    """The reference reads no table, so nothing tells its answer from a constant."""

    @property
    def correct(self) -> bool:
        return self.mismatch is None


class Counterexample(Struct, frozen=True):
    """A database on which two queries differ. It reveals the reference's rows: show it to no open episode."""

    setup_sql: str
    """Builds the database in plain SQLite. If it cannot be made small, a comment that names it."""
    row_count: int
    expected: QueryResult
    actual: QueryResult
    """For a write, these two hold the rows afterwards, of the tables that either script changes."""
    probe: str = ""
    """Statements that were run after each script, to show how its definitions behave."""


class Inspection(Struct, frozen=True):
    """Facts about a problem's first reference, for pack authors."""

    returns_nothing: bool
    absent_constants: list[str]
    """Equality filters, as `table.column = value`, that no row of the visible database meets."""
    rests_on_chance: bool
    """On the visible database a tie under LIMIT, or the like, decides the result."""
    nulls_first_under_limit: bool
    reads_clock: bool
    hidden_databases: int
    weak: bool
    strength: float | None
    """Over all of the reference's mutants, each graded as a candidate would be."""
    uncaught: list[Mutant]
    degraded: str
    """Why the reference could not be analysed in full, if so."""
    tables: list[str]
    """Those that its hidden databases hold."""


class HiddenResult(Struct, frozen=True):
    """The reference's rows and a candidate's on one hidden database. Show neither to an open episode."""

    expected: QueryResult
    actual: QueryResult


class QueryCost(Struct, frozen=True):
    """The work that queries take on the visible database. For SQLite, in steps of its virtual machine."""

    candidate: int
    reference: int
    """Of the cheapest, if the task has several."""


class MinedRule(Struct, frozen=True):
    name: str
    """What `relax` takes."""
    meaning: str
    evidence: str


class Proposal(Struct, frozen=True):
    """Something that the data keeps, but that only its author can confirm as a rule."""

    meaning: str
    invariant: str


class Habits(Struct, frozen=True):
    """What was learnt about a database."""

    rules: list[MinedRule]
    proposals: list[Proposal]


class Description(Struct, frozen=True):
    fingerprint: str
    """Differs whenever the database's content does."""
    engine_version: str
