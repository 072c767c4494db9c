"""The program that a worker process runs: `python -m sqldojo.judging.worker.main LANE PARENT_ID CACHE_DIR`.

Modules that need sqlglot are imported where they are used, so that a worker starts without it.
"""

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import msgpack

from sqldojo.engines import sqlite
from sqldojo.engines.database import DatabaseChanged
from sqldojo.judging import requests
from sqldojo.judging.codec import encode
from sqldojo.judging.verdicts import Description
from sqldojo.judging.worker.cache import WorkerCache
from sqldojo.judging.worker.compare import compare
from sqldojo.judging.worker.rows import costs, hidden_rows, query_rows, reference_rows
from sqldojo.lru import LruCache
from sqldojo.sandbox import limits
from sqldojo.sandbox.meter import Meter
from sqldojo.sandbox.worker_loop import serve
from sqldojo.sql.scripts import is_write

if TYPE_CHECKING:
    from sqldojo.judging.writes.handler import WriteHandler

_VERDICT_BYTES = 4 * limits.MB
_ENTRY_BYTES = 300

_decode = msgpack.Decoder(tuple[str, requests.Request]).decode


class Handler:
    def __init__(self, meter: Meter, cache_folder: Path) -> None:
        self._cache = WorkerCache(meter, cache_folder)
        # The host takes longer to start than a worker, so the usual engine loads meanwhile.
        self._cache.begin_request(sqlite.SPEC.target)
        self._verdicts: LruCache[bytes, tuple[list[str], bytes]] = LruCache(_VERDICT_BYTES)

    def __call__(self, payload: bytes) -> bytes:
        """A request sees one state of each database, even if another program writes to it meanwhile."""
        engine, request = _decode(payload)
        self._cache.begin_request(engine)
        try:
            reply = self._reply(request, payload)
            if not self._cache.has_changed():
                return reply
        except Exception as error:
            if not isinstance(error, DatabaseChanged) and not self._cache.has_changed():
                raise
        self._verdicts.clear()
        with self._cache.holding_still():
            return self._reply(request, payload)

    def _reply(self, request: requests.Request, payload: bytes) -> bytes:
        problem = request.like if isinstance(request, requests.Query) else getattr(request, "problem", None)
        writes = self._writes if problem and is_write(problem.references[0]) else None
        if not isinstance(request, requests.Compare):
            return encode(writes.answer(request, problem) if writes and problem else self._answer(request))
        fingerprints = self._cache.fingerprints(request.problem)
        # The rollouts of one task often give the same query.
        known, reply = self._verdicts.get(payload) or (None, b"")
        if known != fingerprints:
            reply = encode(
                writes.answer(request, request.problem) if writes else compare(self._cache, request)
            )
            self._verdicts.put(payload, (fingerprints, reply), len(payload) + len(reply) + _ENTRY_BYTES)
        return reply

    @cached_property
    def _writes(self) -> "WriteHandler":
        from sqldojo.judging.writes.handler import WriteHandler

        return WriteHandler(self._cache)

    def _answer(self, request: requests.Enquiry) -> object:
        cache = self._cache
        match request:
            case requests.Query():
                return query_rows(cache, request)
            case requests.MeasureCost():
                return costs(cache, request.problem, request.candidate)
            case requests.RunReferences():
                return reference_rows(cache, request.problem)
            case requests.RunHidden():
                return hidden_rows(cache, request.problem, request.candidate)
            case requests.ReadSchema():
                return cache.open(request.database).schema
            case requests.Describe():
                source = cache.open(request.database)
                return Description(source.connection.fingerprint, source.engine.version)
            case requests.NameColumns():
                statement = cache.open(request.problem.database).check_reference(
                    request.problem.references[0]
                )
                return [name for name in statement.names if name is not None]
            case requests.Prepare():
                for key in cache.prepared(request.problem).keys:
                    cache.suite(cache.open(request.problem.database), key)
                return None
            case requests.Explain():
                from sqldojo.judging.worker.counterexample import explain

                return explain(cache, request.problem, request.candidate)
            case requests.DumpHidden():
                from sqldojo.judging.worker.counterexample import hidden_scripts

                return hidden_scripts(cache, request.problem)
            case requests.Inspect():
                from sqldojo.judging.worker.inspect import inspect

                return inspect(cache, request.problem)
            case requests.Mutate():
                from sqldojo.judging.worker.inspect import bugs

                return bugs(cache, request.problem)
            case requests.TakeSurvey():
                from sqldojo.judging.worker.survey import survey

                return survey(cache.open(request.database))
            case requests.Mine():
                from sqldojo.judging.invariants.report import habits

                source = cache.open(request.database)
                _ = source.schema
                with source.generating():
                    return habits(source.miner, request.tables)


if __name__ == "__main__":
    lane, parent_id, cache_folder = sys.argv[1:]
    serve(lambda meter: Handler(meter, Path(cache_folder)), quick=lane == "quick", parent_id=int(parent_id))
