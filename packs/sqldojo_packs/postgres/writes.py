"""Scripts that write. A copy is one transaction, which no script can end and which is rolled back."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import NamedTuple

from psycopg.pq.abc import PGresult

from sqldojo import (
    LEFT_OPEN,
    MAX_STATEMENTS,
    Change,
    Changes,
    Checked,
    Copy,
    OverLimit,
    QueryFailed,
    Result,
    Row,
    Schema,
)
from sqldojo_packs.postgres import clock
from sqldojo_packs.postgres.cells import Reader
from sqldojo_packs.postgres.failures import SessionLost
from sqldojo_packs.postgres.introspect import Catalog
from sqldojo_packs.postgres.lexing import split, starts
from sqldojo_packs.postgres.naming import column_labels, explicit_names
from sqldojo_packs.postgres.session import Command, Session

_CHANGES_ROWS = starts("SELECT|WITH|VALUES|TABLE|INSERT|UPDATE|DELETE|MERGE", r"\(\W*")
_OTHER_ALLOWED = starts(
    "CREATE|ALTER|DROP|TRUNCATE|COMMENT|REFRESH|DO|CALL|LOCK|SET CONSTRAINTS|SAVEPOINT|RELEASE",
    "ROLLBACK (WORK |TRANSACTION )?TO",
)
_ABOUT_THE_SERVER = starts("(CREATE|ALTER|DROP) (ROLE|USER|GROUP|DATABASE|SYSTEM|TABLESPACE)")
_IDLE = starts("ANALYZE|VACUUM")
_BEGIN, _COMMIT, _ROLLBACK = starts("BEGIN|START"), starts("COMMIT|END"), starts("ROLLBACK|ABORT")
_CONCURRENTLY = re.compile(r"^(\w+\s+(UNIQUE\s+)?INDEX)\s+CONCURRENTLY\b", re.IGNORECASE)
_COPIES_BETWEEN_VACUUMS = 200
_MAX_PAGES_READ_WHOLE = 20
_STATEMENTS_KEPT = 32

# A script's code may drop prepared statements, so nothing that follows it relies on one.
_once = partial(Command, keep=False)
_SETTLE = _once("SELECT pg_catalog.sqldojo_settle()")
_ORIGIN = _once("SET LOCAL session_replication_role = origin")
_WRITTEN = _once("SELECT * FROM pg_catalog.sqldojo_written()")
_PAGE = "substr(tidsend(ctid), 1, 4)"


class Rows(NamedTuple):
    columns: tuple[str, ...]
    rows: list[Row]


class Workplace:
    """A database in which copies are made, one after another."""

    def __init__(
        self, session: Session, catalog: Catalog, reader: Reader, after_vacuum: Callable[[], None]
    ) -> None:
        self.session = session
        self.catalog = catalog
        self.reader = reader
        # A script runs on hundreds of copies, and the server rewrites its bodies.
        self.frozen = lru_cache(_STATEMENTS_KEPT)(partial(clock.frozen, session=session))
        self._after_vacuum = after_vacuum
        self._copies = 0

    @contextmanager
    def copy(self, set_up: Callable[[], Sequence[Command]], original: Session | None) -> Iterator[Copy]:
        """Without an `original` to compare with, the tables are empty but for what `set_up` puts in."""
        session = self.session
        if self._copies >= _COPIES_BETWEEN_VACUUMS:
            with session.unmetered():
                session.execute(_once("VACUUM"))
            self._after_vacuum()
            self._copies = 0
        copy, spent = _Copy(self, original), session.seconds_charged
        try:
            # Not the seed that the rows were loaded with, which would give their UUIDs again.
            copy.begin([*set_up(), _once("DISCARD SEQUENCES"), _once("SET seed = 0.5"), _ORIGIN])
            yield copy
        finally:
            # Whatever took long may have left many dead rows.
            self._copies += 1 if session.seconds_charged == spent else _COPIES_BETWEEN_VACUUMS
            with suppress(SessionLost):
                if session.in_transaction:
                    session.execute(_once("ROLLBACK"))
                if copy.has_run_code:
                    session.reset()


class _Copy(Copy):
    def __init__(self, place: Workplace, original: Session | None) -> None:
        self.has_run_code = False
        self._session = place.session
        self._catalog = place.catalog
        self._reader = place.reader
        self._frozen = place.frozen
        self._original = original
        self._before: dict[str, Rows] = {}

    def begin(self, set_up: Sequence[Command]) -> None:
        *_, written = self._session.execute(Command("BEGIN"), *set_up, _WRITTEN)
        if self._original is None:
            self._before = self._read({name: sql for name, sql, _, _ in self._reader.rows(written)})

    def run(self, script: str, max_characters: int) -> Result | None:
        statements = split(script, max_characters)
        if len(statements) > MAX_STATEMENTS:
            raise QueryFailed(
                f"The script has {len(statements):,} statements; the limit is {MAX_STATEMENTS:,}."
            )
        if "session_replication_role" in script.lower():
            raise QueryFailed("A script cannot turn foreign keys and triggers off.")
        commands: list[Command] = []
        is_open, last, place = False, "", 0
        for sql in statements:
            if _CHANGES_ROWS.match(sql) or (_OTHER_ALLOWED.match(sql) and not _ABOUT_THE_SERVER.match(sql)):
                self.has_run_code |= not _CHANGES_ROWS.match(sql)
                text = self._frozen(_CONCURRENTLY.sub(r"\1", sql))
                if not text.upper().startswith(("SAVEPOINT", "RELEASE", "ROLLBACK")):
                    last, place = sql, len(commands)
                commands += [_once(text), *[_SETTLE] * (not is_open)]
            elif _BEGIN.match(sql):
                commands += [_once("SAVEPOINT script")] * (not is_open)
                is_open = True
            elif _COMMIT.match(sql) or _ROLLBACK.match(sql):
                end = _SETTLE if _COMMIT.match(sql) else _once("ROLLBACK TO script")
                commands += [end, _once("RELEASE script")] * is_open
                is_open = False
            elif not _IDLE.match(sql):
                raise QueryFailed(
                    "A script may only read and change this database's rows and definitions. "
                    f"This statement was refused: {sql[:40]}"
                )
        results = self._execute(*commands)
        if is_open:
            raise QueryFailed(LEFT_OPEN)
        if not last or not (result := results[place]).nfields:
            return None
        statement = Checked(last, column_labels(result), explicit_names(last, result), frozenset())
        return Result(statement, self._reader.rows(result))

    def changes(self) -> Changes:
        cleaning = [_once("DISCARD TEMP"), _once("RESET ALL"), _ORIGIN] * self.has_run_code
        written = self._reader.rows(self._execute(*cleaning, _WRITTEN)[-1])
        queries = {name: sql for name, sql, _, _ in written}
        before = self._before
        if original := self._original:
            known = {name: self._catalog.by_name[name] for name in queries if name in self._catalog.by_name}
            old = {name: f"SELECT * FROM {table.qualified_name}" for name, table in known.items()}
            for name, _, is_redefined, pages in written:
                if name in known and not is_redefined and pages > _MAX_PAGES_READ_WHOLE:
                    condition = self._changed_pages(original, known[name].qualified_name)
                    old[name] = queries[name] = old[name] + condition
            before = self._read(old, original)
        return {
            name: Change.between(*before.get(name, Rows(after.columns, [])), *after)
            for name, after in self._read(queries).items()
        }

    def probe(self, script: str) -> Changes:
        self._execute()
        with self._session.savepoint():
            self._execute(*map(_once, split(script, len(script))), _SETTLE)
            return self.changes()

    def schema(self) -> Schema:
        self._execute()
        catalog = Catalog.read(self._session)
        return Schema(tuple(map(catalog.table, catalog.by_name.values())), catalog.description())

    def _changed_pages(self, original: Session, table: str) -> str:
        """A condition for them. The copy began as the same files, so an untouched row is where it was."""
        counts, by_page = f"SELECT {_PAGE}, count(*), count(*)", f"FROM {table} GROUP BY 1"
        (old,) = original.execute(Command(f"{counts} FILTER (WHERE false) {by_page}"))
        (new,) = self._execute(_once(f"{counts} FILTER (WHERE age(xmin) <= 0) {by_page}"))
        pages = {page for page, _, _ in set(self._reader.rows(old)) ^ set(self._reader.rows(new))}
        return (
            f" WHERE {_PAGE} = ANY ('{{" + ",".join(rf'"\\x{page.hex()}"' for page in pages) + "}'::bytea[])"
        )

    def _read(self, queries: dict[str, str], session: Session | None = None) -> dict[str, Rows]:
        results = (session.execute if session else self._execute)(*map(_once, queries.values()))
        return {
            name: Rows(column_labels(result), self._reader.rows(result))
            for name, result in zip(queries, results, strict=True)
        }

    def _execute(self, *commands: Command) -> list[PGresult]:
        # Outside the transaction, a write would last.
        if not self._session.in_transaction:
            raise OverLimit("An earlier statement failed or exceeded a limit.")
        try:
            return self._session.execute(*commands)
        except SessionLost:
            # Its code can set a timeout, and must not escape a verdict that way.
            if self.has_run_code and self._session.cluster.is_running:
                raise QueryFailed("The script ended its own session.") from None
            raise
