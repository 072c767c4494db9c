"""Hidden databases: checking their rows, running statements on them, and writing them out."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager

from msgspec import msgpack

from sqldojo import Checked, Contents, Copy, QueryFailed, Row, RowsRefused, Scratch, Snapshot
from sqldojo_packs.postgres import clock
from sqldojo_packs.postgres.cells import Reader, as_text
from sqldojo_packs.postgres.failures import FAILED, failure_of
from sqldojo_packs.postgres.introspect import Catalog, Relation
from sqldojo_packs.postgres.lexing import quote_text
from sqldojo_packs.postgres.refill import BEGIN, ROLLBACK, EmptyCopy, tables_of
from sqldojo_packs.postgres.session import Command
from sqldojo_packs.postgres.store import Store
from sqldojo_packs.postgres.writes import Workplace

_FIRST_BATCH = 4


class PostgresScratch(Scratch):
    def __init__(
        self, copy: EmptyCopy, store: Store | None, catalog: Catalog, reader: Reader, tables: Collection[str]
    ) -> None:
        self._copy = copy
        self._holder = store or copy
        self._catalog = catalog
        self._reader = reader
        self._relations = [each for name, each in catalog.by_name.items() if name in tables]
        self._refreshes = [
            Command(f"REFRESH MATERIALIZED VIEW {each.qualified_name}")
            for each in self._relations
            if each.kind == "m"
        ]

    def build(self, contents: Contents) -> Snapshot:
        copy, snapshot = self._copy, msgpack.encode(tables_of(contents, self._catalog))
        if copy.session.send([BEGIN, *copy.fills([snapshot]), ROLLBACK])[-1].status != FAILED:
            return snapshot
        rows = [(name, place) for name, rows in contents.items() for place in range(len(rows))]
        fills = [copy.fill(tables_of({name: [contents[name][place]]}, self._catalog)) for name, place in rows]
        refused: dict[str, list[int]] = {}
        for index in copy.session.failures_among(fills):
            refused.setdefault(rows[index][0], []).append(rows[index][1])
        if not refused:
            raise QueryFailed("These rows cannot be put in together.")
        raise RowsRefused(refused)

    def run_each(
        self, statement: Checked, snapshots: Sequence[Snapshot]
    ) -> Iterator[list[Row] | QueryFailed]:
        session = self._holder.session
        query = Command(clock.frozen(statement.sql, session))
        done, batch, growth = 0, _FIRST_BATCH, 4
        while done < len(snapshots):
            runs = self._holder.around([*self._refreshes, query], snapshots[done : done + batch])
            try:
                results = session.send([command for run in runs for command in run])
            except QueryFailed as error:
                # The budget ran out somewhere in the batch. Taken singly, those that are quick still pass.
                if batch == 1:
                    done += 1
                    yield error
                batch, growth = 1, 1
                continue
            step, place = len(runs[0]), runs[0].index(query)
            for start in range(0, len(results), step):
                own = results[start : start + step]
                done += 1
                try:
                    outcome = failure_of(own[-1]) or self._reader.rows(own[place])
                except QueryFailed as error:
                    outcome = error
                yield outcome
            batch *= growth

    def script(self, contents: Contents) -> str:
        tables = [each for each in self._relations if each.query is None]
        statements = [clock.as_written(sql) for sql in self._catalog.definitions]
        for table in tables:
            statements.append(table.definition(foreign_keys=False))
            statements += [index.sql for index in table.indexes if index.sql and index.is_unique]
        statements += [
            self._values(self._catalog.by_name[name], rows) for name, rows in contents.items() if rows
        ]
        statements += [each.definition() for each in self._relations if each.query is not None]
        return "".join(f"{statement};\n" for statement in statements)

    def _values(self, table: Relation, rows: list[Row]) -> str:
        columns = [each for each in self._catalog.columns[table.table_name] if not each.generated]
        lines = [
            ", ".join(
                "NULL" if cell is None else text if _is_bare(cell, column.kind) else quote_text(text)
                for cell, column in zip(row, columns, strict=True)
                for text in [as_text(cell, column)]
            )
            for row in rows
        ]
        names = ", ".join(each.sql_name for each in table.columns.values() if not each.generated)
        override = " OVERRIDING SYSTEM VALUE" * any(each.identity == "a" for each in table.columns.values())
        return f"INSERT INTO {table.sql_name} ({names}){override} VALUES\n  (" + "),\n  (".join(lines) + ")"


class WritableScratch(PostgresScratch):
    def __init__(
        self, copy: EmptyCopy, workplace: Workplace, catalog: Catalog, reader: Reader, tables: Collection[str]
    ) -> None:
        super().__init__(copy, None, catalog, reader, tables)
        self._workplace = workplace

    def copy(self, snapshot: Snapshot) -> AbstractContextManager[Copy]:
        restarts = [Command(sql) for table in self._relations for sql in table.restarts()]

        def set_up() -> list[Command]:
            return [*self._copy.fills([snapshot]), *self._refreshes, self._catalog.rewinding(), *restarts]

        return self._workplace.copy(set_up, None)

    def script(self, contents: Contents) -> str:
        statements = []
        for each in self._relations:
            statements += [
                f"ALTER TABLE {each.sql_name} ADD {key.sql}" for key in each.constraints if key.kind == "f"
            ]
            statements += [index.sql for index in each.indexes if index.sql and not index.is_unique]
            statements += [trigger for _, trigger in each.triggers] + [
                rule.rstrip(";") for rule in each.rules
            ]
            statements += each.restarts()
        return super().script(contents) + "".join(f"{statement};\n" for statement in statements)


def _is_bare(cell: object, kind: str) -> bool:
    return isinstance(cell, bool) or (kind in ("integer", "real") and str(cell)[-1].isdigit())
