"""Unique and foreign keys, whether declared or mined."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

from sqldojo.judging.forms.dates import Dates
from sqldojo.judging.hidden.domain import identity
from sqldojo.judging.hidden.draft import PLANTED, REAL, Draft, Record, key_texts
from sqldojo.judging.invariants.base import MIN_ROWS, Invariant, Term, Violations, no_repair
from sqldojo.judging.profile import names
from sqldojo.judging.profile.columns import GOOD_EVIDENCE, ColumnProfile
from sqldojo.judging.profile.keys import key_name
from sqldojo.judging.profile.tables import TableProfile
from sqldojo.sql.schema import ForeignKey

# Had luck been at work, this many pairs of rows would have clashed. None does once in 20 tries.
_MIN_CLASHES = 3
_MAX_COLUMNS = 10


class Among(NamedTuple):
    """The rows in which a column has this value."""

    column: ColumnProfile
    value: Any


class Unique(Invariant):
    def __init__(
        self, kind: str, columns: Sequence[ColumnProfile], evidence: str, among: Among | None = None
    ) -> None:
        self.key = tuple(column.name for column in columns)
        self.among = among
        subject, meaning = "+".join(self.key), f"No two rows have the same {' and '.join(self.key)}"
        if among:
            subject += f"/{among.column.name}"
            meaning += f" where {among.column.name} is {'NULL' if among.value is None else repr(among.value)}"
        terms = map(Term, [*columns, *([among.column] if among else [])])
        super().__init__(kind, columns[0].table.name, subject, terms, meaning, evidence)
        self.holds_in_real_rows = False

    def violations(self, draft: Draft) -> Violations:
        rows, key = draft.rows[self.table], self.key
        if self.among:
            rows = [row for row in rows if row.cells[self.among.column.name] == self.among.value]
        texts = key_texts(rows, key)
        if len(set(texts)) == len(texts):
            return
        first: dict[str, Record] = {}
        used = {name: {identity(row.cells[name]) for row in rows} for name in key}
        for row, text in zip(rows, texts, strict=True):
            if text and (other := first.setdefault(text, row)) is not row:
                if self._wanted(other) < self._wanted(row):
                    first[text], row = row, other
                yield row, partial(self._mend, draft, row, used)

    def _wanted(self, row: Record) -> int:
        return min(row.wanted.get(name, REAL) for name in self.key)

    def _mend(self, draft: Draft, row: Record, used: dict[str, set[str]]) -> None:
        plan, dice = draft.plans[self.table], draft.dice
        name = min(dice.shuffled(self.key), key=lambda name: row.wanted.get(name, REAL))
        key = next((key for key in plan.foreign_keys if name in key.columns), None)
        if row.wanted.get(name) == PLANTED:
            return
        if key is None:
            draft.set(row, name, plan.domains[name].unused(dice, used[name]))
            return
        target = key.parent_columns[key.columns.index(name)]
        parents = list(draft.index(key).values())
        free = [parent for parent in parents if identity(parent.cells[target]) not in used[name]]
        if free or (parents and len(self.key) > 1):
            draft.point(row, key, dice.pick(free or parents))
            used[name].add(identity(row.cells[name]))
        elif name in plan.nullable:
            draft.set(row, name, None)


class Refers(Invariant):
    """A foreign key. One to its own table also has no cycles."""

    def __init__(self, child: TableProfile, key: ForeignKey) -> None:
        self.key = key
        columns = [child.columns[name] for name in key.columns]
        meaning = f"Each {' and '.join(key.columns)} is in {key.parent}.{'+'.join(key.parent_columns)}"
        kind = "declared" if key in child.table.foreign_keys else "inferred_keys"
        super().__init__(
            kind, child.name, "", map(Term, columns), meaning, f"{len(columns[0].counts):,} values"
        )
        self.name = key_name(child.name, key)
        self.holds_in_real_rows = False

    def violations(self, draft: Draft) -> Violations:
        key, index = self.key, draft.index(self.key)
        rows = draft.rows[self.table]
        for row, text in zip(rows, key_texts(rows, key.columns), strict=True):
            if text and text not in index:
                is_planted = any(row.wanted.get(name) == PLANTED for name in key.columns)
                can_mend = index and not is_planted and key.parent != self.table
                yield (
                    row,
                    partial(draft.point, row, key, draft.dice.pick(list(index.values())))
                    if can_mend
                    else no_repair,
                )
        if key.parent == self.table:
            yield from self._cycles(draft)

    def _cycles(self, draft: Draft) -> Violations:
        name, rooted = self.key.columns[0], set[Record]()
        may_be_null = name in draft.plans[self.table].nullable
        for start in draft.rows[self.table]:
            chain: dict[Record, None] = {}
            row: Record | None = start
            while row is not None and row not in rooted and row not in chain:
                chain[row] = None
                parent = draft.parent(row, self.key)
                # Where the key cannot be NULL, a root refers to itself.
                row = None if parent is row and not may_be_null else parent
            if row in chain and row is not None:
                yield (
                    row,
                    partial(draft.set, row, name, None)
                    if may_be_null
                    else partial(draft.point, row, self.key, row),
                )
            rooted.update(chain)


def mine_unique(table: TableProfile) -> Iterator[Unique]:
    """Nothing that a declared key implies, and no part of one."""
    declared = [set(key) for key in table.table.unique_keys]
    found = list(declared)

    def is_new(columns: Sequence[ColumnProfile]) -> bool:
        own = {column.name for column in columns}
        return not any(key <= own for key in found) and not any(own < key for key in declared)

    for column in table.stored.values():
        if column.is_distinct and is_new([column]):
            found.append({column.name})
            rule = Unique("distinct", [column], f"{column.filled:,} rows")
            rule.is_weak = column.filled < GOOD_EVIDENCE or _clashes_of_dates(column) < _MIN_CLASHES
            yield rule
    if table.size < 3:
        return
    repeating = [column for column in table.stored.values() if 0 < column.collision < 0.9]
    ids = [column for column in repeating if column.is_id][:_MAX_COLUMNS]
    others = [column for column in repeating if not column.is_id and _may_identify(column)]
    parts = (ids + others)[:_MAX_COLUMNS]
    for columns in (*combinations(parts, 2), *combinations(parts[:6], 3)):
        # An id that happens not to repeat in the sample still could.
        spare = all(column.is_id for column in columns) / table.size
        clashes = table.size * (table.size - 1) / 2 * prod(column.collision + spare for column in columns)
        is_link = (
            len(ids) == 2 and columns == tuple(ids) and not any(names.is_time(name) for name in table.stored)
        )
        is_name = all(names.words(column.name)[-1].endswith("name") for column in columns)
        is_evident = clashes >= _MIN_CLASHES * (1 if columns[0].is_id else 3) and table.size >= MIN_ROWS
        own = {column.name for column in columns}
        if any(own < key for key in declared) and _all_differ([column.cells for column in columns]):
            # It is no rule, and nothing that it implies is evidence of one.
            found.append(own)
        elif (
            (is_evident or is_link or is_name) and is_new(columns) and _all_differ([c.cells for c in columns])
        ):
            found.append(own)
            rule = Unique(
                "unique_together",
                columns,
                f"{table.size:,} rows, where luck would give {clashes:.1f} repeats",
            )
            rule.is_weak = not is_evident
            yield rule
    yield from _conditional(table, ids)


def _may_identify(column: ColumnProfile) -> bool:
    first = next(iter(column.counts))
    return not column.is_flag and (
        isinstance(first, str) or (isinstance(first, int) and not names.is_measure(column.name))
    )


def _clashes_of_dates(column: ColumnProfile) -> float:
    """Moments differ by themselves. Other text is taken at its word."""
    if not isinstance(form := column.form, Dates):
        return _MIN_CLASHES
    points = [point for value in column.values if (point := form.read(value)) is not None]
    return column.filled**2 / 2 / ((max(points) - min(points)) / form.step + 1)


def _all_differ(columns: list[Sequence[Any]]) -> bool:
    for count in (100, None):
        rows = [row for row in zip(*(cells[:count] for cells in columns), strict=True) if None not in row]
        if len(set(rows)) < len(rows):
            return False
    return True


def _conditional(table: TableProfile, ids: list[ColumnProfile]) -> Iterator[Unique]:
    """Such as one open rental for each copy."""
    for column in table.stored.values() if table.size >= MIN_ROWS and ids else ():
        states: list[Any] = [None] * column.has_nulls + (column.values if column.has_few_codes else [])
        for state in states:
            places = column.places.get(state, [])
            for owner in ids:
                values = [value for place in places if (value := owner.cells[place]) is not None]
                clashes = len(values) * (len(values) - 1) / 2 * owner.collision
                needed = _MIN_CLASHES * (1 if state is None or column.is_flag else 2)
                pair = {owner.name, column.name}
                is_key = any(pair >= set(key) or pair < set(key) for key in table.table.unique_keys)
                if (
                    owner is not column
                    and clashes >= needed
                    and not is_key
                    and max(Counter(values).values()) == 1
                ):
                    evidence = f"{len(values):,} such rows, where luck would give {clashes:.1f} repeats"
                    yield Unique("unique_together", [owner], evidence, Among(column, state))
