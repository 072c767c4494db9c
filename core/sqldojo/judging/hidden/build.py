"""Builds one hidden database from its number."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sqldojo.engines.base import Snapshot
from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.base import Scene
from sqldojo.judging.forms.dates import Dates, moment_at
from sqldojo.judging.hidden.analysis import Analysis
from sqldojo.judging.hidden.draft import Draft
from sqldojo.judging.hidden.fill import Filler
from sqldojo.judging.hidden.load import Loader
from sqldojo.judging.hidden.plan import Plan
from sqldojo.judging.hidden.planned_rows import PlannedRows
from sqldojo.judging.hidden.plant import Planter
from sqldojo.judging.hidden.predicates import Evaluate, PredicateValues
from sqldojo.judging.hidden.slots import Slots
from sqldojo.judging.hidden.style import Style, style_of
from sqldojo.sql.sizes import USUAL_GROUP, Size, result_of, sort_keys_in

_SMALL_SIZE = 12
# Large groups are slow to build, so each size gets only about this many planted matches in all.
_MATCHES_FOR_A_SIZE = 400
_DEPTH, _MAX_DEPTH = 8, 60


class Built(NamedTuple):
    draft: Draft
    snapshot: Snapshot


class _Target(NamedTuple):
    """A query for which rows are planted."""

    values: PredicateValues
    slots: Slots
    sizes: list[Size]


class Builder:
    """With a candidate among the `queries`, it plants rows for that too."""

    def __init__(self, plan: Plan, loader: Loader, queries: Sequence[Analysis], evaluate: Evaluate) -> None:
        self.plan = plan
        self.loader = loader
        reference = queries[0]
        self._targets: list[_Target] = []
        for query in queries:
            if query.resolved and query.conditions:
                other = None if query is reference else reference.conditions or query.conditions
                values = PredicateValues(query.conditions, plan, evaluate, other)
                self._targets.append(_Target(values, Slots(query.resolved, plan.tables), query.sizes.copy()))
        self._gaps = [number for query in queries for number in query.numbers]
        self._sort_keys = [
            (c.table_name, c.name) for c in reference.read(sort_keys_in) or () if plan.is_settable(c)
        ]
        self._depth = _DEPTH if "recursive" in reference.words else 0
        if queries[1:]:
            self._aim_at(reference, queries[1])
        self._large = [
            (target, size) for target in self._targets for size in target.sizes if size.count > _SMALL_SIZE
        ]

    def _aim_at(self, reference: Analysis, candidate: Analysis) -> None:
        """Whatever number only the candidate has may cap its rows, or the depth that it goes to."""
        if self._depth or "recursive" in candidate.words:
            self._depth = max([_DEPTH, *(number + 3 for number in candidate.numbers if number < _MAX_DEPTH)])
        known = {size.count for size in reference.sizes}
        if reference.resolved and len(self._targets) == 2:
            caps = {size.count for size in candidate.sizes if not size.held and not size.is_exact} - known
            longer = [
                result_of(cap + 2, reference.resolved.tree, reference.resolved) for cap in sorted(caps)[-2:]
            ]
            own, other = self._targets
            own.sizes[:] = [size for size in own.sizes if size.count <= _SMALL_SIZE] + longer
            other.sizes[:] = [
                size
                for size in other.sizes
                if size.count <= _SMALL_SIZE or (size.held and size.count not in known)
            ]

    @property
    def large_sizes(self) -> int:
        return len(self._large)

    def build(self, series: int, number: int) -> Built | None:
        """None if no valid database came of it."""
        dice = Dice(series << 32 | number)
        style, planned = style_of(number, dice), PlannedRows(self.plan.tables)
        if self._sort_keys and dice.chance(0.5):
            style.untied = self._sort_keys
        if number % 4 == 2:
            style.depth = self._depth
        planters = [Planter(target.values, target.slots, planned, dice, style) for target in self._targets]
        groups = (
            [size for size in self._targets[0].sizes if size.held and size.count <= _SMALL_SIZE]
            if planters
            else []
        )
        if style.mirrored and groups:
            size = dice.pick(groups)
            planters[0].plant_tied_groups(size, size.count + dice.below(2) - (size.count == USUAL_GROUP))
            style.matches = style.rows = 0
        elif not self._plant_large(planters, style, number) and style.matches and style.misses < 1:
            for planter, target in zip(planters, self._targets, strict=True):
                self._plant_small(planter, target.sizes, dice)
        for planter in planters if style.unjoined else ():
            planter.plant_unjoined()
        for match in range(style.matches) if planters else ():
            planter = (
                planters[0]
                if number % 3 == 0 and match % 2
                else planters[-1]
                if number % 3 < 2
                else planters[0]
            )
            planter.plant_match(exact=match == 0 and style.misses < 1 and dice.chance(0.8))
        if not planters:
            style.rows += style.matches
        draft = Filler(self.plan, style, self._scene(dice, number)).fill(planned)
        snapshot = self.loader.load(draft)
        return None if snapshot is None else Built(draft, snapshot)

    def empty_draft(self) -> Draft:
        return Draft(self.plan.tables, Dice(0))

    def complete(self, draft: Draft) -> Draft | None:
        """The draft with rows in those of this plan's tables that it lacks, such as the ones it refers to."""
        style, planned = (
            Style(matches=0, rows=0, width=1, change=0, nulls=0, reuse=0),
            PlannedRows(self.plan.tables),
        )
        completed = Filler(self.plan, style, self._scene(Dice(0), 0)).fill(planned, draft.copy())
        return None if self.loader.load(completed) is None else completed

    def _plant_small(self, planter: Planter, sizes: list[Size], dice: Dice) -> None:
        small = [size for size in sizes if size.count <= _SMALL_SIZE or size.is_exact]
        for size in small:
            if dice.chance((0.7 if size.count > USUAL_GROUP else 0.4) * min(1, 3 / len(small))):
                for _ in range(1 + dice.below(3) if size.held and not size.has_gaps else 1):
                    planter.plant_many(size, size.count if size.is_exact else size.count - 1 + dice.below(3))

    def _plant_large(self, planters: list[Planter], style: Style, number: int) -> bool:
        """Every other database has one of the large sizes, just met, passed or missed."""
        if not self._large or number % 2 == 0:
            return False
        turn, place = divmod(number // 2, len(self._large))
        target, size = self._large[place]
        if turn >= max(
            3 if size.held else 1,
            min(6 if size.held else 3, _MATCHES_FOR_A_SIZE // len(self._large) // size.count),
        ):
            return False
        count = (
            size.count + (0, 1, -1)[turn % 3] if size.held else size.count + size.count * (1 + 4 * turn) // 8
        )
        # Other rows might join the group, and spoil its size.
        style.matches, style.rows = (0, 0) if turn < 3 else (style.matches // 3, style.rows)
        style.untied, style.twins, style.nulls = self._sort_keys, 0, 0
        planters[self._targets.index(target)].plant_many(size, count, exact=not size.held)
        return True

    def _scene(self, dice: Dice, number: int) -> Scene:
        """Its day is one that the query or the data has, or the end of that month or year."""
        day, latest = date(2024, 2, 28), self.plan.profile.now.date()
        domains = [
            table.domains[name]
            for table in self.plan.tables.values()
            for name in table.read
            if isinstance(table.profile.columns[name].form, Dates)
        ]
        if domains:
            domain = dice.pick([domain for domain in domains if domain.featured] or domains)
            if isinstance(domain.form, Dates) and domain.form.has_day:
                day = moment_at(domain.form.read(domain.pick(dice)) or 0).date()
        ends = (day.replace(month=1, day=1), day, day.replace(day=1), day.replace(month=3, day=1))
        day = ends[number % 4] - timedelta(number % 4 != 1) if day.year > 10 else latest
        return Scene(dice, day, number, self._gaps)
