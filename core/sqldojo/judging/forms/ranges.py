"""Ranges of numbers or dates, such as `[2024-01-01,2024-02-01)`. Their bounds are varied as a column is."""

import re
from itertools import combinations
from typing import Any

from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.base import Form, Scale, Scene
from sqldojo.sql.conditions import Test

_RANGE = re.compile(r'([\[(])"?([^",]*)"?, ?"?([^",]*)"?([\])])')
_MAX_CONSTANTS = 4
_MAX_MADE = 60


def bounds_of(values: list[Any]) -> list[str]:
    """Those that the ranges among the values have."""
    found = filter(None, (_RANGE.fullmatch(str(value)) for value in values))
    return [bound for match in found for bound in (match[2], match[3]) if bound]


class Ranges(Form):
    def __init__(self, values: list[Any], scale: Scale) -> None:
        """`scale` is the form of their bounds."""
        super().__init__(values)
        self._scale = scale
        self._models = [match for value in values if (match := _RANGE.fullmatch(str(value)))]
        self._points = self._read(bounds_of(values))
        spans = [
            high - low
            for match in self._models
            for low, high in combinations(self._read([*match.group(2, 3)]), 2)
        ]
        self._length = max(sorted(spans)[len(spans) // 2] if spans else 0, 2 * scale.step)

    def admits(self, value: object) -> bool:
        """No empty one."""
        bounds = bounds_of([value])
        return 0 < len(bounds) == len(set(bounds)) and all(map(self._scale.admits, bounds))

    def assorted(self, test: Test) -> list[Any]:
        """Ranges that start or end at the test's constants, beside them or well away from them."""
        points = self._read([bound for each in test.literals for bound in bounds_of([each]) or [each]])
        shifts = (0, self._scale.step, -self._scale.step, self._length, -self._length)
        around = [point + shift for point in points[:_MAX_CONSTANTS] for shift in shifts]
        return self._between(around or self._in_a_row(self._points[0]), Dice(len(test.sql)))

    def related(self, center: Any, scene: Scene) -> list[Any]:
        """They touch, overlap and hold one another."""
        start, *_ = self._read(bounds_of([center])) or self._points
        return self._between(self._in_a_row(start), scene.dice)

    def other(self, model: Any, number: int) -> Any:
        start = self._points[0] - (number + 1) * self._length
        return self._like(self._models[0], start, start + self._length)

    def _read(self, bounds: list[str]) -> list[float]:
        return [point for bound in bounds if (point := self._scale.read(bound)) is not None]

    def _in_a_row(self, start: float) -> list[float]:
        return [start + halves * self._length / 2 for halves in range(5)]

    def _between(self, points: list[float], dice: Dice) -> list[str]:
        pairs = dice.shuffled(list(combinations(sorted(set(points)), 2)))[:_MAX_MADE]
        return [self._like(dice.pick(self._models), low, high) for low, high in pairs]

    def _like(self, model: re.Match[str], low: float, high: float) -> str:
        """With the brackets and the open ends of a real one."""
        first, last = (
            bound and self._scale.write(point) for bound, point in ((model[2], low), (model[3], high))
        )
        return f"{model[1]}{first},{last}{model[4]}"
