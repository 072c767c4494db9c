"""How near a wrong result came, for partial credit."""

from collections import Counter
from collections.abc import Sequence
from math import fsum

from sqldojo.engines.base import Names
from sqldojo.judging.compare.expected import Expected, project
from sqldojo.judging.compare.rows import with_close_numbers_merged
from sqldojo.sql.values import Row

_WRONG_ORDER_FACTOR = 0.8
_BARE_COUNT_SHARE = 0.2
_ROWS_TO_PAIR_BY = 200
_MAX_COLUMNS_TO_PAIR = 50


class Nearness:
    """Gathers a candidate's results on the hidden databases. The visible count never shows in it."""

    def __init__(self, pairs: list[tuple[int, int]], width: int, visible_rows: list[Row]) -> None:
        self._pairs, self._width, self._visible_rows = pairs, width, visible_rows
        self._counts: list[float] = []
        self._values: list[float] = []
        self._is_constant = True
        self._distinct = set(visible_rows[:_ROWS_TO_PAIR_BY])

    def add(self, expected: Expected, rows: list[Row] | None) -> None:
        """`rows` is None where the candidate failed."""
        self._is_constant = self._is_constant and rows == self._visible_rows
        if rows and len(self._distinct) < 2:
            self._distinct.update(rows[:_ROWS_TO_PAIR_BY])
        # Nothing against nothing says little.
        if (rows != [] or expected.rows) and not expected.unknowable:
            self._counts.append(0 if rows is None else _count_nearness(expected, len(rows)))
            self._values.append(self._values_on(expected, rows))

    def count_and_values(self, visible: Expected) -> tuple[float, float]:
        if not self._counts:
            return 0, 0 if visible.unknowable else self._values_on(visible, self._visible_rows)
        # Rows that are typed in, or one row over and over, answer nothing.
        if self._is_constant or len(self._distinct) < 2:
            return 0, 0
        values = fsum(self._values) / len(self._values)
        if not visible.unknowable:
            values = min(values, (values + self._values_on(visible, self._visible_rows)) / 2)
        # The right number of rows is worth little without any of the right values.
        return fsum(self._counts) / len(self._counts) * min(1, _BARE_COUNT_SHARE + 4 * values), values

    def _values_on(self, expected: Expected, rows: list[Row] | None) -> float:
        return (
            _values_nearness(expected, rows, self._pairs, self._width)
            if self._pairs and rows is not None
            else 0.0
        )


def names_nearness(
    expected: Names, given: Sequence[str], order: Sequence[int] | None, *, allow_more: bool
) -> float:
    """The share of columns with the right name: each in its place if `order` is known, else anywhere.

    A column that the reference does not name may be called anything.
    """
    if order is not None:
        right = sum(
            name is None or name.lower() == given[order[i]].lower() for i, name in enumerate(expected)
        )
    else:
        found = (Counter(name.lower() for name in expected if name) & Counter(map(str.lower, given))).total()
        right = found + min(expected.count(None), len(given) - found)
    return right / max(len(expected), len(given) * (not allow_more))


def _count_nearness(expected: Expected, count: int) -> float:
    if expected.allows_count(count):
        return 1.0
    return min(count, len(expected.rows)) / max(count, len(expected.rows))


def guess_pairs(expected: list[Row], rows: list[Row], wanted: Names, given: Names) -> list[tuple[int, int]]:
    """Pairs of reference and candidate columns: by shared values first, then by name and place."""
    left, right = _value_sets(expected, len(wanted)), _value_sets(rows, len(given))
    ranked = sorted(
        (-len(ours & theirs), wanted[i] is None or wanted[i] != given[j], abs(i - j), i, j)
        for i, ours in enumerate(left)
        for j, theirs in enumerate(right)
    )
    pairs: dict[int, int] = {}
    for *_, i, j in ranked:
        if i not in pairs and j not in pairs.values():
            pairs[i] = j
    return sorted(pairs.items())


def _value_sets(rows: list[Row], width: int) -> list[set[object]]:
    return [
        {row[index] for row in rows[:_ROWS_TO_PAIR_BY]} for index in range(min(width, _MAX_COLUMNS_TO_PAIR))
    ]


def _values_nearness(expected: Expected, rows: list[Row], pairs: list[tuple[int, int]], width: int) -> float:
    """Half for whole rows in common and half for values in common, less for wrong order or columns."""
    share_of_columns = len(pairs) / width
    if not rows or not expected.rows:
        return share_of_columns * (len(rows) == len(expected.rows))
    wanted, given = zip(*pairs, strict=True)
    if not wanted == given == tuple(range(len(rows[0]))) or len(wanted) != len(expected.rows[0]):
        expected, rows = expected.project(wanted), project(rows, given)
    if expected.allows(rows):
        return share_of_columns
    if len(rows) == len(expected.rows) == len(pairs) == 1:
        return 0
    if len(expected.ties) > 1 and expected.allows_in_any_order(rows):
        return share_of_columns * _WRONG_ORDER_FACTOR
    ours, theirs = with_close_numbers_merged(expected.rows, rows)
    whole = by_column = _overlap(ours, theirs)
    if len(pairs) > 1:
        by_column = sum(map(_overlap, zip(*ours, strict=True), zip(*theirs, strict=True))) / len(pairs)
    return share_of_columns * _WRONG_ORDER_FACTOR * (whole + by_column) / 2


def _overlap(first: Sequence[object], second: Sequence[object]) -> float:
    if len(distinct := set(first)) == len(first) or distinct.isdisjoint(second):
        common = len(distinct.intersection(second))
    else:
        common = (Counter(first) & Counter(second)).total()
    return common / max(len(first), len(second))
