"""Lengths of time. A place on their scale is a number of seconds, with 30 days to a month."""

import re
from datetime import timedelta
from typing import Any

from sqldojo.judging.forms.base import Scale, Scene
from sqldojo.judging.forms.dates import DAY
from sqldojo.sql.conditions import Test

_UNITS = {"year": 360 * DAY, "mon": 30 * DAY, "day": DAY, "hour": 3600, "min": 60, "sec": 1}
_PART = re.compile(rf"([-+]?\d+) *({'|'.join(_UNITS)})|([-+]?)(\d+):(\d\d)(?::(\d\d))?", re.IGNORECASE)


class Intervals(Scale):
    def __init__(self, values: list[Any]) -> None:
        super().__init__(values)
        points = [self.read(value) or 0 for value in values]
        self.step = next(step for step in (DAY, 3600, 60, 1) if not any(point % step for point in points))
        self._longest = max(map(abs, points))
        self._lowest = self.step if min(points) > 0 else 0 if min(points) == 0 else -100 * self._longest

    def read(self, value: object) -> float | None:
        parts = [
            int(count) * _UNITS[unit.lower()]
            if unit
            else (-1 if sign == "-" else 1) * (int(hours) * 3600 + int(minutes) * 60 + int(seconds or 0))
            for count, unit, sign, hours, minutes, seconds in _PART.findall(str(value))
        ]
        return sum(parts) if parts else None

    def write(self, point: float) -> Any:
        days, rest = divmod(int(point // self.step * self.step), DAY)
        return f"{days} days {timedelta(seconds=rest)}"

    def extremes(self) -> list[float]:
        return [self._lowest, 100 * self._longest + DAY]

    def admits(self, value: object) -> bool:
        point = self.read(value)
        return point is not None and point >= self._lowest

    def near(self, constant: Any, role: str, test: Test) -> list[Any]:
        point = self.read(constant)
        return [] if point is None else [self.write(point + steps * self.step) for steps in (0, 1, -1)]

    def taken_apart(self, sql: str) -> list[Any]:
        """With an hour or a day more, which a single field loses."""
        return [self.write(self._longest + more) for more in (3600, DAY)]

    def related(self, center: Any, scene: Scene) -> list[Any]:
        """Some differ only by whole days, which `extract(hour FROM ...)` loses."""
        point = self.read(center) or 0
        return [center, *map(self.write, (point + self.step, point + DAY, 2 * point, point + 40 * DAY))]
