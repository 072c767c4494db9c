"""What a worker keeps at hand between requests: engines, open databases, answer keys and suites."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from glob import iglob
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sqldojo.engines.base import Checked, Engine
from sqldojo.engines.database import Database
from sqldojo.errors import GradingError
from sqldojo.judging.codec import decoder, encode
from sqldojo.judging.compare.derive import Reference
from sqldojo.judging.compare.expected import Expected
from sqldojo.judging.hidden.disk_cache import DiskCache
from sqldojo.judging.hidden.suite import Suite, is_decisive
from sqldojo.judging.verdicts import GENERATOR_VERSION, Problem
from sqldojo.judging.worker.answer_key import AnswerKey, ReferenceRun, leniency_of
from sqldojo.judging.worker.source import Source
from sqldojo.lru import LruCache
from sqldojo.sandbox import limits
from sqldojo.sandbox.meter import Meter
from sqldojo.sandbox.query_errors import TooSlowForLane
from sqldojo.sql.dialect import current_dialect

if TYPE_CHECKING:
    from sqldojo.judging.hidden.analysis import Analysis
    from sqldojo.judging.hidden.generate import Generator

_DATABASE_SHARES = 1_000_000
_PROBLEM_BYTES = 32 * limits.MB
# The largest results are all in the slow lane, whose workers end when idle.
_SLOW_PROBLEM_BYTES = 160 * limits.MB
_SUITE_BYTES = 48 * limits.MB
_ANALYSES = 32
_INSTRUCTION_BYTES = 200
_NO_VERDICT = (
    "The task has no verdict to give: on every database that was tried its reference returns the same rows, "
    "so an empty or constant answer would pass. Check that its conditions can be met, or add a hidden "
    "database."
)
_decode_run = decoder(ReferenceRun)
_decode_probed = decoder(tuple[Reference, Expected, bool])
_decode_suite = decoder(Suite)


@dataclass
class Prepared:
    keys: list[AnswerKey]
    budget: limits.Budget
    fingerprints: list[str]
    """Of the visible database and the author's hidden ones."""
    steps: int | None = None
    """The cheapest reference's exact cost, once it was asked for."""


class WorkerCache:
    def __init__(self, meter: Meter, cache_folder: Path) -> None:
        self.meter = meter
        self.disk = DiskCache(cache_folder)
        self._engines: dict[str, Engine] = {}
        self._in_use: dict[Database, Source] = {}
        self._sources: LruCache[Database, Source] = LruCache(_DATABASE_SHARES)
        self._problems: LruCache[Problem, Prepared] = LruCache(
            _PROBLEM_BYTES if meter.quick else _SLOW_PROBLEM_BYTES
        )
        self._suites: LruCache[tuple[str, tuple[str, ...]], Suite] = LruCache(_SUITE_BYTES)
        self._analyses: LruCache[tuple[str, Checked], Analysis] = LruCache(_ANALYSES)
        self._steady: ExitStack | None = None
        self._too_slow: LruCache[Problem, int] = LruCache(10_000)

    def begin_request(self, engine: str) -> None:
        """`engine` is an `EngineSpec.target`."""
        if engine not in self._engines:
            self._engines[engine] = resolve_name(engine)(self.meter)
        self._engine = self._engines[engine]
        current_dialect.set(self._engine.dialect)
        self._in_use.clear()

    def open(self, database: Database) -> Source:
        if source := self._in_use.get(database):
            return source
        if self._steady is not None:
            source = Source(
                database, self._engine, self._steady.enter_context(self._engine.open_steady(database))
            )
        elif (source := self._sources.get(database)) is None or source.connection.is_stale():
            source = Source(database, self._engine, self._engine.open(database))
            share = source.connection.bytes_held * _DATABASE_SHARES // source.engine.bytes_kept_open
            self._sources.put(database, source, share)
        self._in_use[database] = source
        return source

    def has_changed(self) -> bool:
        """Whether a database that the present request has read is no longer the same."""
        return any(source.connection.is_stale() for source in self._in_use.values())

    @contextmanager
    def holding_still(self) -> Iterator[None]:
        """What was made while a file changed is filed under its old content, which may come back."""
        for made in (self._in_use, self._problems, self._suites, self._analyses):
            made.clear()
        try:
            with ExitStack() as self._steady:
                yield
        finally:
            self._steady = None

    def save(self, name: str, data: bytes) -> None:
        if not self.has_changed():
            self.disk.save(name, data)

    def remembered(self, name: str, make: Callable[[], bytes]) -> bytes:
        """What is on disk under that name, made and saved if there is nothing."""
        if not (data := self.disk.load(name)):
            self.save(name, data := make())
        return data

    def fingerprints(self, problem: Problem) -> list[str]:
        databases = (problem.database, *problem.hidden_databases)
        return [self.open(database).connection.fingerprint for database in databases]

    def prepared(self, problem: Problem) -> Prepared:
        """Runs the references and their probes on the task's own databases, but makes no hidden one."""
        prepared = self.unprobed(problem)
        for key in prepared.keys:
            self.probe(self.open(problem.database), key)
        return prepared

    def unprobed(self, problem: Problem) -> Prepared:
        """Without the probes, which take the parser. A candidate that fails or is proved needs none."""
        prepared, fingerprints = self._problems.get(problem), self.fingerprints(problem)
        if prepared is not None and prepared.fingerprints == fingerprints:
            return prepared
        # Once may have been a pause of the garbage collector.
        if (times := self._too_slow.get(problem) or 0) > 1:
            raise TooSlowForLane
        sources = [self.open(database) for database in (problem.database, *problem.hidden_databases)]
        try:
            keys = [self._answer_key(problem, sources[0], sql) for sql in problem.references]
            costs = [key.cost for key in keys] + [
                self._add_author(sources[0], key, other) for key in keys for other in sources[1:]
            ]
        except TooSlowForLane:
            self._too_slow.put(problem, times + 1)
            raise
        budget = limits.CANDIDATE.for_size(sum(source.connection.size for source in sources))
        prepared = Prepared(keys, budget.for_reference(limits.Cost.total(costs)), fingerprints)
        results = [
            expected for key in keys for expected in (key.visible, *(other for _, other in key.authors))
        ]
        weight = (
            3000
            + sum(map(_weight, results))
            + _INSTRUCTION_BYTES * sum(len(key.program) for key in keys)
            + sum(cost.result_bytes for cost in costs)
            + len(problem.database.script or "")
        )
        return self._problems.put(problem, prepared, weight)

    def _answer_key(self, problem: Problem, source: Source, sql: str) -> AnswerKey:
        name, invariants = key_name(problem, source, sql), list(map(source.invariant, problem.invariants))
        if data := self._load_results(name):
            run = _decode_run(data)
        else:
            self.save(name, encode(run := ReferenceRun.of(source, sql)))
        return AnswerKey(name, run, problem, invariants)

    def _load_results(self, name: str) -> bytes | None:
        data = self.disk.load(name)
        if data and self.meter.quick and len(data) > limits.QUICK.result_bytes:
            raise TooSlowForLane
        return data

    def probe(self, source: Source, key: AnswerKey) -> None:
        if key.is_probed:
            return
        if data := self._load_results(name := f"{key.name}probed"):
            reference, visible, is_plain = _decode_probed(data)
            visible = replace(
                visible, rows=key.visible.rows, ties=key.visible.ties if is_plain else visible.ties
            )
        else:
            from sqldojo.judging.hidden.generate import probed_reference

            analysis = self.analysis(source, key.reference.statement)
            with source.generating():
                reference = probed_reference(analysis, key.reference.leniency)
            visible = source.expect(reference, key.rows)
            # An unordered result would be stored, and later held, twice.
            is_plain = visible.ties == key.visible.ties
            stored = replace(visible, rows=[], ties=[] if is_plain else visible.ties)
            self.save(name, encode((reference, stored, is_plain)))
        key.reference, key.visible, key.is_probed = reference, visible, True

    def _add_author(self, source: Source, key: AnswerKey, author: Source) -> limits.Cost:
        self.probe(source, key)
        (_, rows), cost = author.run_reference(key.reference.statement.sql)
        key.authors.append((author.database, author.expect(key.reference, rows)))
        return cost

    def analysis(self, source: Source, statement: Checked) -> "Analysis":
        # Imported late, so that a worker whose suites are all on disk starts sooner and stays smaller.
        from sqldojo.judging.hidden.analysis import Analysis

        key, schema = (source.connection.fingerprint, statement), source.schema
        if (analysis := self._analyses.get(key)) is None:
            with source.generating():
                analysis = self._analyses.put(key, Analysis(statement, schema))
        return analysis

    def generator(self, source: Source, key: AnswerKey) -> "Generator":
        from sqldojo.judging.hidden.generate import Generator

        analysis = self.analysis(source, key.reference.statement)
        return Generator(source, analysis, key.reference, key.relax, key.invariants)

    def suite(self, source: Source, key: AnswerKey, more_tables: frozenset[str] = frozenset()) -> Suite:
        """For a query that also reads those tables. Raises if the task has no verdict to give."""
        tables = key.tables if more_tables.issubset(key.tables) else key.tables_with(more_tables)
        suite = self._suites.get((key.name, tables))
        if suite is None:
            name = f"{key.name}{tables}"
            if data := self.disk.load(name):
                suite = _decode_suite(data)
            else:
                generator = self.generator(source, key)
                with source.generating():
                    suite = generator.suite(tables, key.visible)
                self.save(name, data := encode(suite))
            self._suites.put(
                (key.name, tables),
                suite,
                len(data) + sum(_weight(other.expected) for other in suite.databases),
            )
        if not suite.is_decisive and key.tables and not is_decisive([e for _, e in key.authors], key.visible):
            raise GradingError(_NO_VERDICT)
        key.has_verdict = True
        return suite

    def require_verdict(self, source: Source, key: AnswerKey) -> None:
        """Raises as `suite` does, but makes none where that is plain already."""
        if not key.has_verdict:
            self.probe(source, key)
            self.suite(source, key)


def key_name(problem: Problem, source: Source, sql: str) -> str:
    """Holds all that decides a reference's hidden databases."""
    versions = (GENERATOR_VERSION, _sqlglot_version(), source.database.engine, source.engine.version)
    content = (
        source.connection.fingerprint,
        source.database.now,
        sql,
        leniency_of(problem),
        sorted(problem.relax),
        problem.invariants,
    )
    return f"{versions}{content}"


def _weight(expected: Expected) -> int:
    """What Python adds to the values of a result, which is held once as it came and once by ties."""
    return 2 * len(expected.rows) * (60 + 40 * len(expected.rows[0])) if expected.rows else 0


@cache
def _sqlglot_version() -> str:
    """By the name of its metadata's folder, as importing `importlib.metadata` slows every worker's start."""
    return next((name for folder in sys.path for name in iglob("sqlglot-*", root_dir=folder)), "")
