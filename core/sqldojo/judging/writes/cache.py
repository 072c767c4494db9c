"""What a worker keeps of the problems whose references write."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from sqldojo.errors import GradingError
from sqldojo.judging.codec import decoder, encode
from sqldojo.judging.verdicts import Problem
from sqldojo.judging.worker.answer_key import leniency_of
from sqldojo.judging.worker.cache import WorkerCache, key_name
from sqldojo.judging.worker.source import Source
from sqldojo.judging.writes import definitions
from sqldojo.judging.writes.definitions import Tables
from sqldojo.judging.writes.script import Outcome, Script, Wanted, run_on_visible
from sqldojo.judging.writes.suite import WriteKey, WriteSuite
from sqldojo.lru import LruCache
from sqldojo.sandbox import limits
from sqldojo.sandbox.query_errors import QueryFailed, TooSlowForLane

if TYPE_CHECKING:
    from sqldojo.judging.writes.candidate import Probed
    from sqldojo.judging.writes.generate import WriteGenerator

_BYTES = 16 * limits.MB
# What Python makes of each byte of msgpack, roughly.
EXPANSION = 8
_NO_VERDICT = (
    "The task has no verdict to give: on every database that was tried its reference changes nothing, so an "
    "answer that does nothing would pass. Check that its conditions can be met, or add a hidden database."
)
_decode_key = decoder(tuple[Script, Wanted, limits.Cost])
_decode_suite = decoder(WriteSuite)


@dataclass
class Prepared:
    keys: list[WriteKey]
    tables: Tables
    budget: limits.Budget
    fingerprints: list[str]


class WriteCache:
    def __init__(self, shared: WorkerCache) -> None:
        self.shared = shared
        self.probed: LruCache[tuple[str, bytes, str], Probed] = LruCache(_BYTES)
        self._problems: LruCache[Problem, Prepared] = LruCache(_BYTES)
        self._suites: LruCache[tuple[str, tuple[str, ...]], WriteSuite] = LruCache(_BYTES)
        self._too_slow: LruCache[Problem, int] = LruCache(10_000)

    def prepared(self, problem: Problem) -> Prepared:
        """Runs the references on the task's own databases, but makes no hidden one."""
        sources = [self.shared.open(database) for database in (problem.database, *problem.hidden_databases)]
        fingerprints = self.shared.fingerprints(problem)
        if (prepared := self._problems.get(problem)) and prepared.fingerprints == fingerprints:
            return prepared
        if (times := self._too_slow.get(problem) or 0) > 1:
            raise TooSlowForLane
        try:
            keys = [self._key(problem, sources, sql) for sql in problem.references]
        except TooSlowForLane:
            self._too_slow.put(problem, times + 1)
            raise
        budget = limits.CANDIDATE.for_size(sum(source.connection.size for source in sources))
        budget = budget.for_reference(limits.Cost.total([key.cost for key in keys]))
        weight = EXPANSION * len(encode([(key.script, key.visible, key.authors) for key in keys]))
        tables = definitions.by_name(sources[0].schema)
        prepared = Prepared(keys, tables, budget, fingerprints)
        return prepared if self.shared.has_changed() else self._problems.put(problem, prepared, weight)

    def _key(self, problem: Problem, sources: list[Source], sql: str) -> WriteKey:
        source, name = sources[0], key_name(problem, sources[0], sql)
        invariants = list(map(source.invariant, problem.invariants))
        if data := self.shared.disk.load(name):
            script, visible, cost = _decode_key(data)
        else:
            from sqldojo.judging.writes.analysis import ScriptAnalysis

            script, _, cost = run_reference(source, problem, sql)
            with source.generating():
                analysis = ScriptAnalysis(source, sql, script.redefined)
                script = replace(
                    script, variants=tuple(analysis.variants(is_reference=True)), degraded=analysis.degraded
                )
            visible = _wanted(source, script)
            self.shared.save(name, encode((script, visible, cost)))
        tables = definitions.by_name(source.schema)
        reached = definitions.reached(sql, tables)
        for _ in invariants:
            tied = [other.sql for other in invariants if other.tables & reached]
            reached |= definitions.reached("\n".join(tied), tables)
        authors = [(other.database, _wanted(other, script)) for other in sources[1:]]
        return WriteKey(name, script, visible, cost, reached, problem.relax, invariants, authors)

    def generator(self, source: Source, key: WriteKey, tables: tuple[str, ...]) -> "WriteGenerator":
        # Imported late, so that a worker whose suites are all on disk starts sooner and stays smaller.
        from sqldojo.judging.writes.generate import WriteGenerator

        _ = source.schema
        with source.generating():
            return WriteGenerator(source, key, tables)

    def suite(self, source: Source, key: WriteKey, more_tables: frozenset[str] = frozenset()) -> WriteSuite:
        """For a script that also reaches those tables. Raises if the task has no verdict to give."""
        tables = key.tables_with(more_tables)
        suite = self._suites.get((key.name, tables))
        if suite is None:
            if data := self.shared.disk.load(name := f"{key.name}{tables}"):
                suite = _decode_suite(data)
            else:
                generator = self.generator(source, key, tables)
                try:
                    with source.generating():
                        suite = generator.write_suite()
                except QueryFailed as error:
                    raise GradingError(f"The tables of {source.database} cannot be copied: {error}") from None
                self.shared.save(name, data := encode(suite))
            self._suites.put((key.name, tables), suite, 2 * len(data))
        wanted = [
            key.visible,
            *(other for _, other in key.authors),
            *(state.wanted for state in suite.databases),
        ]
        if not key.script.redefined and not any(other.changes.rows for other in wanted):
            raise GradingError(_NO_VERDICT)
        return suite


def run_reference(source: Source, problem: Problem, sql: str) -> tuple[Script, Outcome, limits.Cost]:
    tables = definitions.by_name(source.schema)
    with source.trusted():
        try:
            with source.connection.copy() as copy:
                outcome = run_on_visible(copy, tables, [sql], limits.MAX_REFERENCE_CHARACTERS)
        except QueryFailed as error:
            raise source.failure("reference", error) from None
        cost = source.meter.cost()
    return Script.of(sql, leniency_of(problem), tables, outcome), outcome, cost


def _wanted(source: Source, script: Script) -> Wanted:
    _ = source.schema
    with source.trusted():
        try:
            wanted = script.wanted(source.connection.copy)
        except QueryFailed as error:
            raise source.failure("reference", error) from None
    return script.with_chance(wanted, source.connection.copy, source.trusted)
