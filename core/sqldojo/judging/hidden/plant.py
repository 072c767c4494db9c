"""Plants sets of rows that pass a reference's joins and filters, or just miss them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.dates import DAY, Dates
from sqldojo.judging.hidden.domain import Domain
from sqldojo.judging.hidden.planned_rows import PartialRow, PlannedRows
from sqldojo.judging.hidden.predicates import Choice, Filter, PredicateValues, Requirement
from sqldojo.judging.hidden.style import Style
from sqldojo.sql.conditions import Link
from sqldojo.sql.demands import is_negated
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, Source
from sqldojo.sql.sizes import Size
from sqldojo.sql.uniqueness import is_outer
from sqldojo.sql.values import Row

Values = dict[Output, Any]

_LONG, _MAX_MONTHS = 5, 300


class Slots:
    """The FROM items that read base tables, and how often a planted match leaves each out."""

    def __init__(self, resolved: ResolvedQuery, tables: Collection[str]) -> None:
        self.scopes = [
            (absence, [(s, is_outer(s)) for s in scope.sources if s.table and s.table.name in tables])
            for scope in resolved.scopes
            for absence in [_absence(scope)]
        ]

    def present(self, dice: Dice, *, exact: bool) -> list[Source]:
        """An `exact` match has all that the reference needs to return a row, and nothing that stops it."""
        return [
            source
            for absence, sources in self.scopes
            if (absence < 0.5 if exact else not dice.chance(absence))
            for source, may_miss in sources
            if exact or not (may_miss and dice.chance(0.3))
        ]


def _is_new(requirement: Requirement) -> bool:
    if isinstance(requirement, Choice):
        return any(map(_is_new, requirement.parts))
    return isinstance(requirement, Filter) and requirement.is_new


def _absence(scope: Scope) -> float:
    return 0.5 if is_negated(scope) else 0.0 if scope.select.parent is None else 0.2


class Planter:
    def __init__(
        self, values: PredicateValues, slots: Slots, planned: PlannedRows, dice: Dice, style: Style
    ) -> None:
        self._values = values
        self._slots = slots
        self._planned = planned
        self._dice = dice
        self._style = style
        self._is_long = False
        self._root = Choice(True, values.requirements)
        self._few: dict[int, list[Row]] = {}
        self._drawn: defaultdict[Domain, list[Any]] = defaultdict(list)
        self._used: defaultdict[Domain, set[str]] = defaultdict(set)

    def plant_match(self, *, exact: bool) -> None:
        self._plant(
            self._slots.present(self._dice, exact=exact),
            {},
            [],
            miss=not exact and self._dice.chance(self._style.misses),
        )

    def plant_unjoined(self) -> None:
        """Not in a table that only refers to others, since its keys would join it after all."""
        keys = self._values.plan.keys
        parents = {key.parent for own in keys.values() for key in own}
        for source in self._slots.present(self._dice, exact=True):
            name = source.table.name if source.table else ""
            if source.scope.sources[1:] and (name in parents or not keys[name]):
                self._plant([source], {}, [])

    def plant_many(
        self, size: Size, count: int, *, exact: bool = False, like: Sequence[Values] = ()
    ) -> list[Values]:
        """That many matches, which agree on the size's held columns and, in a small group, maybe on more.

        Each takes the values that are no keys from one of `like`.
        """
        alike = size.held + [c for c in size.spread if size.held and count < 5 and self._dice.chance(0.35)]
        held: Values = {}
        self._is_long = _LONG <= count <= _MAX_MONTHS and self._dice.chance(0.8)
        sources = self._slots.present(self._dice, exact=exact or (self._dice.chance(0.5) and not size.held))
        needed = [
            column.source for column in size.held if column.source and self._values.plan.is_settable(column)
        ]
        sources += [source for source in dict.fromkeys(needed) if source not in sources]
        # Left to chance, the parts of composite keys would repeat, and such rows would be lost.
        keys = [column for source in sources for column in self._planned.key_columns(source)]
        measures = [column for column in size.spread if column not in size.held and not self._is_key(column)]
        planted: list[Values] = []
        previous: dict[Source, PartialRow] = {}
        for place in range(count):
            copied = (
                {column: like[place][column] for column in measures if column in like[place]} if like else {}
            )
            miss = size.has_gaps and place > 0 and self._dice.chance(0.5)
            also = size.held + size.spread + keys
            planted.append(self._plant(sources, held | copied, also, miss=miss, previous=previous))
            held = {column: planted[-1][column] for column in alike if column in planted[-1]}
        return planted

    def plant_tied_groups(self, size: Size, count: int) -> None:
        """Two groups whose aggregates are equal, and one more."""
        self.plant_many(size, count, exact=True, like=self.plant_many(size, count, exact=True))
        self.plant_many(size, count + self._dice.below(2), exact=True)

    def _is_key(self, column: Output) -> bool:
        plan = self._values.plan
        return not plan.is_settable(column) or (column.name,) in plan.tables[column.table_name].unique_keys

    def _plant(
        self,
        sources: list[Source],
        held: Values,
        also: list[Output],
        *,
        miss: bool = False,
        previous: dict[Source, PartialRow] | None = None,
    ) -> Values:
        """In a group, `previous` has what the last match put in each source."""
        fresh = previous is not None
        links: list[Link] = []
        filters: list[tuple[Filter, bool]] = []
        self._collect(self._root, not miss, sources, links, filters)
        filtered = [column for test, _ in filters for column in test.columns]
        also = [
            column for column in also if column.source in sources and self._values.plan.is_settable(column)
        ]
        leaders = self._leaders(links, filtered + also)
        values = {leaders[column]: value for column, value in held.items() if column in leaders}
        columns: dict[Source | None, list[Output]] = {source: [] for source in sources}
        for column in leaders:
            columns[column.source].append(column)

        def planned_row(source: Source) -> PartialRow | None:
            known = {c.name: values[leaders[c]] for c in columns[source] if leaders[c] in values}
            return self._planned.find(source.table.name, known) if known and source.table else None

        for test, passes in sorted(self._dice.shuffled(filters), key=lambda item: len(item[0].columns)):
            for column in test.columns if test.columns[1:] else ():
                # What a column is compared with may be in a row that exists already.
                if column.source and column.name in (row := planned_row(column.source) or {}):
                    values.setdefault(leaders[column], row[column.name])
            self._meet(test, passes, [leaders[column] for column in test.columns], values, fresh=fresh)
        # One row stands for a whole sum only in a group of its own.
        fresh = fresh or any(test.is_of_group for test, _ in filters)
        joined = {column.source for link in links if link.is_join for column in (link.left, link.right)}
        pending, repeated, is_new = list(sources), [], False
        while pending:
            # A row that exists already decides the values of those that are joined to it.
            source, row = next(((s, found) for s in pending if (found := planned_row(s))), (pending[0], {}))
            pending.remove(source)
            partial: PartialRow = {}
            for column in columns[source]:
                if (leader := leaders[column]) not in values:
                    row = row or (planned_row(source) if partial else None) or {}
                    values[leader] = row[column.name] if column.name in row else self._draw(column, fresh)
                partial[column.name] = values[leader]
            if previous is not None and previous.get(source) == partial and not row and source in joined:
                repeated.append((source, partial))
            else:
                is_new = is_new or (not row and source in joined)
                self._planned.add(source.table.name if source.table else "", partial)
            if previous is not None:
                previous[source] = partial.copy()
        # Without keys, a row repeated on both sides of a join would multiply the matches.
        for source, partial in [] if is_new else repeated[-1:]:
            self._planned.add(source.table.name if source.table else "", partial)
        return {column: values[leader] for column, leader in leaders.items()}

    def _collect(
        self,
        requirement: Requirement,
        passes: bool,
        sources: list[Source],
        links: list[Link],
        filters: list[tuple[Filter, bool]],
    ) -> None:
        if isinstance(requirement, Filter):
            if all(column.source in sources for column in requirement.columns) and (
                not requirement.optional or self._dice.chance(0.5)
            ):
                filters.append(
                    (requirement, passes and not (requirement.optional and self._dice.chance(0.3)))
                )
        elif isinstance(requirement, Link):
            if passes and requirement.left.source in sources and requirement.right.source in sources:
                links.append(requirement)
        elif requirement.parts:
            # One part decides: the one that fails an AND, or passes an OR.
            new = [part for part in requirement.parts if _is_new(part)] if self._dice.chance(0.6) else []
            odd = self._dice.pick(new or requirement.parts) if passes != requirement.needs_all else None
            for part in requirement.parts:
                self._collect(part, passes if part is odd else requirement.needs_all, sources, links, filters)

    def _leaders(self, links: list[Link], columns: list[Output]) -> dict[Output, Output]:
        """For each column that will get a value, the one that stands for all that are linked to it."""
        pairs = [(link.left, link.right) for link in links]
        for left, right in list(pairs):
            table = left.source.table if left.source else None
            is_twin = table and (left.table_name, left.name) == (right.table_name, right.name)
            # Two readings of one table may meet in the very same row, or in two that look alike.
            if table and is_twin and left.source and right.source and self._dice.chance(0.5):
                keys = [
                    (left.source.find(key.lower()), right.source.find(key.lower()))
                    for key in table.primary_key
                ]
                pairs += [(first, second) for first, second in keys if first and second]
        leaders = {column: column for column in [*(column for pair in pairs for column in pair), *columns]}
        for left, right in pairs:
            old, new = leaders[right], leaders[left]
            for column, leader in leaders.items():
                if leader is old:
                    leaders[column] = new
        return leaders

    def _meet(
        self, test: Filter, passes: bool, leaders: list[Output], values: Values, *, fresh: bool
    ) -> None:
        side = test.passing if passes else test.failing
        for options in (side.near, side.all) if self._dice.chance(0.6) else (side.all,):
            if options and not fresh and not any(leader in values for leader in leaders):
                # Drawing from a few makes ties among the rows that pass.
                if id(options) not in self._few:
                    self._few[id(options)] = [self._dice.pick(options) for _ in range(1 + self._style.width)]
                options = self._few[id(options)]
            for place, leader in enumerate(leaders):
                if leader in values:
                    options = [option for option in options if option[place] == values[leader]]
            if options:
                values.update(zip(leaders, self._dice.pick(options), strict=True))
                return

    def _draw(self, column: Output, fresh: bool) -> Any:
        domain, table = self._values.plan.domain(column), self._values.plan.tables[column.table_name]
        if column.name in table.nullable and not fresh and self._dice.chance(self._style.nulls / 2):
            return None
        drawn = self._drawn[domain]
        if drawn and not fresh and self._dice.chance(self._style.reuse):
            return self._dice.pick(drawn)
        if fresh and self._is_long and domain.is_reshaped and isinstance(domain.form, Dates):
            # The query may gather them by the month.
            drawn.append(domain.form.write((domain.form.read(domain.real[-1]) or 0) - len(drawn) * 31 * DAY))
            return drawn[-1]
        shared = self._values.shared_values.get(column)
        value = (
            self._dice.pick(shared) if shared and not fresh else domain.unused(self._dice, self._used[domain])
        )
        drawn.append(value)
        return value
