"""The seam between judging and a database engine. All of it but `EngineSpec` lives in a worker process.

Cells cross it as None, int, float, str or bytes, so that profiling, generation and comparison are written
once. An engine gives a boolean as a bool, a decimal as a float, a date or time as ISO text, and an array or
a document as JSON text, and takes them back in those forms.

A statement that is refused or fails raises `QueryFailed`, and one past the meter's budget what
`Meter.exceeded` returns. A fault of the database or the engine raises `GradingError`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sqldojo.engines.database import Database
from sqldojo.errors import GradingError
from sqldojo.sandbox.limits import MB
from sqldojo.sandbox.meter import Meter
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.dialect import Dialect
from sqldojo.sql.schema import Schema, Table
from sqldojo.sql.values import Row

Names = tuple[str | None, ...]
"""For each column of a result, its name or alias; None if the engine made one up."""

Contents = dict[str, list[Row]]
"""Rows by table, parents first. A row has the table's stored columns."""

Snapshot = bytes
"""A hidden database in a form of the engine's choosing. It is kept on disk between runs."""

Replacements = Mapping[tuple[str, str], Callable[[Any], Any]]
"""By the names of a table and a column, what gives the new value of each cell that is not NULL."""


class EngineSpec(Struct, frozen=True):
    """What the hook `sqldojo_engines` contributes. Workers load no plugins, so they import `target`."""

    name: str
    label: str
    """The dialect's name in prompts."""
    target: str
    """`module:Class`, a subclass of `Engine`."""
    unavailable: str = ""
    """If it cannot run on this machine, what to do about that."""
    url_schemes: tuple[str, ...] = ()
    """Of the servers that `Engine.download` can copy a database from."""


class Checked(Struct, frozen=True, array_like=True):
    """A statement that has passed its engine's guard. Nothing else runs unguarded."""

    sql: str
    columns: tuple[str, ...]
    names: Names
    tables: frozenset[str]
    """The tables and views that it reads, through views too, as the schema names them."""
    is_single_precision: bool = False
    """It may compute with 32-bit floats, so its numbers are compared to six digits."""

    def rewritten(self, sql: str, more_columns: int = 0) -> "Checked":
        """Only for text that adds to this statement nothing but our own clauses."""
        return replace(self, sql=sql, columns=self.columns + ("",) * more_columns)


class Result(NamedTuple):
    statement: Checked
    rows: list[Row]


class RowsRefused(Exception):
    """Some rows break a constraint of the schema."""

    def __init__(self, rows: dict[str, list[int]]) -> None:
        self.rows = rows
        """Their places, by table. At least one row is named."""


class Change(Struct, frozen=True, array_like=True):
    """The net change to one table's rows. An updated row is one removed and one added."""

    columns: tuple[str, ...]
    removed: list[Row]
    added: list[Row]

    @classmethod
    def between(
        cls, old_columns: Sequence[str], old: list[Row], columns: tuple[str, ...], new: list[Row]
    ) -> "Change":
        """If the table is new or has other columns than before, all of its rows count as added."""
        if old_columns != columns:
            places = {name.lower(): place for place, name in enumerate(old_columns)}
            if places.keys() != set(map(str.lower, columns)):
                return cls(columns, [], new)
            old = [tuple(row[places[name.lower()]] for name in columns) for row in old]
        before, after = set(old), set(new)
        if len(before) + len(after) == len(old) + len(new):
            return cls(
                columns, [row for row in old if row not in after], [row for row in new if row not in before]
            )
        counts = Counter(new)
        counts.subtract(old)
        return cls(columns, list((-counts).elements()), list(counts.elements()))


Changes = dict[str, Change]
"""By table. One that is unchanged may be left out, and one that was dropped is."""


class Copy(ABC):
    """A database that takes writes and then forgets them. Foreign keys and triggers are on, and generated
    ids are the same in every copy."""

    @abstractmethod
    def run(self, script: str, max_characters: int) -> Result | None:
        """Guard untrusted statements, run them and check deferred constraints. It may be called again.

        Gives the rows of the last statement, those about transactions aside, if it is a query or has
        RETURNING. A transaction that is left open is a failure. After a failure the copy is only closed.
        """

    @abstractmethod
    def changes(self) -> Changes:
        """Since the copy was made. From here on, the scripts' temporary objects are gone."""

    @abstractmethod
    def probe(self, script: str) -> Changes:
        """What `changes` would give after our own INSERT, UPDATE or DELETE statements, which are then undone.

        Raises `QueryFailed` if they are refused, and the copy stays usable.
        """

    @abstractmethod
    def schema(self) -> Schema:
        """As it is now, with `Table.indexes` and `Table.triggers`. Asked only of a `Connection`'s copy."""

    def reverse_scans(self) -> None:
        """Read rows in another order from now on, if the engine can. That shows what is left to chance."""
        return


class Scratch(ABC):
    """Holds hidden databases with some of a database's tables, and runs statements on them."""

    @abstractmethod
    def build(self, contents: Contents) -> Snapshot:
        """Raises `RowsRefused`. Foreign keys need no checking, and no trigger may fire."""

    @abstractmethod
    def run_each(
        self, statement: Checked, snapshots: Sequence[Snapshot]
    ) -> Iterator[list[Row] | QueryFailed]:
        """The statement's outcome on each database. The caller may stop early, or run another meanwhile."""

    @abstractmethod
    def script(self, contents: Contents) -> str:
        """SQL that creates these tables and views with those rows, for a person to read and run."""

    def copy(self, snapshot: Snapshot) -> AbstractContextManager[Copy]:
        """Only of a `scratch_for_writes`. One copy is open at a time, and nothing else runs meanwhile."""
        raise NotImplementedError


class Connection(ABC):
    """One of a task's own databases, open for reading."""

    size: int
    """In bytes. Budgets grow with it."""
    saved_suffix = ""
    """Of the file that `save` writes. An engine that has no `scan` and `save` leaves it empty."""

    @property
    @abstractmethod
    def bytes_held(self) -> int:
        """Roughly the memory that it takes."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Identifies the content."""

    @property
    @abstractmethod
    def schema(self) -> Schema: ...

    @abstractmethod
    def is_stale(self) -> bool:
        """Whether its file has changed since it was opened. Asked at every request."""

    @abstractmethod
    def check(self, sql: str, max_characters: int) -> Checked:
        """Guard untrusted text, which must be one query, and describe it without running it."""

    def query(self, sql: str, max_characters: int) -> Result:
        """`check` and `run`, which an engine may do in one go."""
        statement = self.check(sql, max_characters)
        return Result(statement, self.run(statement))

    def explore(self, sql: str, max_characters: int) -> Result:
        """As `query`, for an agent that is looking around. An engine may also allow schema look-ups."""
        return self.query(sql, max_characters)

    def program(self, statement: Checked) -> list[Row]:
        """The instructions that it compiles to, or none if the engine cannot list them. They are cached."""
        return []

    def same_as(self, sql: str, max_characters: int, other: Checked, program: list[Row]) -> Checked | None:
        """As `check`, but only for a query that has the other's `program`, and so its rows on any data."""
        return None

    def run_on_first_rows(self, statement: Checked) -> list[Row]:
        """As if each table that it reads had only one. This spares hidden databases after a `program`."""
        raise QueryFailed("This engine cannot narrow its tables.")

    def cost(self, sql: str, max_characters: int) -> int:
        """Guard and run a query, and count its work in a unit that is the same on every run and machine."""
        raise GradingError("This engine cannot measure the cost of a query.")

    @abstractmethod
    def run(self, statement: Checked) -> list[Row]: ...

    @abstractmethod
    def sample(self, table: Table, count: int) -> tuple[list[Row], bool]:
        """About that many rows with all columns, the same each time, and whether they are all there are."""

    @abstractmethod
    def scratch(self, tables: Collection[str]) -> Scratch:
        """For these tables and views. Raises `QueryFailed` if their definitions cannot be copied."""

    def copy(self) -> AbstractContextManager[Copy]:
        """For tasks that write. The database itself must never change."""
        raise GradingError("This engine cannot grade a reference that writes.")

    def scratch_for_writes(self, tables: Collection[str]) -> Scratch:
        """As `scratch`, with the tables' constraints, indexes and triggers in its copies and its scripts."""
        raise NotImplementedError

    def scan(self, table: Table, columns: Sequence[str]) -> Iterator[Row]:
        """Those columns of every row, under no budget. With `save`, it lets `import` mask private data."""
        raise NotImplementedError

    def save(self, path: Path, replacements: Replacements) -> None:
        """Write a copy as one file. Raises `QueryFailed` if the new cells break the schema."""
        raise NotImplementedError


class Engine(ABC):
    """A worker makes one when a request first needs it."""

    version: str
    """In the cache's key and the log."""
    dialect: Dialect
    cost_of_a_query: int = 1
    """Of a small query on a small database, where SQLite's is 1. The search for hidden databases is shorter
    on a slower engine."""
    bytes_kept_open: int = 32 * MB
    """A worker keeps connections open until their `bytes_held` come to this."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter

    @staticmethod
    def download(url: str, path: Path) -> None:
        """Copy a server's database into a script that `open` takes. `import` calls it, in the host."""
        raise NotImplementedError

    @abstractmethod
    def open(self, database: Database) -> Connection:
        """With the clock at `database.now`. No budget is in force: a script needs `Meter.limit`."""

    @contextmanager
    def open_steady(self, database: Database) -> Iterator[Connection]:
        """For one request, after the file changed under the last: an engine that can should hold it still."""
        yield self.open(database)
