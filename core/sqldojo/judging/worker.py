"""The program that a worker process runs: `python -m sqldojo.judging.worker LANE PARENT_ID CACHE_DIR`."""

import sys
from collections import Counter

from msgspec import msgpack

from sqldojo.errors import GradingError
from sqldojo.judging import requests
from sqldojo.judging.introspection import read_schema
from sqldojo.judging.results.naming import explicit_names
from sqldojo.judging.verdicts import Comparison, Degrees
from sqldojo.sandbox import limits, wire
from sqldojo.sandbox.determinism import FrozenClock
from sqldojo.sandbox.failures import QueryFailed
from sqldojo.sandbox.lifeline import Alarm
from sqldojo.sandbox.opening import OpenDatabase
from sqldojo.sandbox.results import QueryResult, shorten_cells
from sqldojo.sandbox.serving import serve
from sqldojo.sandbox.statement import single_select


def make_handler(meter):
    clock, opened = FrozenClock("frozen"), {}

    def engine_for(database):
        if database not in opened:
            opened[database] = OpenDatabase(database, meter, clock)
        return opened[database].engine

    def query(database, sql, trusted, pragma=False):
        engine = engine_for(database)
        try:
            with meter.spending(limits.CANDIDATE, Alarm.CANDIDATE):
                rows = engine.run(single_select(sql, 20_000, allow_pragma=pragma))
        except QueryFailed as error:
            if trusted:
                raise GradingError(f"The reference fails: {error}") from None
            return QueryResult(error=str(error))
        return QueryResult(engine.columns, rows, len(rows))

    def cut(result, count):
        return QueryResult(result.columns, shorten_cells(result.rows[:count]), result.row_count, result.error)

    def answer(request):
        if isinstance(request, requests.ReadSchema):
            return read_schema(engine_for(request.database))
        if isinstance(request, requests.Query):
            result = query(request.database, request.sql, request.trusted, True)
            return result if request.preview_rows is None else cut(result, request.preview_rows)
        database, reference = request.problem.database, request.problem.references[0]
        expected = query(database, reference, True)
        names = [name for name in explicit_names(engine_for(database), reference) if name]
        if isinstance(request, requests.NameColumns):
            return names
        if not isinstance(request, requests.Compare):
            raise GradingError("Hidden databases are not built yet.")
        actual = query(database, request.candidate, False)
        if actual.error:
            return Comparison("error", actual.error, actual, Degrees(0, 0, 0))
        arrange = list if "order by" in reference.lower() else Counter
        correct = arrange(actual.rows) == arrange(expected.rows)
        degrees = Degrees(
            float(set(names) <= set(actual.columns)),
            (actual.row_count == expected.row_count and 1.0) or 0.0,
            float(correct),
        )
        reason = "Correct." if correct else "The result is wrong."
        return Comparison(None if correct else "values", reason, cut(actual, request.preview_rows), degrees)

    decode = msgpack.Decoder(requests.Request).decode
    return lambda payload: wire.encode(answer(decode(payload)))


if __name__ == "__main__":
    serve(make_handler, quick=sys.argv[1] == "quick", parent_id=int(sys.argv[2]))
