"""A worker's private cluster, which listens only on a Unix socket in a folder of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg.pq.abc import PGconn, PGresult

from sqldojo import MB, GradingError
from sqldojo_packs.postgres.programs import server_account

if TYPE_CHECKING:
    from sqldojo_packs.postgres.session import Session

ADMIN = "sqldojo_admin"
OWNER = "sqldojo"
"""Has no privileges. It owns the tasks' tables, and runs every script and query."""
SESSION_BYTES = 256 * MB

_TEMPLATE = ("template.sql", "clock.sql", "code.sql", "json.sql")
_MAX_START_SECONDS = 50
# A socket's whole path may have about 100 bytes.
_MAX_PARENT_LENGTH = 50
_SETTINGS = {
    "listen_addresses": "",
    "port": "5432",
    "max_connections": "60",
    "shared_buffers": "32MB",
    "dynamic_shared_memory_type": "mmap",
    "log_min_messages": "fatal",
    "log_min_error_statement": "panic",
    "client_min_messages": "error",
    # The cluster must survive the killing of a session, but not a crash of the machine.
    "fsync": "off",
    "full_page_writes": "off",
    "wal_level": "minimal",
    "max_wal_senders": "0",
    "min_wal_size": "2MB",
    "max_wal_size": "32MB",
    "track_activities": "off",
    "track_counts": "off",
    "update_process_title": "off",
    # All of a query's work is in one process, and its rows come in the same order each time.
    "autovacuum": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "max_parallel_maintenance_workers": "0",
    "max_logical_replication_workers": "0",
    "synchronize_seqscans": "off",
    "plan_cache_mode": "force_generic_plan",
    "work_mem": "64MB",
    "temp_file_limit": "4GB",
    "max_locks_per_transaction": "512",
    "timezone": "UTC",
    "datestyle": "ISO, MDY",
}


class Cluster:
    """It ends when this object is dropped, or with the process."""

    def __init__(self, programs: Path) -> None:
        self.sessions: weakref.WeakSet[Session] = weakref.WeakSet()
        """Those that are connected."""
        self._numbers = count(1)
        self._unused: list[str] = []
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("keeper.py"), json.dumps(_plan(programs))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={name: value for name, value in os.environ.items() if name in ("PATH", "LD_LIBRARY_PATH")},
            start_new_session=True,
        )
        weakref.finalize(self, self._keeper.communicate)
        assert self._keeper.stdout
        self.folder = self._keeper.stdout.readline().removesuffix("\n")
        if not os.path.isdir(self.folder):
            raise GradingError(f"Cannot set PostgreSQL up: {self.folder}\n{self._keeper.stdout.read()}")
        self.administer("template1", *(Path(__file__).with_name(name).read_text() for name in _TEMPLATE))

    @property
    def is_running(self) -> bool:
        return self._keeper.poll() is None

    def connect(self, database: str, user: str, settings: dict[str, str]) -> PGconn:
        """Waits for a server that is starting, or recovering from the killing of a session."""
        options = " ".join(
            f"-c {name}=" + re.sub(r"[\s\\]", r"\\\g<0>", value) for name, value in settings.items()
        )
        address = make_conninfo(host=self.folder, port=5432, dbname=database, user=user, options=options)
        deadline = time.monotonic() + _MAX_START_SECONDS
        while (connection := _connect(address)).status != pq.ConnStatus.OK:
            if not self.is_running:
                assert self._keeper.stdout
                raise GradingError(f"PostgreSQL has stopped: {self._keeper.stdout.read()}")
            if time.monotonic() > deadline:
                raise GradingError(f"Cannot connect to PostgreSQL: {connection.get_error_message()}")
            time.sleep(0.01)
        return connection

    def administer(self, database: str, *statements: str) -> PGresult:
        """Run our own SQL as the superuser. It must set off no trigger or function of a script."""
        connection = self.connect(database, ADMIN, {"search_path": "pg_catalog,pg_temp"})
        process_id = connection.backend_pid
        try:
            for statement in statements:
                result = connection.exec_(statement.encode())
                if result.status == pq.ExecStatus.FATAL_ERROR:
                    raise GradingError(f"PostgreSQL failed: {result.get_error_message()}")
            return result
        finally:
            connection.finish()
            has_ended(process_id, 1)

    def create_database(self, holder: object, template: str = "template1") -> str:
        """A copy of the template, which must have no sessions. It lasts as long as `holder`."""
        name = f"sqldojo_{next(self._numbers)}"
        drops = [f"DROP DATABASE {self._unused.pop()} WITH (FORCE)" for _ in range(len(self._unused))]
        self.administer(
            "postgres", *drops, f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE {template} STRATEGY FILE_COPY"
        )
        weakref.finalize(holder, self._unused.append, name)
        return name


def _connect(address: str) -> PGconn:
    with without_user_settings():
        return pq.PGconn.connect(address.encode())


@contextmanager
def without_user_settings() -> Iterator[None]:
    """They are for the user's own servers. No keyword keeps libpq from sending PGTZ and its like to ours."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("PG")}
    try:
        yield
    finally:
        os.environ.update(hidden)


def has_ended(process_id: int, seconds: float) -> bool:
    """Waits for a session's process. PostgreSQL would too before copying its database, but in 0.1 s naps."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            os.kill(process_id, 0)
        except ProcessLookupError:
            return True
        time.sleep(0.001)
    return False


def _plan(programs: Path) -> dict[str, object]:
    account, parent = server_account(), Path(tempfile.gettempdir())
    is_closed = account and not all(folder.stat().st_mode & 1 for folder in (parent, *parent.parents))
    # Text sorts by code point on every machine, and all letters have their cases.
    letters = "UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return {
        "account": account,
        "parent": "/tmp" if is_closed or len(bytes(parent)) > _MAX_PARENT_LENGTH else str(parent),
        "memory": SESSION_BYTES,
        "initdb": [
            str(programs / "initdb"),
            *("--pgdata=data", f"--username={ADMIN}", "--auth=trust", "--no-sync", "--wal-segsize=1"),
            *("--encoding=UTF8", "--locale=C", f"--lc-ctype={letters}", "--text-search-config=english"),
        ],
        "server": [str(programs / "postgres"), "-Ddata", *(f"--{name}={v}" for name, v in _SETTINGS.items())],
    }
