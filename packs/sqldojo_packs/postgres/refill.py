"""Holds one hidden database at a time: its rows are put into empty tables, and rolled back."""

from collections import Counter
from collections.abc import Sequence

from msgspec import msgpack

from sqldojo import Contents, Snapshot
from sqldojo_packs.postgres.cells import as_text, records
from sqldojo_packs.postgres.introspect import Catalog, Relation
from sqldojo_packs.postgres.session import Command, Session

# Rolled-back rows stay in their table. The planner takes one that was never vacuumed to have at least 10
# pages of 8 KB, so plans do not depend on what ran before as long as a fill stays below that size or starts
# from an empty table. The margin is for gaps and moved rows.
_MAX_BYTES = 50_000
_ROW_BYTES, _CELL_BYTES = 28, 6

BEGIN, ROLLBACK = Command("BEGIN"), Command("ROLLBACK")
_READ_ONLY = Command("SET TRANSACTION READ ONLY")
# They make it dearer to empty a table, as those that refer to it must be emptied too.
_DROP_FOREIGN_KEYS = """DO $$
DECLARE each record;
BEGIN
  FOR each IN SELECT conrelid::regclass, conname FROM pg_constraint WHERE contype = 'f' AND conparentid = 0
  LOOP
    EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', each.conrelid, each.conname);
  END LOOP;
END $$"""

Tables = dict[str, tuple[bytes, int]]
"""A snapshot's rows by table, as a parameter of `insertion`, with the bytes that they take."""
tables_in = msgpack.Decoder(Tables).decode


def tables_of(contents: Contents, catalog: Catalog) -> Tables:
    tables = {}
    for name, rows in contents.items():
        columns = catalog.columns[name]
        literal = records(
            [
                None if each.generated or (cell := next(row)) is None else as_text(cell, each)
                for each in columns
            ]
            for row in map(iter, rows)
        )
        tables[name] = literal, len(literal) + len(rows) * (_ROW_BYTES + _CELL_BYTES * len(columns))
    return tables


def _insertion(tables: Sequence[Relation]) -> str:
    """Puts in a parameter's rows for each table, to be read in that order. Gives their places."""
    inserts, places = [], []
    for n, table in enumerate(tables, 1):
        columns = ", ".join(column.sql_name for column in table.columns.values() if not column.generated)
        inserts.append(
            f"t{n} AS (INSERT INTO {table.qualified_name} ({columns}) OVERRIDING SYSTEM VALUE "
            f"SELECT {columns} FROM unnest(${n}::{table.qualified_name}[]) RETURNING ctid, tableoid)"
        )
        places.append(
            f"(SELECT count(sqldojo_in_order(part, places)) FROM "
            f"(SELECT tableoid, array_agg(ctid) FROM t{n} GROUP BY 1) parts (part, places))"
            if table.kind == "p"
            else f"sqldojo_in_order({table.oid}, ARRAY(SELECT ctid FROM t{n}))"
        )
    return f"{'WITH ' * bool(inserts)}{', '.join(inserts)} SELECT {', '.join([*places, 'setseed(0)'])}"


class EmptyCopy:
    """A task's database without its rows, shared by all of its references. No trigger fires in it."""

    def __init__(self, original: Session, catalog: Catalog, *, keeps_keys: bool) -> None:
        self.session = session = original.on_copy(0)
        self._catalog = catalog
        self._dead_bytes: Counter[str] = Counter()
        self._fills: dict[tuple[str, ...], str] = {}
        session.settings["session_replication_role"] = "replica"
        session.cluster.administer(session.database, "DELETE FROM pg_statistic WHERE starelid >= 16384")
        if not keeps_keys:
            with session.unmetered():
                session.execute(Command(_DROP_FOREIGN_KEYS, keep=False))
        self.empty()

    def empty(self, names: Sequence[str] = ()) -> None:
        """Those tables, or all."""
        tables = self._catalog.by_name
        names = names or [name for name, table in tables.items() if table.query is None]
        if listed := ", ".join(tables[name].qualified_name for name in names):
            with self.session.unmetered():
                self.session.execute(Command(f"TRUNCATE {listed} CASCADE", keep=False))
        for name in names:
            del self._dead_bytes[name]

    def around(self, commands: Sequence[Command], snapshots: Sequence[Snapshot]) -> list[list[Command]]:
        """For at least one snapshot, what runs the commands on it. The last of them only reads."""
        *first, query = commands
        return [[BEGIN, fill, *first, _READ_ONLY, query, ROLLBACK] for fill in self.fills(snapshots)]

    def fills(self, snapshots: Sequence[Snapshot]) -> list[Command]:
        """Makes room, and gives the `fill` of as many as fit, at least one."""
        commands: list[Command] = []
        for tables in map(tables_in, snapshots):
            sizes = {name: size for name, (_, size) in tables.items()}
            if full := [
                name for name, dead in self._dead_bytes.items() if dead + sizes.get(name, 0) > _MAX_BYTES
            ]:
                if commands:
                    break
                self.empty(full)
            commands.append(self.fill(tables))
        return commands

    def fill(self, tables: Tables) -> Command:
        """An `insertion` that will be rolled back."""
        for name, (_, size) in tables.items():
            self._dead_bytes[name] += size
        return self.insertion(tables)

    def insertion(self, tables: Tables) -> Command:
        """Inserts the rows, and seeds the random numbers."""
        names = tuple(tables)
        if names not in self._fills:
            self._fills[names] = _insertion([self._catalog.by_name[name] for name in names])
        return Command(self._fills[names], [rows for rows, _ in tables.values()])
