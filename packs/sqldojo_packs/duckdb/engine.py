"""What a worker imports."""

import os

# Read when DuckDB is imported. Otherwise its allocator keeps freed memory mapped, where it counts as in use.
os.environ.setdefault("DUCKDB_JE_MALLOC_CONF", "retain:false")

import duckdb

from sqldojo import MB, Database, Engine, Meter
from sqldojo_packs.duckdb.connection import DuckdbConnection
from sqldojo_packs.duckdb.dialect import DuckdbDialect
from sqldojo_packs.duckdb.limits import Limiter


class DuckdbEngine(Engine):
    version = duckdb.__version__
    cost_of_a_query = 30
    # A dozen small databases. Opening one takes a tenth of a second.
    bytes_kept_open = 160 * MB

    def __init__(self, meter: Meter) -> None:
        super().__init__(meter)
        self.dialect = DuckdbDialect()
        self._limiter = Limiter(meter)

    def open(self, database: Database) -> DuckdbConnection:
        return DuckdbConnection(database, self._limiter, self.dialect.keywords)
