"""Runs a SQL script or a plain pg_dump file, without psql and without privileges."""

from sqldojo import MB, Budget, Database, GradingError, QueryFailed
from sqldojo_packs.postgres import clock
from sqldojo_packs.postgres.failures import failure_of
from sqldojo_packs.postgres.lexing import starts
from sqldojo_packs.postgres.script import Statement, statements
from sqldojo_packs.postgres.session import Command, Session

_BUDGET = Budget(
    steps=5_000_000_000, cpu_seconds=300, heap_bytes=0, value_bytes=0, rows=0, result_bytes=64 * MB
)
_INSERTS_AT_ONCE = 500
_INSERT = starts("INSERT")
_EXTENSION = starts("CREATE EXTENSION")
_ANALYZE = """DO $$
DECLARE each regclass;
BEGIN
  FOR each IN SELECT oid FROM pg_class WHERE relkind IN ('r', 'm') AND relowner = current_user::regrole LOOP
    EXECUTE format('ANALYZE %s', each);
  END LOOP;
END $$"""
_SEARCH_PATH = """SELECT string_agg(quote_ident(name), ', ')
FROM unnest(array_remove(array_remove(current_schemas(false), 'pg_catalog'), 'public') || '{public}') name
WHERE name !~ '^pg_temp'"""


class Loader:
    def __init__(self, database: Database, script: str, session: Session) -> None:
        self._database = database
        self._script = script
        self._session = session
        self._inserts: list[Statement] = []
        self._missing_extensions = ""

    def load(self) -> None:
        """Closes the session, so that no temporary table outlives the script, and no setting but the path."""
        session = self._session
        session.holds_state = True
        with session.meter.limit(_BUDGET, full=True):
            session.execute(Command("SET seed = 0", keep=False))
            for statement in statements(self._script):
                if _INSERT.match(statement.sql):
                    self._inserts.append(statement)
                    if len(self._inserts) == _INSERTS_AT_ONCE:
                        self._insert()
                else:
                    self._insert()
                    self._run(statement)
            self._insert()
            for sql in ("COMMIT", _ANALYZE):
                self._run(Statement(len(self._script), sql))
            session.settings["search_path"] = session.value(_SEARCH_PATH)
        session.holds_state = False
        session.close()

    def _insert(self) -> None:
        inserts, self._inserts = self._inserts, []
        if inserts:
            try:
                results = self._session.send(
                    [Command(clock.frozen(each.sql, self._session), keep=False) for each in inserts]
                )
            except QueryFailed as error:
                raise self._fault(inserts[0].start, error) from None
            if failure := failure_of(results[-1]):
                raise self._fault(inserts[min(len(results), len(inserts)) - 1].start, failure)

    def _run(self, statement: Statement) -> None:
        session = self._session
        try:
            if statement.sql.startswith("\\"):
                raise QueryFailed("only psql knows this command. Put in the SQL that it stands for.")
            if statement.data is not None:
                session.copy(statement.sql, statement.data.encode())
                return
            sql = clock.frozen(statement.sql, session)
            session.execute(Command(sql, keep=False))
        except QueryFailed as error:
            if not _EXTENSION.match(statement.sql) or "does not exist" in str(error):
                raise self._fault(statement.start, error) from error
            # A dump names all that its server had, such as pg_stat_statements, though few are needed.
            self._missing_extensions += f" `{statement.sql}` had failed too: {error}"

    def _fault(self, position: int, reason: object) -> GradingError:
        line = self._script.count("\n", 0, position) + 1
        return GradingError(
            f"Cannot open {self._database}: at line {line}, {reason}{self._missing_extensions}"
        )
