"""One column's values and habits."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from sqldojo.judging.forms.base import Form, Scale
from sqldojo.judging.forms.dates import Dates, layout_of
from sqldojo.judging.forms.documents import Documents, parse_document
from sqldojo.judging.forms.intervals import Intervals
from sqldojo.judging.forms.numbers import Numbers, as_number, decimals_of
from sqldojo.judging.forms.ranges import Ranges, bounds_of
from sqldojo.judging.forms.text import Text
from sqldojo.judging.profile import names
from sqldojo.judging.profile.declared import checked_range, invented_values, listed_values
from sqldojo.sql.schema import Column, Table

MAX_CODES = 8
GOOD_EVIDENCE = 30
"""Rows. A habit of fewer gives way to what the reference says."""

_MAX_VALUES = 60
_MAX_LIST_ITEMS = 12
_SCALE = re.compile(r"\(\s*\d+\s*,\s*(\d+)\s*\)")


class ColumnProfile:
    def __init__(self, table: Table, column: Column, cells: Sequence[Any], now: datetime) -> None:
        self.table, self.column, self.name, self.cells, self._now = table, column, column.name, cells, now
        self.counts = Counter(cells)
        self.has_nulls = bool(self.counts.pop(None, 0))
        self.filled = self.counts.total()
        self.is_declared_key = column.name in table.primary_key or any(
            column.name in key.columns for key in table.foreign_keys
        )
        self.is_id = self.is_declared_key or names.is_id(column.name)

    @cached_property
    def values(self) -> list[Any]:
        """A sorted selection with the extremes and the commonest, and no NULL. Guesses, if it has none."""
        values = in_order(list(self.counts)) or invented_values(self.table, self.column)
        if len(values) <= _MAX_VALUES:
            return values
        return in_order(spread(values, _MAX_VALUES) + [value for value, _ in self.counts.most_common(5)])

    @cached_property
    def form(self) -> Form:
        return self.form_of(is_strict=True)

    def form_of(self, *, is_strict: bool) -> Form:
        """If not `is_strict`, it keeps only the type of the values."""
        values, column = self.values, self.column
        if column.kind == "interval":
            return Intervals(values)
        if column.kind == "range" and (bounds := bounds_of(values)):
            scale = self._inner_form(self.name, bounds, is_strict)
            return Ranges(values, scale) if isinstance(scale, Scale) else Form(values)
        if column.kind == "boolean" or isinstance(values[-1], bytes):
            return Form(values)
        if 2 * sum(parse_document(value) is not None for value in values[:8]) > len(values[:8]):
            return Documents(values, lambda key, leaves: self._inner_form(key, leaves, is_strict))
        is_strict = is_strict and bool(self.filled)
        layout = layout_of(
            values, is_named_as_time=names.is_time(self.name) or column.kind in ("date", "timestamp")
        )
        if layout is not None:
            # A few round times do not show that a type with seconds holds none.
            has_seconds = column.kind == "timestamp" and self.filled < GOOD_EVIDENCE
            return Dates(values, layout, self._now if is_strict else None, has_seconds=has_seconds)
        numbers = [number for value in values if (number := as_number(value)) is not None]
        if 2 * len(numbers) > len(values):
            return self._numbers(numbers, is_strict)
        return Text(values, max_length=column.max_length, is_strict=is_strict)

    def _inner_form(self, key: str, leaves: list[Any], is_strict: bool) -> Form:
        column = Column(key, "", not_null=False, generated=False)
        return ColumnProfile(Table("", "table", "", (column,)), column, leaves, self._now).form_of(
            is_strict=is_strict
        )

    def _numbers(self, numbers: list[float], is_strict: bool) -> Numbers:
        column, decimals = self.column, decimals_of(numbers)
        scale = int(found[1]) if (found := _SCALE.search(column.type)) else None
        is_fractional = bool(scale) or (column.kind == "real" and scale is None)
        if not decimals and is_fractional and self.filled < GOOD_EVIDENCE and not self._counts_things:
            decimals = min(scale or 1, 2)
        decimals = decimals if column.scale is None else min(decimals, column.scale)
        step = 10**-decimals
        low, high = checked_range(self.table, column, step)
        least, most = min(numbers), max(numbers)
        if is_strict:
            # A CHECK that allows zero is its author's word that there may be one.
            low = low if low > -math.inf else step if least > 0 else 0 if least == 0 else low
            usual = names.usual_range(self.name) or ((0, 1) if decimals and len(numbers) > 2 else None)
            if usual and usual[0] <= least and most <= usual[1]:
                high = min(high, usual[1])
            high = min(high, -step) if most < 0 and self.filled >= GOOD_EVIDENCE else high
        is_serial = self.is_id or ("year" in self.name.lower() and 1000 < least <= most < 2200)
        return Numbers(self.values, decimals, min(low, least), max(high, most), is_serial=is_serial)

    @property
    def _counts_things(self) -> bool:
        return self.is_id or not {"year", "age", "count", "number", "num"}.isdisjoint(names.words(self.name))

    @property
    def subject(self) -> str:
        """What an id is the id of."""
        parents = [key.parent for key in self.table.foreign_keys if self.name in key.columns]
        words = [word for word in names.words(self.name) if word not in ("id", "code", "key")]
        words = list(names.words(parents[0])) if parents else words or list(names.words(self.table.name))
        return names.stem(words[-1].removesuffix("id"))

    @cached_property
    def is_distinct(self) -> bool:
        """Text or id-like, and no value repeats."""
        if self.filled != len(self.counts) or not self.filled:
            return False
        return self.is_id or (
            isinstance(self.values[-1], str) and not isinstance(self.form, Documents | Intervals | Ranges)
        )

    @cached_property
    def declared_codes(self) -> list[Any]:
        return listed_values(self.table, self.column) or [False, True] * (self.column.kind == "boolean")

    @cached_property
    def is_flag(self) -> bool:
        if len(self.counts) > 2 or not self.filled or not set(map(str, self.counts)) <= {"0", "1"}:
            return False
        if "BOOL" in self.column.type.upper():
            return True
        # A column that is always 1 may as well be a quantity, or a number within its parent.
        return (
            names.is_flag(self.name)
            if len(self.counts) == 1
            else not (self.is_id or names.is_measure(self.name))
        )

    @cached_property
    def has_few_codes(self) -> bool:
        """A flag, a few repeated codes, or lists of such."""
        distinct = len(self.counts)
        if self.is_flag or not 1 < distinct < self.filled:
            return self.is_flag
        if distinct <= MAX_CODES and isinstance(self.values[0], int):
            is_numbered = self.name in self.table.primary_key[1:]
            if (
                is_numbered
                or names.is_measure(self.name)
                or not all(isinstance(value, int) for value in self.values)
            ):
                return False
            if all(abs(value) <= 10 for value in self.values):
                return self.filled >= 2 * distinct
            # Larger numbers are sizes or terms only if each comes up again and again.
            is_year = 1900 < self.values[0] < 2200
            return (
                not (self.is_id or is_year)
                and min(self.counts.values()) >= 5
                and self.filled >= GOOD_EVIDENCE
            )
        if not isinstance(self.values[0], str) or isinstance(self.form, Dates | Documents | Intervals):
            return False
        if distinct <= MAX_CODES or 4 * distinct > self.filled:
            return distinct <= MAX_CODES
        items = {item.strip() for value in self.counts for item in re.split("[,;|]", str(value))}
        return len(items) < distinct and len(items) <= _MAX_LIST_ITEMS

    @cached_property
    def collision(self) -> float:
        """The chance that two different rows have the same value."""
        return sum(count * (count - 1) for count in self.counts.values()) / max(
            1, self.filled * (self.filled - 1)
        )

    @cached_property
    def places(self) -> dict[object, list[int]]:
        """The sampled rows that have each value."""
        places: dict[object, list[int]] = {}
        for place, cell in enumerate(self.cells):
            places.setdefault(cell, []).append(place)
        return places


def in_order(values: list[Any]) -> list[Any]:
    return sorted(set(values), key=lambda value: (isinstance(value, bytes), isinstance(value, str), value))


def spread(items: list[Any], count: int) -> list[Any]:
    if len(items) <= count:
        return items
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]
