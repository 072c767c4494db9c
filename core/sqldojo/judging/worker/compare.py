"""Compares a candidate with a problem's answer keys. Hidden databases are made only if they are needed."""

from collections.abc import Iterator

from sqldojo.engines.base import Result
from sqldojo.judging.compare.expected import Expected
from sqldojo.judging.compare.nearness import Nearness, guess_pairs, names_nearness
from sqldojo.judging.compare.pairing import Pairing
from sqldojo.judging.hidden.suite import cost_of
from sqldojo.judging.requests import Compare
from sqldojo.judging.verdicts import Comparison, Degrees, Mismatch
from sqldojo.judging.worker.cache import Prepared, WorkerCache
from sqldojo.judging.worker.candidate import Candidate
from sqldojo.judging.worker.source import Source
from sqldojo.sandbox.limits import MAX_SQL_CHARACTERS, QUICK
from sqldojo.sandbox.query_errors import QueryFailed, TooSlowForLane
from sqldojo.sandbox.watchdog import Alarm
from sqldojo.sql.values import QueryResult, Row, preview

# An agent reads these during an episode, so they give no expected value and no count.
_REASONS: dict[Mismatch | None, str] = {
    None: "Correct.",
    "too_many_columns": "The result has too many columns.",
    "too_few_columns": "The result has too few columns.",
    "too_many_rows": "The result has too many rows.",
    "too_few_rows": "The result has too few rows.",
    "values": "The result has the right number of rows, but some values are wrong.",
    "order": "The result has the right rows in the wrong order.",
    "hidden": "The query fits the visible data, but not other data that this database could hold.",
}
_ON_OTHER_DATA = "The query gives a wrong result on other data that this database could hold."
_WEAK = "Correct on the visible data. No hidden database could put this task to a further test."


def compare(cache: WorkerCache, request: Compare) -> Comparison:
    source, prepared = cache.open(request.problem.database), cache.unprobed(request.problem)
    preview_rows, degrees = request.preview_rows, request.degrees
    with source.meter.limit(prepared.budget, Alarm.CANDIDATE):
        try:
            result, twin = _run(source, prepared, request.candidate)
        except QueryFailed as failure:
            return Comparison("error", str(failure), QueryResult(error=str(failure)), Degrees(0, 0, 0))
    statement = result.statement
    shown = preview(statement.columns, result.rows, preview_rows) if preview_rows else None
    candidates = [Candidate(cache, source, key, statement, prepared.budget) for key in prepared.keys]
    proved = None if twin is None or not candidates[twin].needs_only_its_program() else candidates[twin]
    if proved and not request.strength and not (degrees and candidates[1:]):
        cache.require_verdict(source, proved.key)
        return Comparison(
            None, _REASONS[None], shown, Check(cache, proved, result).degrees() if degrees else None
        )
    for key in prepared.keys:
        cache.probe(source, key)
    checks = [Check(cache, candidate, result) for candidate in candidates]
    for check in checks:
        if (check.candidate is proved or check.run() is None) and not degrees:
            break
    nearness = None
    if degrees:
        nearness, check = max(((check.degrees(), check) for check in checks), key=_rank)
    elif check.mismatch:
        check = min(checks, key=lambda check: check.mismatch != "hidden")
    mismatch, key = check.mismatch, check.candidate.key
    if mismatch not in (None, "hidden") and not degrees:
        return Comparison(mismatch, _REASONS[mismatch], shown)
    suite, reason, is_weak = check.candidate.suite, _REASONS[mismatch], not key.tables
    if mismatch is None and is_weak:
        reason = _WEAK
    elif mismatch == "hidden" and key.visible.unknowable:
        reason = _ON_OTHER_DATA
    return Comparison(
        mismatch, reason, shown, nearness, len(suite.databases) + len(key.authors), suite.strength, is_weak
    )


def _run(source: Source, prepared: Prepared, sql: str) -> tuple[Result, int | None]:
    """Its result, and the place of any reference whose program it has."""
    connection = source.connection
    for place, key in enumerate(prepared.keys):
        if key.program and (
            same := connection.same_as(sql, MAX_SQL_CHARACTERS, key.reference.statement, key.program)
        ):
            return Result(same, key.rows), place
    # Candidates cost about what their reference does, so a slice of each would be wasted.
    if source.meter.quick and any(key.cost.steps > QUICK.steps for key in prepared.keys):
        raise TooSlowForLane
    return connection.query(sql, MAX_SQL_CHARACTERS), None


def _rank(graded: "tuple[Degrees, Check]") -> tuple[bool, float]:
    degrees, check = graded
    return check.mismatch is None, degrees.names + degrees.row_count + degrees.values


class Check:
    """A candidate against one reference. Until it is run, it counts as right."""

    def __init__(self, cache: WorkerCache, candidate: Candidate, result: Result) -> None:
        self.candidate = candidate
        self.mismatch: Mismatch | None = None
        self._cache = cache
        self._reference = candidate.key.reference
        self._result = result
        self._order: tuple[int, ...] | None = tuple(range(len(result.statement.names)))

    def run(self) -> Mismatch | None:
        """On the visible database and, if it fits that, on the hidden ones."""
        candidate, statement = self.candidate, self._result.statement
        surplus = len(statement.names) - len(self._reference.statement.names)
        if surplus < 0 or (surplus and not self._reference.leniency.extra_columns):
            self.mismatch, self._order = "too_many_columns" if surplus > 0 else "too_few_columns", None
            return self.mismatch
        pairing = Pairing(self._reference, statement)
        with candidate.source.meter.limit(candidate.budget, Alarm.CANDIDATE):
            self.mismatch = self._visible_mismatch(pairing)
        if self.mismatch:
            self._order = None
            return self.mismatch
        outcomes = self._on_authors_databases()
        fits = all(rows is not None and pairing.accepts(expected, rows) for expected, rows in outcomes)
        self.mismatch = None if fits and not candidate.is_wrong(pairing) else "hidden"
        self._order = pairing.order
        return self.mismatch

    def _visible_mismatch(self, pairing: Pairing) -> Mismatch | None:
        reference, (statement, rows), visible = self._reference, self._result, self.candidate.key.visible
        if pairing.accepts(visible, rows):
            return None
        count = len(reference.as_graded(rows))
        if visible.unknowable or not visible.allows_count(count):
            return "too_many_rows" if count > len(visible.rows) else "too_few_rows"
        is_reordered = len(visible.ties) > 1 and Pairing(reference, statement).accepts(
            visible.unordered(), rows
        )
        return "order" if is_reordered else "values"

    def _on_authors_databases(self) -> Iterator[tuple[Expected, list[Row] | None]]:
        statement = self._result.statement
        for database, expected in self.candidate.key.authors:
            source = self._cache.open(database)
            with source.meter.limit(self.candidate.budget, Alarm.CANDIDATE):
                try:
                    other, rows = source.connection.query(statement.sql, MAX_SQL_CHARACTERS)
                    outcome = rows if len(other.names) == len(statement.names) else None
                except QueryFailed:
                    outcome = None
            yield expected, outcome

    def degrees(self) -> Degrees:
        reference, (statement, rows), candidate = self._reference, self._result, self.candidate
        wanted, visible, allow_more = (
            reference.statement.names,
            candidate.key.visible,
            reference.leniency.extra_columns,
        )
        order = self._order
        names = names_nearness(wanted, statement.columns, order, allow_more=allow_more)
        if self.mismatch is None:
            return Degrees(names, 1, 1)
        pairs = list(enumerate(order)) if order else guess_pairs(visible.rows, rows, wanted, statement.names)
        nearness = Nearness(
            pairs,
            len(wanted) if allow_more else max(len(wanted), len(statement.names)),
            reference.as_graded(rows),
        )
        for expected, outcome in self._on_authors_databases():
            nearness.add(expected, outcome and reference.as_graded(outcome))
        databases = candidate.suite.databases
        scratch = candidate.scratch if databases else None
        with candidate.source.meter.limit(
            candidate.budget.for_reference(cost_of(databases)), Alarm.CANDIDATE
        ):
            # One at a time, since a wrong query's results may each be as large as the limit.
            outcomes = (
                scratch.run_each(statement, [database.snapshot for database in databases]) if scratch else ()
            )
            for database, found in zip(databases, outcomes, strict=True):
                nearness.add(
                    database.expected, None if isinstance(found, QueryFailed) else reference.as_graded(found)
                )
        return Degrees(names, *nearness.count_and_values(visible))
