"""SQLite behind the engine seam."""

import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

import apsw

from sqldojo.engines.base import Checked, Connection, Copy, Engine, Result, Scratch
from sqldojo.engines.database import DEFAULT_NOW, Database
from sqldojo.engines.sqlite.authorizer import allow_reads
from sqldojo.engines.sqlite.copy import Copier
from sqldojo.engines.sqlite.dialect import SqliteDialect
from sqldojo.engines.sqlite.heap import SqliteHeap
from sqldojo.engines.sqlite.introspect import read_schema
from sqldojo.engines.sqlite.open import OpenDatabase
from sqldojo.engines.sqlite.page_swap import check_page_swap
from sqldojo.engines.sqlite.probe_functions import add_probe_functions
from sqldojo.engines.sqlite.sample import sample_rows
from sqldojo.engines.sqlite.scratch import SqliteScratch, WritableScratch, content_table
from sqldojo.sandbox.meter import Meter
from sqldojo.sql.lexing import quote_name, single_select, skip_blank
from sqldojo.sql.schema import Schema, Table
from sqldojo.sql.scripts import without_comments
from sqldojo.sql.values import Row
from sqldojo.sql.vocabulary import Vocabulary, tokens_of

_JOINS_BY_NAME = re.compile(r"\b(using|natural)\b")
_QUERY_PLAN = re.compile(r"explain\s+query\s+plan\s", re.IGNORECASE)
# EXPLAIN cuts a blob at its first zero, and a real number after 16 digits.
_NOT_LISTED_EXACTLY = re.compile(r"['0-9](?:(?<=[xX]')[0-9a-fA-F]{2}|[0-9._]{15})")
_STEPS = "SQLITE_STMTSTATUS_VM_STEP"


class SqliteEngine(Engine):
    version = apsw.sqlite_lib_version()

    def __init__(self, meter: Meter) -> None:
        super().__init__(meter)
        self.dialect = SqliteDialect()
        meter.heap = SqliteHeap()
        check_page_swap(meter, DEFAULT_NOW)

    def open(self, database: Database) -> Connection:
        return SqliteConnection(OpenDatabase(database, self.meter))

    @contextmanager
    def open_steady(self, database: Database) -> Iterator[Connection]:
        with OpenDatabase.snapshot(database, self.meter) as opened:
            yield SqliteConnection(opened)


def _is_listed_exactly(sql: str) -> bool:
    return not (_NOT_LISTED_EXACTLY.search(sql) and _NOT_LISTED_EXACTLY.search(without_comments(sql)))


def _may_join_by_name(sql: str) -> bool:
    sql = sql.lower()
    return ("using" in sql or "natural" in sql) and bool(_JOINS_BY_NAME.search(sql))


class _ReadNames:
    """An authorizer that notes the tables and views which a statement reads."""

    def __init__(self) -> None:
        self.names: set[str | None] = set()

    def authorize(
        self, action: int, first: str | None, second: str | None, _: str | None, view: str | None
    ) -> int:
        self.names.add(view)
        if action == apsw.SQLITE_READ:
            self.names.add(first)
        return allow_reads(action, first, second)


class SqliteConnection(Connection):
    def __init__(self, opened: OpenDatabase) -> None:
        self.size = opened.size
        self._opened = opened
        self._engine = opened.engine
        self._read = _ReadNames()
        self._engine.connection.authorizer = self._read.authorize
        add_probe_functions(self._engine.connection)
        listed = self._engine.run(
            "SELECT name, iif(type = 'view', sql, '') FROM sqlite_schema WHERE type IN ('table', 'view')"
        )
        self._names = {str(name).lower(): str(name) for name, _ in listed}
        self._has_views = any(sql for _, sql in listed)
        self._joining_views = {name: str(sql) for name, sql in listed if _may_join_by_name(str(sql))}

    @property
    def bytes_held(self) -> int:
        return self._opened.bytes_held

    @property
    def fingerprint(self) -> str:
        return self._opened.fingerprint

    @property
    def schema(self) -> Schema:
        return self._schema

    @cached_property
    def _schema(self) -> Schema:
        return read_schema(self._engine)

    def is_stale(self) -> bool:
        return self._opened.is_stale()

    def check(self, sql: str, max_characters: int) -> Checked:
        statement = single_select(sql, max_characters)
        self._read.names.clear()
        self._engine.prepare(statement)
        return self._checked(statement)

    def query(self, sql: str, max_characters: int) -> Result:
        return self._query(single_select(sql, max_characters))

    def explore(self, sql: str, max_characters: int) -> Result:
        if plan := _QUERY_PLAN.match(sql, skip_blank(sql, 0)):
            return self._query(plan[0] + single_select(sql[plan.end() :], max_characters))
        return self._query(single_select(sql, max_characters, allow_pragma=True))

    def program(self, statement: Checked) -> list[Row]:
        rows = self.run(statement.rewritten(f"EXPLAIN {statement.sql}"))
        # A virtual table is listed by its address, which another process may give to another.
        return rows if _is_listed_exactly(statement.sql) and all(row[1] != "VOpen" for row in rows) else []

    def same_as(self, sql: str, max_characters: int, other: Checked, program: list[Row]) -> Checked | None:
        statement, engine = single_select(sql, max_characters), self._engine
        # Nothing is run, and the authorizer's calls would take as long as compiling.
        engine.connection.authorizer = None
        try:
            if not (engine.gives(f"EXPLAIN {statement}", program) and _is_listed_exactly(statement)):
                return None
            if not self._has_views:
                engine.prepare(statement)
                return Checked(statement, engine.columns, engine.names(statement), other.tables)
        finally:
            engine.connection.authorizer = self._read.authorize
        # Two views may differ only in what is not listed exactly.
        checked = self.check(statement, max_characters)
        return checked if checked.tables == other.tables else None

    def run_on_first_rows(self, statement: Checked) -> list[Row]:
        names = map(quote_name, statement.tables)
        tables = ", ".join([f"{name} AS (SELECT * FROM main.{name} LIMIT 1)" for name in names])
        return self.run(statement.rewritten(f"WITH {tables} SELECT * FROM ({statement.sql}\n)"))

    def cost(self, sql: str, max_characters: int) -> int:
        # The progress handler counts only in thousands. A virtual table runs statements of its own.
        steps: list[int] = []
        connection = self._engine.connection
        connection.trace_v2(
            apsw.SQLITE_TRACE_PROFILE, lambda event: steps.append(event["stmt_status"][_STEPS])
        )
        try:
            self.query(sql, max_characters)
        finally:
            connection.trace_v2(0)
        return sum(steps)

    def _query(self, statement: str) -> Result:
        self._read.names.clear()
        rows = self._engine.run(statement)
        return Result(self._checked(statement), rows)

    def _checked(self, statement: str) -> Checked:
        names = {name.lower() for name in self._read.names if name}
        # The authorizer does not hear of a table that is only joined with USING or NATURAL.
        texts = [statement] if _may_join_by_name(statement) else []
        texts += [sql for view, sql in self._joining_views.items() if view.lower() in names]
        for sql in texts:
            names |= Vocabulary.of(tokens_of(sql)).words
        tables = frozenset(map(self._names.__getitem__, self._names.keys() & names))
        return Checked(statement, self._engine.columns, self._engine.names(statement), tables)

    def run(self, statement: Checked) -> list[Row]:
        # A probe calls our own functions, which the authorizer would refuse.
        self._engine.connection.authorizer = None
        try:
            return self._engine.rerun(statement.sql, len(statement.columns), reuse=False)
        finally:
            self._engine.connection.authorizer = self._read.authorize

    def sample(self, table: Table, count: int) -> tuple[list[Row], bool]:
        return sample_rows(self._engine, table, count)

    def scratch(self, tables: Collection[str]) -> Scratch:
        return SqliteScratch(self._opened, self._with_content(tables))

    def scratch_for_writes(self, tables: Collection[str]) -> Scratch:
        return WritableScratch(self._opened, self._with_content(tables))

    def _with_content(self, tables: Collection[str]) -> list[Table]:
        own = [table for table in self.schema.tables if table.name in tables]
        indexed = set(map(content_table, own))
        others = [table for table in self.schema.tables if table.name.lower() in indexed and table not in own]
        return own + others

    def copy(self) -> AbstractContextManager[Copy]:
        original, (copier, image) = self._engine.connection, self._copier

        def read(offset: int, amount: int) -> bytes:
            return image[offset : offset + amount] if image else original.read("main", 0, offset, amount)[1]

        return copier.copy(read, len(image or "") or self.size, self._engine.run)

    @cached_property
    def _copier(self) -> tuple[Copier, bytes | None]:
        """And the database's pages, if it is in use: its file then lacks those that are in its log."""
        original, tables = self._engine.connection, self.schema.tables
        original.authorizer = None
        try:
            page_bytes = original.pragma("page_size")
            image = original.serialize("main") if self._opened.is_in_use else None
        finally:
            original.authorizer = self._read.authorize
        return Copier(
            tables, self._opened.database.now, page_bytes, self._engine.meter, are_large=True
        ), image
