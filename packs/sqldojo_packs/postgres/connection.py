"""A task's own database, loaded into the worker's cluster."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from msgspec.structs import replace
from psycopg.pq.abc import PGresult

from sqldojo import (
    MB,
    READ_ONLY,
    Checked,
    Column,
    Connection,
    Copy,
    Database,
    GradingError,
    Meter,
    QueryFailed,
    Replacements,
    Result,
    Row,
    Schema,
    Scratch,
    Table,
    quote_name,
    shorten_cells,
)
from sqldojo_packs.postgres import clock
from sqldojo_packs.postgres.cells import Reader, as_text
from sqldojo_packs.postgres.cluster import Cluster
from sqldojo_packs.postgres.dumping import replaced_dump
from sqldojo_packs.postgres.failures import HAS_PARAMETER
from sqldojo_packs.postgres.introspect import Catalog
from sqldojo_packs.postgres.lexing import single_query
from sqldojo_packs.postgres.loading import Loader
from sqldojo_packs.postgres.naming import column_labels, explicit_names
from sqldojo_packs.postgres.refill import EmptyCopy
from sqldojo_packs.postgres.scratch import PostgresScratch, WritableScratch
from sqldojo_packs.postgres.script import read_script
from sqldojo_packs.postgres.session import Command, Session
from sqldojo_packs.postgres.store import Store
from sqldojo_packs.postgres.writes import Workplace

_SAMPLE_ROWS = 3
_MAX_BYTES_SORTED_IN_MEMORY = 16 * MB
_MAX_SAMPLED_LENGTH = 4000
_PAGE_BYTES = 8192
_PAGES_SCANNED_AT_ONCE = 200
_SIZE = "SELECT sum(pg_table_size(oid)) FROM pg_class WHERE relkind IN ('r', 'm') AND oid >= 16384"
_BEGIN = (Command("BEGIN READ ONLY"), Command("SET seed = 0"))
_ROLLBACK = Command("ROLLBACK")
# The server locks all that a statement names, through views too, and more firmly if it would write.
_LOCKS = Command(
    "SELECT relation, mode = 'AccessShareLock' FROM pg_lock_status() "
    "WHERE pid = pg_backend_pid() AND relation IS NOT NULL"
)


class PostgresConnection(Connection):
    saved_suffix = ".sql"

    def __init__(self, database: Database, cluster: Cluster, meter: Meter, keywords: frozenset[str]) -> None:
        self._database = database
        self._stamp = database.stamp()
        self._keywords = keywords
        script = read_script(database)
        self._fingerprint = sha256(f"{database.now.timestamp()}\n{script}".encode()).hexdigest()
        self._session = session = Session(cluster, database.now, meter)
        Loader(database, script, session).load()
        self.size = int(cluster.administer(session.database, _SIZE).get_value(0, 0) or 0)
        self._spill = 0 if self.size <= _MAX_BYTES_SORTED_IN_MEMORY else 256 * MB + 8 * self.size
        session.limit_temporary_files(self._spill)
        self._catalog = Catalog.read(session)
        self._reader = Reader(meter, self._catalog.arrays)
        self._stored_reader = Reader(meter, self._catalog.arrays, as_stored=True)

    @property
    def bytes_held(self) -> int:
        """The rows are on disk. Counting some keeps a worker from gathering too many there."""
        return MB + self.size // 100

    @property
    def fingerprint(self) -> str:
        return self._fingerprint

    @cached_property
    def schema(self) -> Schema:
        tables = map(self._with_first_rows, map(self._catalog.table, self._catalog.by_name.values()))
        return Schema(tuple(tables), self._catalog.description(), self._keywords)

    def is_stale(self) -> bool:
        return not self._session.cluster.is_running or self._database.stamp() != self._stamp

    def check(self, sql: str, max_characters: int) -> Checked:
        return self._guarded(sql, max_characters, run=False)[0]

    def query(self, sql: str, max_characters: int) -> Result:
        statement, result = self._guarded(sql, max_characters, run=True)
        return Result(statement, self._reader.rows(result))

    def run(self, statement: Checked) -> list[Row]:
        return self._reader.rows(self._read(clock.frozen(statement.sql, self._session)))

    def sample(self, table: Table, count: int) -> tuple[list[Row], bool]:
        name = self._catalog.by_name[table.name].qualified_name
        whole = f"SELECT {', '.join(map(_shortened, table.columns))} FROM {name}"
        rows = self._stored_reader.rows(self._read(f"{whole} LIMIT {count + 1}"))
        if len(rows) <= count or table.kind != "table":
            return rows[:count], len(rows) <= count
        # Whole pages, because neighbouring rows are where repeated values show.
        share = f"100.0 * {count} / (SELECT count(*) FROM {name})"
        spread = f"{whole} TABLESAMPLE SYSTEM ({share}) REPEATABLE (0) LIMIT {2 * count}"
        pages = self._stored_reader.rows(self._read(spread))
        return (pages if len(pages) > count // 2 else rows[:count]), False

    def scratch(self, tables: Collection[str]) -> Scratch:
        return PostgresScratch(*self._for_reads, self._catalog, self._reader, tables)

    def scratch_for_writes(self, tables: Collection[str]) -> Scratch:
        return WritableScratch(*self._for_writes, self._catalog, self._reader, tables)

    def copy(self) -> AbstractContextManager[Copy]:
        return self._workplace.copy(lambda: [self._catalog.rewinding()], self._session)

    def scan(self, table: Table, columns: Sequence[str]) -> Iterator[Row]:
        by_name = {column.name: column for column in table.columns}
        for result in self._pages(table.name, [_as_cell(by_name[name]) for name in columns]):
            yield from self._stored_reader.rows(result)

    def save(self, path: Path, replacements: Replacements) -> None:
        texts: dict[tuple[str, str, str], dict[str, str]] = {}
        for (table, name), replacement in replacements.items():
            relation = self._catalog.by_name[table]
            column = next(each for each in self._catalog.columns[table] if each.name == name)
            texts[relation.namespace, relation.name, name] = {
                (result.get_value(place, 0) or b"").decode(): as_text(replacement(cell), column)
                for result in self._pages(table, [quote_name(name), _as_cell(column)])
                for place, (_, cell) in enumerate(self._stored_reader.rows(result))
                if cell is not None
            }
        session, script = self._session, replaced_dump(self._session, texts)
        try:
            Loader(self._database, script, Session(session.cluster, session.now, session.meter)).load()
        except GradingError as error:
            raise QueryFailed(str(error.__cause__ or error)) from None
        path.write_text(script, encoding="utf-8")

    def _pages(self, table: str, expressions: Sequence[str]) -> Iterator[PGresult]:
        rows = f"SELECT {', '.join(expressions)} FROM {self._catalog.by_name[table].qualified_name}"
        for first in range(0, self.size // _PAGE_BYTES, _PAGES_SCANNED_AT_ONCE):
            last = first + _PAGES_SCANNED_AT_ONCE
            with self._session.meter.sub_budget():
                result = self._read(f"{rows} WHERE ctid >= '({first},0)' AND ctid < '({last},0)'")
            yield result

    @cached_property
    def _for_reads(self) -> tuple[EmptyCopy, Store | None]:
        copy = EmptyCopy(self._session, self._catalog, keeps_keys=False)
        return copy, Store(copy, self._catalog) if self._catalog.is_plain else None

    @cached_property
    def _for_writes(self) -> tuple[EmptyCopy, Workplace]:
        copy = EmptyCopy(self._session, self._catalog, keeps_keys=True)
        return copy, Workplace(copy.session, self._catalog, self._reader, copy.empty)

    @cached_property
    def _workplace(self) -> Workplace:
        return Workplace(self._session.on_copy(self._spill), self._catalog, self._reader, lambda: None)

    def _with_first_rows(self, table: Table) -> Table:
        if table.kind != "table":
            return table
        result = self._read(
            f"SELECT * FROM {self._catalog.by_name[table.name].qualified_name} LIMIT {_SAMPLE_ROWS}"
        )
        return replace(table, sample_rows=tuple(shorten_cells(self._stored_reader.rows(result), 80)))

    def _read(self, sql: str) -> PGresult:
        return self._session.execute(*_BEGIN, Command(sql, keep=False), _ROLLBACK)[-2]

    def _guarded(self, sql: str, max_characters: int, *, run: bool) -> tuple[Checked, PGresult]:
        sql = single_query(sql, max_characters)
        command = Command(clock.frozen(sql, self._session), keep=False, run=run)
        *_, result, locked, _ = self._session.execute(*_BEGIN, command, _LOCKS, _ROLLBACK)
        locks = [(locked.get_value(row, 0), locked.get_value(row, 1)) for row in range(locked.ntuples)]
        if any(is_read != b"t" for _, is_read in locks):
            raise QueryFailed(f"{READ_ONLY} This one writes or locks rows.")
        if result.nparams:
            raise QueryFailed(HAS_PARAMETER)
        if not result.nfields:
            raise QueryFailed(f"{READ_ONLY} This one returns no columns.")
        tables = self._catalog.names_of(int(oid or 0) for oid, _ in locks)
        return Checked(sql, column_labels(result), explicit_names(sql, result), tables), result


def _shortened(column: Column) -> str:
    """A very long value would make every hidden database slow."""
    name = quote_name(column.name)
    if column.type in ("text", "character varying", "bytea"):
        return f"substr({name}, 1, {_MAX_SAMPLED_LENGTH})"
    if column.type in ("json", "jsonb"):
        return f"CASE WHEN length({name}::text) > {_MAX_SAMPLED_LENGTH} THEN '[]' ELSE {name} END"
    return _as_cell(column)


def _as_cell(column: Column) -> str:
    """A record is read as JSON, in the fields' order, so that each field is varied or masked."""
    return f"row_to_json({quote_name(column.name)})" if column.is_record else quote_name(column.name)
