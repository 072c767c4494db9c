"""Makes what a reference needs for grading: its probes, and its hidden databases."""

from collections.abc import Collection, Sequence
from functools import partial

from sqldojo.engines.base import Checked, Scratch
from sqldojo.errors import GradingError
from sqldojo.judging.compare.derive import Leniency, Reference
from sqldojo.judging.compare.expected import Expected
from sqldojo.judging.hidden.analysis import Analysis
from sqldojo.judging.hidden.build import Builder
from sqldojo.judging.hidden.facts import PlanFacts
from sqldojo.judging.hidden.load import Loader
from sqldojo.judging.hidden.plan import Leeway, Plan
from sqldojo.judging.hidden.search import first_round, search
from sqldojo.judging.hidden.suite import Suite, is_decisive
from sqldojo.judging.hidden.trials import Trials
from sqldojo.judging.worker.source import Source
from sqldojo.sandbox import limits
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.demands import zero_columns
from sqldojo.sql.mutations.kinds import Mutant
from sqldojo.sql.mutations.mutate import mutants_of
from sqldojo.sql.probe.plan import Outline
from sqldojo.sql.probe.ties import Ties
from sqldojo.sql.probe.write import write_probe
from sqldojo.sql.values import Row
from sqldojo.sql.vocabulary import Vocabulary, tokens_of

_EVALUATION_STEPS = 500_000
# These fail anywhere, need other tables, or are caught wherever a sort key that is turned round is.
NO_HELP = frozenset({"misspelt_name", "join_fan_out", "missing_order"})


def probed_reference(analysis: Analysis, leniency: Leniency) -> Reference:
    statement = analysis.statement
    probe = analysis.read(write_probe)
    ties = analysis.read(partial(Ties, is_reference=True))
    variants = tuple(analysis.read(lambda _: ties.variants()) or ()) if ties else ()
    alarms = tuple(ties.alarms) if ties else ()
    zeros = analysis.read(zero_columns) or ((), "")
    return Reference(
        statement, Outline.of(statement.sql), leniency, probe, variants, alarms, *zeros, analysis.degraded
    )


class Generator:
    """For one reference. A budget must be in force."""

    def __init__(
        self,
        source: Source,
        analysis: Analysis,
        reference: Reference,
        relax: Collection[str],
        invariants: Sequence[Checked],
    ) -> None:
        self.source = source
        self.analysis = analysis
        self._reference = reference
        self._relax = relax
        self._invariants = invariants

    def plan(self, tables: Collection[str], leeway: int, others: Sequence[Analysis] = ()) -> Plan:
        return Plan(self.source.miner, tables, [self.analysis, *others], self._relax, Leeway(leeway))

    def scratch(self, tables: tuple[str, ...]) -> Scratch:
        return self.source.scratch(tables)

    def trials(self, tables: tuple[str, ...], leeway: int, others: Sequence[Analysis] = ()) -> Trials:
        """`others` are queries for which rows are planted too."""
        source, plan = self.source, self.plan(tables, leeway, others)
        declared = [invariant for invariant in self._invariants if invariant.tables.issubset(tables)]
        loader = Loader(self.scratch(tables), source.meter, plan.rules, declared)
        builder = Builder(plan, loader, [self.analysis, *others], self._evaluate)
        return Trials(builder, self._reference, source.meter, source.engine.cost_of_a_query)

    def mutants(self, plan: Plan, *, for_search: bool) -> list[Mutant]:
        leave_out = NO_HELP if for_search else ()
        mutate = partial(mutants_of, facts=PlanFacts(plan), with_shortcuts=for_search, leave_out=leave_out)
        return self.analysis.read(mutate) or []

    def suite(self, tables: tuple[str, ...], visible: Expected) -> Suite:
        """Its databases may not be decisive, if even the freest that were tried are not."""
        first = None
        for leeway in range(Leeway.ALL_RULES):
            try:
                trials = self.trials(tables, leeway)
                plan = trials.builder.plan
                if not plan.tables:
                    return Suite(tables, [])
                size = first_round(self.analysis.length, trials.builder.large_sizes)
                mutants, columns = self.mutants(plan, for_search=True), _telling_columns(plan)
                databases, strength = search(
                    trials, visible, mutants, size, partial(self._says_more, columns)
                )
            except QueryFailed as error:
                raise GradingError(
                    f"The tables of {self.source.database} cannot be copied: {error}"
                ) from None
            decides = is_decisive([database.expected for database in databases], visible)
            suite = Suite(tables, databases, decides, strength, leeway, columns)
            if decides:
                return suite
            first = first or suite
        return first or suite

    def _says_more(self, columns: frozenset[str], mutant: Mutant) -> bool:
        return Vocabulary.of(tokens_of(mutant.sql)).goes_beyond(self.analysis.vocabulary, columns)

    def _evaluate(self, sql: str) -> list[Row]:
        try:
            with self.source.meter.sub_budget(_EVALUATION_STEPS):
                return self.source.connection.query(sql, 10 * limits.MAX_REFERENCE_CHARACTERS).rows
        except QueryFailed:
            return []


def _telling_columns(plan: Plan) -> frozenset[str]:
    """All but those that identify or refer to a row, which are varied whether or not they are read."""
    found = set()
    for table in plan.tables.values():
        for name, column in table.profile.stored.items():
            if name not in table.referring and not (column.is_id and (name,) in table.unique_keys):
                found.add(name.lower())
    return frozenset(found)
