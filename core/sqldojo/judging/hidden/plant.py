"""Plants sets of rows that pass a reference's joins and filters, or just miss them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.dates import DAY, Dates
from sqldojo.judging.hidden.domain import Domain
from sqldojo.judging.hidden.planned_rows import PartialRow, PlannedRows
from sqldojo.judging.hidden.predicates import Filter, PredicateValues, Requirement
from sqldojo.judging.hidden.slots import Slot, Slots
from sqldojo.judging.hidden.style import Style
from sqldojo.sql.conditions import Link
from sqldojo.sql.scopes import Output, Source
from sqldojo.sql.sizes import Size
from sqldojo.sql.values import Row

Values = dict[Output, Any]

_LONG, _MAX_MONTHS = 5, 300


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
        self._few: dict[int, list[Row]] = {}
        self._drawn: defaultdict[Domain, list[Any]] = defaultdict(list)
        self._used: defaultdict[Domain, set[str]] = defaultdict(set)

    def plant_match(self, *, exact: bool) -> None:
        sources = self._slots.present(self._dice, exact=exact)
        self._plant(sources, miss=not exact and self._dice.chance(self._style.misses))

    def plant_unjoined(self) -> None:
        """Not in a table that only refers to others, since its keys would join it after all."""
        keys = self._values.plan.keys
        parents = {key.parent for own in keys.values() for key in own}
        for source in self._slots.present(self._dice, exact=True):
            name = source.table.name if source.table else ""
            if source.scope.sources[1:] and (name in parents or not keys[name]):
                self._plant((source,))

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
        sources = tuple(dict.fromkeys([*sources, *needed]))
        # Left to chance, the parts of composite keys would repeat, and such rows would be lost.
        keys = [column for source in sources for column in self._planned.key_columns(source)]
        measures = [column for column in size.spread if column not in size.held and not self._is_key(column)]
        plan = self._values.plan
        also = [c for c in size.held + size.spread + keys if c.source in sources and plan.is_settable(c)]
        planted: list[Values] = []
        previous: dict[Source, PartialRow] = {}
        for place in range(count):
            copied = (
                {column: like[place][column] for column in measures if column in like[place]} if like else {}
            )
            miss = size.has_gaps and place > 0 and self._dice.chance(0.5)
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
        sources: tuple[Source, ...],
        held: Values | None = None,
        also: Sequence[Output] = (),
        *,
        miss: bool = False,
        previous: dict[Source, PartialRow] | None = None,
    ) -> Values:
        """In a group, `previous` has what the last match put in each source, and the values are returned."""
        links: list[tuple[Link, bool]] = []
        filters: list[tuple[Filter, bool]] = []
        self._collect(self._values.requirement, not miss, sources, links, filters)
        filtered = [column for test, _ in filters for column in test.columns]
        leaders, slots = self._slots.shape(sources, tuple(links), (*filtered, *also))
        values = {leaders[c]: value for c, value in held.items() if c in leaders} if held else {}
        if len(filters) > 1:
            filters = sorted(self._dice.shuffled(filters), key=lambda item: len(item[0].columns))
        fresh = in_group = previous is not None
        for test, passes in filters:
            for column in test.columns if len(test.columns) > 1 else ():
                # What a column is compared with may be in a row that exists already.
                if column.source and column.name in (row := self._existing(slots[column.source], values)):
                    values.setdefault(leaders[column], row[column.name])
            self._meet(test, passes, list(map(leaders.__getitem__, test.columns)), values, fresh=in_group)
            # One row stands for a whole sum only in a group of its own.
            fresh = fresh or test.is_of_group
        self._add_rows(slots.copy(), values, previous, fresh=fresh)
        return {column: values[leader] for column, leader in leaders.items()} if in_group else {}

    def _existing(self, slot: Slot, values: Values) -> PartialRow:
        """The planned row that has one of the slot's keys already. Empty if there is none."""
        for key, leaders in slot.keys:
            if row := self._planned.by_key.get((slot.table, key, *map(values.get, leaders))):
                return row
        return {}

    def _add_rows(
        self,
        pending: dict[Source, Slot],
        values: Values,
        previous: dict[Source, PartialRow] | None,
        *,
        fresh: bool,
    ) -> None:
        repeated, is_new = None, False
        while pending:
            # A row that exists already decides the values of those that are joined to it.
            for source, slot in pending.items():
                if row := self._existing(slot, values):
                    slot = pending.pop(source)
                    break
            else:
                slot = pending.pop(source := next(iter(pending)))
            partial: PartialRow = {}
            for column, leader in slot.columns:
                if leader not in values:
                    row = row or (self._existing(slot, values) if partial else row)
                    values[leader] = row[column.name] if column.name in row else self._draw(column, fresh)
                partial[column.name] = values[leader]
            if previous is not None and previous.get(source) == partial and not row and slot.is_joined:
                repeated = slot.table, partial
            else:
                is_new = is_new or (not row and slot.is_joined)
                self._planned.add(slot.table, partial)
            if previous is not None:
                previous[source] = partial.copy()
        # Without keys, a row repeated on both sides of a join would multiply the matches.
        if repeated and not is_new:
            self._planned.add(*repeated)

    def _collect(
        self,
        requirement: Requirement,
        passes: bool,
        sources: tuple[Source, ...],
        links: list[tuple[Link, bool]],
        filters: list[tuple[Filter, bool]],
    ) -> None:
        dice = self._dice
        if isinstance(requirement, Filter):
            for column in requirement.columns:
                if column.source not in sources:
                    return
            if not requirement.optional:
                filters.append((requirement, passes))
            elif dice.chance(0.5):
                filters.append((requirement, passes and not dice.chance(0.3)))
        elif isinstance(requirement, Link):
            if passes and requirement.left.source in sources and requirement.right.source in sources:
                # Two readings of one table may meet in the very same row, or in two that look alike.
                links.append((requirement, requirement.is_of_one_column and dice.chance(0.5)))
        elif requirement.parts:
            # One part decides: the one that fails an AND, or passes an OR.
            chosen = requirement.new_parts if dice.chance(0.6) else None
            chosen = chosen or (requirement.firm_parts if self._style.misses == 1 else None)
            odd = dice.pick(chosen or requirement.parts) if passes != requirement.needs_all else None
            for part in requirement.parts:
                self._collect(part, passes if part is odd else requirement.needs_all, sources, links, filters)

    def _meet(
        self, test: Filter, passes: bool, leaders: list[Output], values: Values, *, fresh: bool
    ) -> None:
        side = test.passing if passes else test.failing
        for options in (side.near, side.all) if self._dice.chance(0.6) else (side.all,):
            if options and not fresh and values.keys().isdisjoint(leaders):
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
        table = self._values.plan.tables[column.table_name]
        domain = table.domains[column.name]
        if column.name in table.nullable and not fresh and self._dice.chance(min(0.2, self._style.nulls / 2)):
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
