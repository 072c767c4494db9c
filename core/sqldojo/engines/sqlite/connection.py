"""A guarded SQLite connection."""

import marshal
import re
import weakref
from itertools import chain, islice
from operator import eq
from typing import Any

import apsw

from sqldojo.engines.base import Names
from sqldojo.engines.sqlite.authorizer import SAFE_MODULES
from sqldojo.engines.sqlite.clock import FixedRandom
from sqldojo.errors import GradingError
from sqldojo.sandbox import limits
from sqldojo.sandbox.meter import STEPS_PER_TICK, Meter
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.lexing import READ_ONLY
from sqldojo.sql.probe.plan import LeftToChance
from sqldojo.sql.values import RawText, Row

# The most that is fetched between two checks of the result's size, if every value is as large as allowed.
_CHUNK_BYTES = 16 * limits.MB
# What even a NULL takes in a row.
_BYTES_A_CELL = 8
_IDENTIFIER = re.compile(r"[^\W\d][\w$]*")
_BARE_EXPRESSIONS = frozenset({"null", "true", "false", "current_date", "current_time", "current_timestamp"})


class GuardedConnection:
    """Runs statements within the meter's budget, and words their failures for whoever wrote them."""

    def __init__(self, connection: apsw.Connection, meter: Meter) -> None:
        self.connection = connection
        self.meter = meter
        # The collector cannot see a cycle through a connection's SQL functions, so it would never be freed.
        weakref.finalize(self, connection.close, True)
        self._random = FixedRandom(connection)
        self._cursor = connection.cursor()
        self._value_bytes = 0
        self._description: tuple[tuple[Any, ...], ...] = ()
        connection.drop_modules(SAFE_MODULES)
        connection.config(apsw.SQLITE_DBCONFIG_DEFENSIVE, 1)
        # Otherwise a big sort spills to files, where the heap limit cannot see it.
        connection.pragma("temp_store", "memory")
        connection.limit(apsw.SQLITE_LIMIT_EXPR_DEPTH, limits.MAX_EXPRESSION_DEPTH)
        connection.limit(apsw.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, limits.MAX_LIKE_PATTERN_BYTES)
        connection.limit(apsw.SQLITE_LIMIT_VDBE_OP, limits.MAX_OPCODES)
        connection.set_progress_handler(meter.tick, STEPS_PER_TICK)

    @property
    def columns(self) -> tuple[str, ...]:
        """The column names of the last statement that `run` or `prepare` was given."""
        return tuple([column[0] for column in self._description])

    def names(self, statement: str) -> Names:
        """For each of `columns`, its name or alias; None if SQLite labels it with its expression."""
        return tuple(
            [
                name if name == origin or _is_written_as_name(name, statement) else None
                for name, *_, origin in self._description
            ]
        )

    def prepare(self, statement: str) -> None:
        """Check a statement and learn its columns without running it."""

        def describe_only(cursor: apsw.Cursor, *_: object) -> bool:
            self._description = cursor.description_full
            return False

        self._cursor.exec_trace = describe_only
        try:
            self._start(statement, reuse=False)
        except apsw.ExecTraceAbort:
            pass
        except (apsw.Error, MemoryError, UnicodeError) as error:
            raise self.to_failure(error) from None
        finally:
            self._cursor.exec_trace = None

    def run(self, statement: str, *, reuse: bool = False) -> list[Row]:
        """Fetch all rows of a statement, and learn its columns."""
        self._description = ()
        self._cursor.exec_trace = self._describe
        try:
            return self.rerun(statement, 0, reuse=reuse)
        finally:
            self._cursor.exec_trace = None

    def rerun(self, statement: str, width: int, *, reuse: bool = True) -> list[Row]:
        """Fetch all rows of a statement known to have `width` columns, keeping it prepared if `reuse`."""
        try:
            try:
                self._start(statement, reuse)
                return self._fetch(width or len(self._description))
            except UnicodeDecodeError:
                return self._fetch_raw_text(statement, width or len(self._description))
        except (apsw.Error, MemoryError, UnicodeError, LeftToChance) as error:
            raise self.to_failure(error) from None

    def gives(self, statement: str, rows: list[Row]) -> bool:
        """Fetches only as far as they agree."""
        try:
            self._start(statement, reuse=False)
            if all(map(eq, rows, chain(self._cursor, [None]))) and next(self._cursor, None) is None:
                return True
        except (apsw.Error, MemoryError, UnicodeError):
            pass
        self._abandon()
        return False

    def to_failure(self, error: BaseException) -> BaseException:
        """The failure to raise for something that SQLite raised."""
        self._abandon()
        budget = self.meter.budget
        if isinstance(error, LeftToChance):
            return error
        if isinstance(error, apsw.InterruptError):
            return self.meter.exceeded(
                f"The query exceeded the limit of {budget.steps:,} steps. "
                "Look for a missing join condition or a recursion that never ends."
            )
        if isinstance(error, MemoryError | apsw.NoMemError | apsw.FullError):
            return self.meter.exceeded(
                f"The query exceeded the memory limit of {budget.heap_bytes // limits.MB} MB. "
                "Sort, group or nest less data."
            )
        if isinstance(error, apsw.TooBigError):
            return self.meter.exceeded(f"A value or row exceeded the limit of {budget.value_bytes:,} bytes.")
        if isinstance(error, apsw.AuthError | apsw.ReadOnlyError):
            return QueryFailed(f"{READ_ONLY} This one was refused: {error}")
        if isinstance(error, apsw.BindingsError):
            return QueryFailed("The query has a parameter such as ? or :name. Write the value itself.")
        if isinstance(error, apsw.IOError | apsw.CorruptError | apsw.BusyError | apsw.CantOpenError):
            # The database's fault, so it must not be charged to the query.
            return GradingError(f"Cannot read the database {self.connection.filename}: {error}")
        return QueryFailed(str(error)[:500])

    def _describe(self, cursor: apsw.Cursor, *_: object) -> bool:
        # A finished cursor has no description, so an empty result's must be read before it runs.
        self._description = cursor.description_full
        if len(self._description) > limits.MAX_RESULT_COLUMNS:
            raise QueryFailed(f"The result exceeded the limit of {limits.MAX_RESULT_COLUMNS:,} columns.")
        return True

    def _start(self, statement: str, reuse: bool) -> None:
        if self._value_bytes != self.meter.budget.value_bytes:
            self._value_bytes = self.meter.budget.value_bytes
            self.connection.limit(apsw.SQLITE_LIMIT_LENGTH, self._value_bytes)
        self._random.draws = 0
        self._cursor.execute(statement, can_cache=reuse)

    def _fetch(self, width: int) -> list[Row]:
        chunk_size = _CHUNK_BYTES // (self._value_bytes * (width or 1)) or 1
        chunk = rows = list(islice(self._cursor, chunk_size))
        if len(chunk) < chunk_size and self.meter.quick:
            return rows
        budget, rows, size = self.meter.budget, [], 0
        while chunk:
            rows += chunk
            # Version 2 writes no back-references, which depend on the interpreter's state.
            size += len(marshal.dumps(chunk, 2)) + _BYTES_A_CELL * width * len(chunk)
            if len(rows) > budget.rows or size > budget.result_bytes:
                self._abandon()
                raise self.meter.exceeded(
                    f"The result exceeded the limit of {budget.rows:,} rows or "
                    f"{budget.result_bytes // limits.MB} MB. Filter it, or look for a missing join condition."
                )
            chunk = list(islice(self._cursor, chunk_size))
        self.meter.rows = max(self.meter.rows, len(rows))
        self.meter.result_bytes = max(self.meter.result_bytes, size)
        return rows

    def _fetch_raw_text(self, statement: str, width: int) -> list[Row]:
        """apsw cannot hand over invalid UTF-8, so read the unchanged statement through a cast to bytes."""
        self._abandon()
        names = [f"c{index}" for index in range(width)]
        cells = ", ".join(
            f"typeof({name}) = 'text', iif(typeof({name}) = 'text', CAST({name} AS BLOB), {name})"
            for name in names
        )
        self._start(
            f"WITH sqldojo_raw({', '.join(names)}) AS ({statement}\n) SELECT {cells} FROM sqldojo_raw", False
        )
        return [
            tuple(_text(cell) if is_text else cell for is_text, cell in zip(row[::2], row[1::2], strict=True))
            for row in self._fetch(width)
        ]

    def _abandon(self) -> None:
        self._cursor.close(force=True)
        self._cursor = self.connection.cursor()


def _is_written_as_name(name: str, statement: str) -> bool:
    if _IDENTIFIER.fullmatch(name):
        return name.lower() not in _BARE_EXPRESSIONS
    for mark in "\"`'":
        if mark in statement and mark + name.replace(mark, mark * 2) + mark in statement:
            return True
    return f"[{name}]" in statement


def _text(data: bytes) -> str | RawText:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return RawText(data)
