"""Plain results, for rules that let an agent look around and for graders that compare in their own way."""

from msgspec.structs import replace

from sqldojo.engines.base import Checked, Result
from sqldojo.judging import requests
from sqldojo.judging.hidden.suite import cost_of
from sqldojo.judging.verdicts import HiddenResult, Problem, QueryCost
from sqldojo.judging.worker.cache import WorkerCache
from sqldojo.judging.worker.candidate import Candidate
from sqldojo.judging.worker.source import Source
from sqldojo.sandbox import limits
from sqldojo.sandbox.query_errors import OverLimit, QueryFailed
from sqldojo.sandbox.watchdog import Alarm
from sqldojo.sql.values import QueryResult, Row, preview

# An engine's own message may quote a hidden cell, and graders are apt to pass errors on.
FAILS_ON_HIDDEN = "The query fails on other data that this database could hold."


def whole(result: Result) -> QueryResult:
    return QueryResult(result.statement.columns, result.rows, len(result.rows))


def query_rows(cache: WorkerCache, request: requests.Query) -> QueryResult:
    source = cache.open(request.database)
    budget = limits.CANDIDATE.for_size(source.connection.size)
    found = _explore(source, request.sql, budget)
    if isinstance(found, OverLimit) and request.like:
        found = _explore(source, request.sql, cache.unprobed(request.like).budget)
    if isinstance(found, QueryFailed):
        return QueryResult(error=str(found))
    return (
        whole(found)
        if request.preview_rows is None
        else preview(found.statement.columns, found.rows, request.preview_rows)
    )


def _explore(source: Source, sql: str, budget: limits.Budget) -> Result | QueryFailed:
    with source.meter.limit(budget, Alarm.CANDIDATE):
        try:
            return source.connection.explore(sql, limits.MAX_SQL_CHARACTERS)
        except QueryFailed as failure:
            return failure


def reference_rows(cache: WorkerCache, problem: Problem) -> list[QueryResult]:
    source = cache.open(problem.database)
    return [whole(source.run_reference(sql)[0]) for sql in problem.references]


def costs(cache: WorkerCache, problem: Problem, sql: str) -> QueryCost | None:
    source, prepared = cache.open(problem.database), cache.unprobed(problem)
    if prepared.steps is None:
        with source.trusted():
            prepared.steps = min(
                source.connection.cost(own, limits.MAX_REFERENCE_CHARACTERS) for own in problem.references
            )
    with source.meter.limit(prepared.budget, Alarm.CANDIDATE):
        try:
            return QueryCost(source.connection.cost(sql, limits.MAX_SQL_CHARACTERS), prepared.steps)
        except QueryFailed:
            return None


def hidden_rows(cache: WorkerCache, problem: Problem, sql: str) -> list[HiddenResult]:
    source, prepared = cache.open(problem.database), cache.prepared(problem)
    key = prepared.keys[0]
    with source.meter.limit(prepared.budget, Alarm.CANDIDATE):
        try:
            statement = source.connection.check(sql, limits.MAX_SQL_CHARACTERS)
        except QueryFailed:
            return []
    candidate = Candidate(cache, source, key, statement, prepared.budget)
    databases = [database for database in candidate.suite.databases if not database.expected.by_chance]
    budget, scratch = prepared.budget.for_reference(cost_of(databases)), candidate.scratch
    # All results are held at once, so they share the limit of one.
    share = len(databases) or 1
    with source.meter.limit(replace(budget, result_bytes=budget.result_bytes // share), Alarm.CANDIDATE):
        outcomes = list(scratch.run_each(statement, [database.snapshot for database in databases]))
    expected = [database.expected for database in databases]
    for database, result in key.authors:
        found = _explore(cache.open(database), sql, prepared.budget)
        expected.append(result)
        outcomes.append(found if isinstance(found, QueryFailed) else found.rows)
    return [
        HiddenResult(_result(key.reference.statement, wanted.rows), _result(statement, outcome))
        for wanted, outcome in zip(expected, outcomes, strict=True)
    ]


def _result(statement: Checked, rows: list[Row] | QueryFailed) -> QueryResult:
    return (
        QueryResult(error=FAILS_ON_HIDDEN)
        if isinstance(rows, QueryFailed)
        else whole(Result(statement, rows))
    )
