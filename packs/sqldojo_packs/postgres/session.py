"""A connection to the private cluster, whose statements are held to the meter's budget."""

import select
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from secrets import token_hex
from typing import NamedTuple

from psycopg import OperationalError, pq
from psycopg.pq.abc import PGconn, PGresult

from sqldojo import MB, Meter, QueryFailed
from sqldojo_packs.postgres.backend import CHECK_SECONDS, Backend
from sqldojo_packs.postgres.cluster import OWNER, Cluster
from sqldojo_packs.postgres.failures import FAILED, SessionLost, failure_of

# A session that has worked this long may hold much memory, which would count against its next query.
_TIRING_SECONDS = 0.25
_MAX_SESSIONS = 40
_MAX_PREPARED = 300
_COPY_BYTES = MB

_COPYING = (pq.ExecStatus.COPY_IN, pq.ExecStatus.COPY_OUT)


class Command(NamedTuple):
    sql: str
    parameters: Sequence[bytes] | None = None
    keep: bool = True
    """Whether it stays prepared."""
    run: bool = True
    """If not, its result only describes its columns."""


_MARK = Command("SAVEPOINT sqldojo", keep=False)
_ROLLBACK = Command("ROLLBACK", keep=False)


class Session:
    """On a new database, which lasts as long as it does. It connects when it is used, also after `close`."""

    def __init__(self, cluster: Cluster, now: datetime, meter: Meter, template: str = "template1") -> None:
        self.cluster = cluster
        self.database = cluster.create_database(self, template)
        self.now = now
        self.meter = meter
        self.settings = {"sqldojo.now": str(now.timestamp())}
        """For the next time that it connects."""
        self.holds_state = False
        """Such as a script's settings and temporary tables, which a new connection would lack."""
        self._connection: PGconn | None = None
        self._prepared: dict[str, bytes] = {}
        self._undo = _ROLLBACK
        self._is_metered = True
        self.seconds_charged = 0.0
        self._used = 0.0

    def send(self, commands: Sequence[Command]) -> list[PGresult]:
        """Run them in one round trip. The results end at the first failure, which undoes the transaction."""
        results = self._exchange(partial(self._pipeline, commands)) if commands else []
        if results and results[-1].status == FAILED and self.in_transaction:
            self._exchange(partial(self._pipeline, [self._undo]))
        return results

    def execute(self, *commands: Command) -> list[PGresult]:
        """As `send`, but a failure is raised."""
        results = self.send(commands)
        if results and (failure := failure_of(results[-1])):
            raise failure
        return results

    def value(self, sql: str, *parameters: str) -> str:
        """The text of a query's one cell."""
        (result,) = self.execute(Command(sql, [each.encode() for each in parameters], keep=False))
        return (result.get_value(0, 0) or b"").decode()

    def copy(self, statement: str, data: bytes) -> None:
        """Run a COPY FROM STDIN."""

        def exchange(connection: PGconn) -> list[PGresult]:
            connection.send_query_params(statement.encode(), None)
            results = self._results(connection, pq.ExecStatus.COPY_IN)
            if results[-1].status != pq.ExecStatus.COPY_IN:
                return results
            for start in range(0, len(data), _COPY_BYTES):
                connection.put_copy_data(data[start : start + _COPY_BYTES])
                self._flush(connection)
            connection.put_copy_end()
            return self._results(connection)

        if failure := failure_of(self._exchange(exchange)[-1]):
            raise failure

    def failures_among(self, commands: Sequence[Command]) -> list[int]:
        """The places of those that fail when each follows those that did not. All is rolled back."""
        places, start = [], 0
        with self.savepoint():
            while start < len(commands):
                results = self.send([each for command in commands[start:] for each in (command, _MARK)])
                if results[-1].status != FAILED:
                    break
                places.append(start + (len(results) - 1) // 2)
                start = places[-1] + 1
        return places

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """The block is rolled back. A failure in it undoes only the block, and not an open transaction."""
        is_nested, outer = self.in_transaction, self._undo
        self.execute(*[Command("BEGIN")] * (not is_nested), _MARK)
        self._undo = Command("ROLLBACK TO sqldojo", keep=False)
        try:
            yield
        finally:
            ending = [self._undo, Command("RELEASE sqldojo", keep=False)] if is_nested else [_ROLLBACK]
            self._undo = outer
            if self.in_transaction:
                self.execute(*ending)

    @contextmanager
    def unmetered(self) -> Iterator[None]:
        """For our own upkeep, whose cost depends on what ran before."""
        self._is_metered = False
        try:
            yield
        finally:
            self._is_metered = True

    def reset(self) -> None:
        """Forget all that a script's code can leave in a session."""
        if self._connection:
            self.execute(Command("DISCARD ALL", keep=False))
            self._prepared = {}

    def on_copy(self, temporary_bytes: int) -> "Session":
        """A session on a copy of this one's database."""
        self.close()
        other = Session(self.cluster, self.now, self.meter, self.database)
        other.settings = dict(self.settings)
        other.limit_temporary_files(temporary_bytes)
        return other

    def limit_temporary_files(self, size: int) -> None:
        """From the next time that it connects."""
        self.cluster.administer(
            "postgres", f"ALTER DATABASE {self.database} SET temp_file_limit = {size // 1024}"
        )

    @property
    def in_transaction(self) -> bool:
        return bool(self._connection and self._connection.transaction_status != pq.TransactionStatus.IDLE)

    def close(self) -> None:
        """Also stops what it is running, by force if need be."""
        connection, self._connection = self._connection, None
        self.cluster.sessions.discard(self)
        if connection is None:
            return
        is_alive = connection.status == pq.ConnStatus.OK
        connection.finish()
        if is_alive and self._backend.end():
            for session in list(self.cluster.sessions):
                session.close()

    def _connect(self) -> PGconn:
        if len(self.cluster.sessions) >= _MAX_SESSIONS:
            min(self.cluster.sessions, key=lambda session: session._used).close()
        connection = self._connection = self.cluster.connect(self.database, OWNER, self.settings)
        connection.nonblocking = 1
        self._backend = Backend(connection.backend_pid, self.meter)
        self._prepared = {}
        self.cluster.sessions.add(self)
        return connection

    def _exchange(self, exchange: Callable[[PGconn], list[PGresult]]) -> list[PGresult]:
        # A session may have been lost while idle. Only one that was between transactions can go on afresh.
        may_retry = self._connection is not None and not self.in_transaction and not self.holds_state
        if may_retry and (
            len(self._prepared) > _MAX_PREPARED or self._backend.seconds_charged > _TIRING_SECONDS
        ):
            self.close()
        connection = self._connection or self._connect()
        self._used = time.monotonic()
        backend = self._backend
        backend.begin_exchange()
        try:
            results = exchange(connection)
            backend.check_result()
            return results
        except OperationalError as error:
            self.close()
            if may_retry:
                return self._exchange(exchange)
            raise SessionLost(f"The connection to PostgreSQL was lost: {error}") from None
        except BaseException:
            self.close()
            raise
        finally:
            self.seconds_charged += backend.seconds_charged

    def _pipeline(self, commands: Sequence[Command], connection: PGconn) -> list[PGresult]:
        connection.enter_pipeline_mode()
        names: dict[str, bytes] = {}
        # For each result to come, the statement that it prepares and its name; None if it is a command's own.
        expected: list[tuple[str, bytes] | None] = []
        for sql, parameters, keep, run in commands:
            name = (self._prepared.get(sql) or names.get(sql)) if keep else None
            if name is None:
                # A script could run a prepared statement whose name it guessed.
                name = names.setdefault(sql, token_hex(8).encode()) if keep else b""
                connection.send_prepare(name, sql.encode())
                expected.append((sql, name))
            if run:
                connection.send_query_prepared(name, parameters)
            else:
                connection.send_describe_prepared(name)
            expected.append(None)
        connection.pipeline_sync()
        results = []
        for prepared, result in zip(expected, self._results(connection), strict=False):
            if prepared is None or result.status == FAILED:
                results.append(result)
                if result.status == FAILED:
                    break
            elif prepared[1]:
                self._prepared.update([prepared])
        connection.exit_pipeline_mode()
        return results

    def _results(self, connection: PGconn, last: int = pq.ExecStatus.PIPELINE_SYNC) -> list[PGresult]:
        self._flush(connection)
        results: list[PGresult] = []
        while not results or results[-1].status != last:
            while connection.is_busy():
                self._wait(connection, select.POLLIN)
            if (result := connection.get_result()) is not None:
                if result.status in _COPYING and result.status != last:
                    raise QueryFailed("COPY can only read the rows that follow it in a database's script.")
                results.append(result)
            elif connection.status != pq.ConnStatus.OK:
                raise OperationalError(connection.get_error_message())
            elif not connection.pipeline_status:
                break
        return results

    def _flush(self, connection: PGconn) -> None:
        while connection.flush():
            self._wait(connection, select.POLLIN | select.POLLOUT)

    def _wait(self, connection: PGconn, events: int) -> None:
        poll = select.poll()
        poll.register(connection.socket, events)
        if poll.poll(1000 * CHECK_SECONDS):
            connection.consume_input()
        if self._is_metered:
            self._backend.check()
