"""Holds many hidden databases at once, which spares the inserts that take most of a refill's time.

All their rows share the task's own tables. Row security shows a query only those whose places a setting
lists, and no query can read or change that setting.
"""

from collections.abc import Sequence
from hashlib import sha256

from psycopg.pq.abc import PGresult

from sqldojo import MB, Snapshot
from sqldojo_packs.postgres.introspect import Catalog
from sqldojo_packs.postgres.refill import EmptyCopy, tables_in
from sqldojo_packs.postgres.session import Command

_MAX_BYTES = 16 * MB
_SEED = Command("SET seed = 0")
_AS_OWNER = (Command("BEGIN READ WRITE"), Command("SET LOCAL ROLE sqldojo"))

# Databases repeat one another's keys, so the indexes are put in the state of one that is being dropped.
# The constraints stay, since `GROUP BY id` frees a table's other columns only while id is its key.
_IGNORE_INDEXES = """UPDATE pg_index SET indislive = false, indisready = false, indisvalid = false
WHERE indrelid IN (SELECT oid FROM pg_class WHERE relkind = 'r' AND oid >= 16384)"""
_SECURE = """DO $$
DECLARE each record;
BEGIN
  FOR each IN SELECT oid::regclass, relkind FROM pg_class WHERE relowner = 'sqldojo'::regrole LOOP
    IF each.relkind = 'v' THEN
      EXECUTE format('ALTER VIEW %s SET (security_invoker)', each.oid);
    ELSIF each.relkind = 'r' THEN
      EXECUTE format($policy$
        ALTER TABLE %s ENABLE ROW LEVEL SECURITY;
        CREATE POLICY sqldojo ON %1$s USING (ctid = ANY ((
          SELECT nullif(split_part(split_part(
            pg_sqldojo.current_setting('sqldojo.rows'), '|%s=', 2), '|', 1), '')::tid[]
        )::tid[]))$policy$, each.oid, each.oid::oid);
    END IF;
    CONTINUE WHEN each.relkind NOT IN ('r', 'v', 'S');
    EXECUTE format('GRANT SELECT ON %s TO sqldojo_reader', each.oid);
  END LOOP;
  FOR each IN SELECT oid::regnamespace FROM pg_namespace WHERE nspowner = 'sqldojo'::regrole LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %s TO sqldojo_reader', each.oid);
  END LOOP;
END $$"""


class Store:
    """Only for a database whose catalog `is_plain`."""

    def __init__(self, empty: EmptyCopy, catalog: Catalog) -> None:
        self.session = session = empty.session.on_copy(0)
        self._catalog = catalog
        self._insertion = empty.insertion
        self._showing: dict[bytes, Command] = {}
        self._bytes = 0
        session.cluster.administer(session.database, _SECURE, _IGNORE_INDEXES)
        session.settings |= {
            "role": "sqldojo_reader",
            "default_transaction_read_only": "on",
            "enable_seqscan": "off",
        }

    def around(self, commands: Sequence[Command], snapshots: Sequence[Snapshot]) -> list[list[Command]]:
        """For each snapshot, what runs the commands on it."""
        keys = [sha256(snapshot).digest() for snapshot in snapshots]
        if not all(key in self._showing for key in keys):
            with self.session.unmetered():
                self._keep(dict(zip(keys, snapshots, strict=True)))
        return [[self._showing[key], _SEED, *commands] for key in keys]

    def _keep(self, snapshots: dict[bytes, Snapshot]) -> None:
        tables = self._catalog.by_name
        if self._bytes > _MAX_BYTES:
            self._showing, self._bytes = {}, 0
            names = ", ".join(table.qualified_name for table in tables.values() if table.query is None)
            self._write([Command(f"TRUNCATE {names}", keep=False)])
        new = {key: tables_in(snapshot) for key, snapshot in snapshots.items() if key not in self._showing}
        inserts = list(map(self._insertion, new.values()))
        for (key, contents), places in zip(new.items(), self._write(inserts), strict=True):
            listed = "".join(
                f"|{tables[name].oid}={(places.get_value(0, n) or b'').decode()}"
                for n, name in enumerate(contents)
            )
            self._showing[key] = Command(f"SET sqldojo.rows = '{listed}'", keep=False)
            self._bytes += sum(size for _, size in contents.values())

    def _write(self, commands: list[Command]) -> list[PGresult]:
        return self.session.execute(*_AS_OWNER, *commands, Command("COMMIT"))[len(_AS_OWNER) : -1]
