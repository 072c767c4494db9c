"""A candidate on hidden databases: as written, with its ties broken, and on databases made for it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from sqldojo.engines.base import Checked, Scratch
from sqldojo.judging.codec import decoder, encode
from sqldojo.judging.compare.pairing import Pairing
from sqldojo.judging.hidden.suite import HiddenDatabase, Suite, cost_of
from sqldojo.judging.worker.answer_key import AnswerKey
from sqldojo.judging.worker.cache import WorkerCache
from sqldojo.judging.worker.source import Source
from sqldojo.sandbox import limits
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sandbox.watchdog import Alarm
from sqldojo.sql.lexing import SQL_COMMENT
from sqldojo.sql.probe.plan import Outline
from sqldojo.sql.vocabulary import Vocabulary, tokens_of

if TYPE_CHECKING:
    from sqldojo.judging.hidden.analysis import Analysis
    from sqldojo.judging.hidden.trials import Trials

AIMED_SERIES = 1

_MAY_TIE = re.compile(
    r"agg\b|\b(?:(?:over|order|limit|fetch|group_concat|json_group_\w+|list|distinct\s+on)\b"
    r"|(?:arg_?m\w+|m(?:in|ax)_by|first|last|any_value|arbitrary|mode)\s*\()"
)
_SPELLING = re.compile(rf"""('[^']*+')|{SQL_COMMENT}|\w++["`]?\.(?!\d)|[\s`]++|\basc\b""", re.DOTALL)
_MAX_INNER_VARIANTS = 4
_MAX_AIMED_WORK = 40_000_000
_decode_tie_breaks: Callable[[bytes], tuple[list[Checked], bool]] = decoder(tuple[list[Checked], bool])


class Failure(NamedTuple):
    database: HiddenDatabase
    statement: Checked
    """The candidate, or the copy of it that failed."""


class Candidate:
    """Against one reference. Its methods apply their own budgets."""

    def __init__(
        self, cache: WorkerCache, source: Source, key: AnswerKey, statement: Checked, budget: limits.Budget
    ) -> None:
        self.statement = statement
        self.source = source
        self.key = key
        self.budget = budget
        self._cache = cache

    @cached_property
    def suite(self) -> Suite:
        return self._cache.suite(self.source, self.key, self.statement.tables)

    @cached_property
    def scratch(self) -> Scratch:
        _ = self.source.schema
        return self.source.scratch(self.suite.tables)

    @cached_property
    def _tokens(self) -> list[str]:
        return tokens_of(self.statement.sql)

    def needs_only_its_program(self) -> bool:
        """A program shows neither the columns' names, nor a sort that an index makes needless."""
        return Pairing(self.key.reference, self.statement).is_in_order and not self.tie_breaks

    def is_wrong(self, pairing: Pairing) -> bool:
        if not self.suite.databases:
            return False
        if self.first_failure(pairing, self.scratch, self.suite.databases):
            return True
        if not self._says_more():
            return False
        name = f"{self.key.name}{pairing.order}{self._tokens}"
        verdict = self._cache.remembered(
            name, lambda: b"wrong" if next(self.aimed_failures(pairing), None) else b"right"
        )
        return verdict == b"wrong"

    def first_failure(
        self, pairing: Pairing, scratch: Scratch, databases: Sequence[HiddenDatabase]
    ) -> Failure | None:
        snapshots = [database.snapshot for database in databases]
        budget = self.budget.for_reference(cost_of(databases))
        for statement in self._statements():
            with self.source.meter.limit(budget, Alarm.CANDIDATE):
                for database, rows in zip(databases, scratch.run_each(statement, snapshots), strict=True):
                    if isinstance(rows, QueryFailed):
                        # A copy may fail for a reason of its own, such as a column that cannot be sorted.
                        if statement is not self.statement:
                            break
                        return Failure(database, statement)
                    if not pairing.accepts(database.expected, rows):
                        return Failure(database, statement)
        return None

    def _statements(self) -> Iterator[Checked]:
        yield self.statement
        yield from self.tie_breaks

    @cached_property
    def tie_breaks(self) -> list[Checked]:
        """Order that is asked for must be the candidate's own doing, and so must its choice of rows."""
        statement, reference = self.statement, self.key.reference
        outline = Outline.of(statement.sql)
        inner = len(_MAY_TIE.findall(statement.sql.lower())) - bool(outline.order) - bool(outline.limit)
        variants, inherits_order = self._inner_tie_breaks() if inner > 0 else ([], False)
        order_counts = bool(reference.outline.order) and not reference.leniency.ignore_order
        if (
            (order_counts or outline.limit)
            and not inherits_order
            and not _sorts_alike(outline, reference.outline)
        ):
            variants += map(statement.rewritten, outline.tie_breaks(len(statement.names)))
        return variants

    def _inner_tie_breaks(self) -> tuple[list[Checked], bool]:
        """And whether the outermost SELECT keeps the order of a subquery. Finding them takes the parser."""
        name = f"{self.key.name}ties{self._tokens}"
        return _decode_tie_breaks(self._cache.remembered(name, lambda: encode(self._find_inner_tie_breaks())))

    def _find_inner_tie_breaks(self) -> tuple[list[Checked], bool]:
        from sqldojo.sql.probe.chance import inherits_order
        from sqldojo.sql.probe.ties import Ties

        analysis, variants = self._analysis, []
        with self._analysing():
            found = analysis.read(
                lambda resolved: Ties(resolved, is_reference=False).variants(_MAX_INNER_VARIANTS)
            )
            for sql in found or ():
                try:
                    variants.append(self.source.connection.check(sql, limits.MAX_REFERENCE_CHARACTERS))
                except QueryFailed:
                    continue
        root = analysis.resolved and analysis.resolved.scope_of(analysis.resolved.tree)
        return variants, analysis.resolved is None or bool(root and inherits_order(root))

    def _says_more(self) -> bool:
        """Whether it has anything that the suite was not made for."""
        if self.statement.tables - self.key.reference.statement.tables:
            return True
        return Vocabulary.of(self._tokens).goes_beyond(self.key.vocabulary, self.suite.columns)

    @cached_property
    def _analysis(self) -> "Analysis":
        from sqldojo.judging.hidden.analysis import Analysis

        schema = self.source.schema
        with self._analysing():
            return Analysis(self.statement, schema)

    def _analysing(self) -> AbstractContextManager[None]:
        """Parts of the candidate run here, so it answers for the time."""
        return self.source.meter.limit(
            limits.PROBING.for_size(self.source.connection.size), Alarm.CANDIDATE, full=True
        )

    @cached_property
    def aimed_trials(self) -> "Trials":
        generator, suite, analysis = self._cache.generator(self.source, self.key), self.suite, self._analysis
        with self.source.generating():
            # Mining is the database's cost, and no candidate's.
            generator.plan(suite.tables, suite.leeway, [analysis])
        with self._analysing():
            return generator.trials(suite.tables, suite.leeway, [analysis])

    def aimed_failures(self, pairing: Pairing) -> Iterator[Failure]:
        """On databases whose rows are planted for the candidate too."""
        from sqldojo.judging.hidden.search import first_round

        trials = self.aimed_trials
        length = self._cache.analysis(self.source, self.key.reference.statement).length
        total = first_round(max(length, self._analysis.length), trials.builder.large_sizes)
        # The suite's own search left it to this one to go on where mutants survived.
        total, start = total * total // (7 if self.suite.strength in (1, None) else 3), 0
        while start < total and trials.work < _MAX_AIMED_WORK:
            numbers = range(start, start := min(total, max(2 * start, 10)))
            with self._analysing():
                made = [
                    database
                    for database in trials.make(AIMED_SERIES, numbers, _MAX_AIMED_WORK)
                    if not database.expected.by_chance
                ]
            if failure := self.first_failure(pairing, trials.scratch, made):
                yield failure


def _sorts_alike(candidate: Outline, reference: Outline) -> bool:
    """Keys that are written as the reference's leave the same ties."""
    keys = [_plain_keys(outline.order) for outline in (candidate, reference)]
    return keys[0] == keys[1] and bool(keys[0]) and not re.search(r"(^|,)\d", keys[0])


def _plain_keys(order: str) -> str:
    return _SPELLING.sub(lambda found: found[1] or "", order.lower())
