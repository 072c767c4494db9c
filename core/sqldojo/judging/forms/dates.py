"""Dates and times, in any fixed layout or as Unix time. A place on their scale is a number of seconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from sqldojo.judging.forms.base import Scale, Scene
from sqldojo.judging.forms.numbers import as_number
from sqldojo.sql.conditions import Test

DAY = 86_400
EPOCH = datetime(1970, 1, 1)

_DAYS = (
    "Y-m-d",
    "Y/m/d",
    "Ymd",
    "m/d/Y",
    "d/m/Y",
    "d.m.Y",
    "d-m-Y",
    "m-d-Y",
    "Y.m.d",
    "Y-m",
    "Y/m",
    "Ym",
    "",
)
_FIELDS = {"Y": r"(?P<Y>[12]\d\d\d)", "m": r"(?P<m>\d\d)", "d": r"(?P<d>\d\d)"}
_TEMPLATES = {"Y": "{0.year:04}", "m": "{0.month:02}", "d": "{0.day:02}"}
_CLOCK = r"(?P<H>\d\d):(?P<M>\d\d)(?::(?P<S>\d\d))?(?P<rest>[-+.Z :\dUTC]*)"
_PERIOD = re.compile(
    r"[%*]?([12]\d{3})(?:[-/]?(\d\d)(?:[-/]?(\d\d))?)?[-/]?(?:[ T](\d\d)(?::(\d\d))?(?::(\d\d))?)?.*"
)
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_WEEKS = re.compile(r"(?i:week|isoyear)|IW|%[UVW]")
_FIRST, _LAST = -70 * 365 * DAY, 200 * 365 * DAY
_HOURS = (0, DAY - 1, 3600, 12 * 3600, 12 * 3600 + 1, 23 * 3600 + 1800, 9 * 3600 + 900)


def seconds(moment: date) -> int:
    whole = (moment.toordinal() - 719_163) * DAY
    return (
        whole + moment.hour * 3600 + moment.minute * 60 + moment.second
        if isinstance(moment, datetime)
        else whole
    )


def moment_at(point: float) -> datetime:
    return EPOCH + timedelta(seconds=min(max(point, -60_000_000_000), 250_000_000_000))


def months_after(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    last = date(year + (month == 11), (month + 1) % 12 + 1, 1) - timedelta(1)
    return last.replace(day=min(day.day, last.day))


@cache
def _pattern(layout: str) -> Callable[[str], re.Match[str] | None]:
    day = "".join(_FIELDS.get(letter, re.escape(letter)) for letter in layout)
    return re.compile(f"{day}(?:(?P<gap>[ T]){_CLOCK})?" if layout else _CLOCK).fullmatch


def _read(value: object, layout: str) -> int | None:
    if match := _pattern(layout)(str(value)):
        get = match.groupdict().get
        with suppress(ValueError):
            day = date(int(get("Y") or 1970), int(get("m") or 1), int(get("d") or 1))
            return seconds(day) + int(get("H") or 0) * 3600 + int(get("M") or 0) * 60 + int(get("S") or 0)
    return None


def layout_of(values: list[Any], *, is_named_as_time: bool) -> str | None:
    """The layout that most of the values have. `unix` and `unix_ms` are numbers."""
    middle = values[len(values) // 2]
    if isinstance(middle, int | float):
        for layout, unit in (("unix", 1), ("unix_ms", 1000)):
            if all(isinstance(value, int | float) and 6e8 < value / unit < 3e9 for value in values):
                return layout if is_named_as_time else None
    if not (isinstance(middle, int | str) and 5 <= len(str(middle)) <= 35 and str(middle)[:2].isdigit()):
        return None
    some, best = values[:: len(values) // 24 + 1], (0, "")
    for layout in _DAYS:
        if _pattern(layout)(str(middle)):
            points = [_read(value, layout) for value in some]
            count = len(some) - points.count(None)
            # Digits alone may be an amount or a code.
            if str(middle).isdigit():
                is_recent = all(point is not None and _FIRST < point < _LAST for point in points)
                count *= is_recent and (is_named_as_time or len(some) >= 3)
            best = max(best, (count, layout), key=lambda option: option[0])
    return best[1] if 2 * best[0] > len(some) else None


class Dates(Scale):
    def __init__(
        self, values: list[Any], layout: str, now: datetime | None, *, has_seconds: bool = False
    ) -> None:
        """With `now`, dates that are all in the past stay there."""
        super().__init__(values)
        self.layout = layout
        self.has_day = bool(layout)
        self._unit = {"unix": 1, "unix_ms": 1000}.get(layout)
        self._points: dict[object, float | None] = {}
        models = [value for value in values if self.read(value) is not None]
        points = [self.read(value) or 0 for value in models]
        self._range = min(points), max(points)
        self._as_integer = isinstance(models[0], int)
        clocks = {point % DAY for point in points}
        has_seconds = has_seconds or any(clock % 60 for clock in clocks)
        self.step = DAY if len(clocks) == 1 and layout else 1 if has_seconds else 60
        self._clock = min(clocks) if self.step == DAY else 0
        self._template = (
            "" if self._unit else self._template_like(str(max(models, key=lambda v: len(str(v)))))
        )
        self.latest = seconds(now) if now and layout and max(points) <= seconds(now) else _LAST
        self.description = "never after now" if self.latest < _LAST else ""

    def _template_like(self, model: str) -> str:
        match = _pattern(self.layout)(model)
        day = "".join(_TEMPLATES.get(letter, letter) for letter in self.layout)
        if not (match and match["H"]):
            return day
        rest = re.sub(r"^\.\d+", lambda fraction: "." + "0" * (len(fraction[0]) - 1), match["rest"])
        clock = "{0.hour:02}:{0.minute:02}" + ":{0.second:02}" * bool(match["S"]) + rest
        return day + match["gap"] + clock if day else clock

    def read(self, value: object) -> float | None:
        if self._unit:
            return value / self._unit if isinstance(value, int | float) else None
        if value not in self._points:
            if len(self._points) > 20_000:
                self._points.clear()
            self._points[value] = _read(value, self.layout)
        return self._points[value]

    def write(self, point: float) -> Any:
        point = int(point // self.step * self.step + self._clock)
        if self._unit:
            return point * self._unit
        text = self._template.format(moment_at(point))
        return int(text) if self._as_integer else text

    def extremes(self) -> list[float]:
        return [0 if self._unit else _FIRST, self.latest] if self.layout else [0, DAY - 1]

    def admits(self, value: object) -> bool:
        point = self.read(value)
        return point is not None and point <= self.latest

    def other(self, model: Any, number: int) -> Any:
        """Earlier ones, which stay in the past."""
        step = 31 * DAY if self.layout and not self._unit and "d" not in self.layout else max(self.step, 60)
        return self.write((self.read(model) or self._range[0]) - number * step)

    def near(self, constant: Any, role: str, test: Test) -> list[Any]:
        """Around a moment, a day, a month or a year, and the same in the years beside it."""
        period = self._period(constant)
        if period is None:
            return [constant] if role == "equal" and self._range[0] == self._range[1] else []
        start, end = period
        step, middle = self.step, (start + end) // 2
        points = [
            start,
            start - step,
            end - step,
            end,
            middle,
            start + step,
            end + 40 * DAY,
            start - 40 * DAY,
        ]
        if step < DAY:
            points += [start - DAY // 2, end - DAY, end - DAY // 2, end + DAY // 2, end + DAY]
        if self.layout:
            day = moment_at(middle).date()
            points += [seconds(months_after(day, months)) + middle % DAY for months in (-12, 12)]
        as_written = [constant] if role == "equal" and _read(constant, self.layout or "") is not None else []
        near = list(map(self.write, points))
        return near + [
            value for value in as_written if len(str(value)) == len(str(near[0])) and value not in near
        ]

    def _period(self, constant: object) -> tuple[float, float] | None:
        text, point = str(constant), self.read(constant)
        if point is not None and (self._unit or not self.layout or ":" in text):
            return point, point + self.step
        if point is not None and "d" in self.layout:
            return point, point + DAY
        parts = _PERIOD.fullmatch(text)
        year = parts[1] if parts else found[0] if (found := _YEAR.search(text)) else None
        if year is None or not self.layout:
            return None
        month, day, hour, minute, second = (
            int(part or 0) for part in (parts.groups()[1:] if parts else [0] * 5)
        )
        with suppress(ValueError):
            first = datetime(int(year), month or 1, day or 1, hour, minute, second)
            start = seconds(first)
            if day:
                return start, start + (self.step if parts and parts[4] else DAY)
            return start, seconds(months_after(first.date(), 1 if month else 12))
        return None

    def assorted(self, test: Test) -> list[Any]:
        """Every month and weekday, and the hours and days that the test names."""
        last = moment_at(self._range[1]).date()
        numbers = [as_number(str(constant).strip("%-/: ")) for _, constant in test.constants]
        small = [int(number) for number in numbers if number is not None and 0 <= number <= 31][:4]
        points: list[float] = []
        for months in range(14):
            day = months_after(last, -months).replace(day=1 + 5 * months % 28)
            points.append(seconds(day) + _HOURS[months % len(_HOURS)])
        for number in small:
            for year in (last.year - 1, last.year - 2):
                month = date(year, (number - 1) % 12 + 1, 1)
                points += [seconds(month) + days * DAY for days in (-1, 0)]
                points += [seconds(months_after(month, 1)) + days * DAY for days in (-1, 0)]
            points += [seconds(date(last.year - 1, 1, 1)) + (number + days) * DAY for days in (-2, -1, 0)]
            points += [seconds(last) - DAY + number * 3600 + shift for shift in (-60, 0, 1800, 3600)]
        if "zone" in test.sql.lower():
            # Some hour is the zone's first, in winter and in summer.
            starts = [seconds(date(last.year - 1, month, 15)) for month in (1, 7)]
            points += [start + hour * 3600 + 1800 for start in starts for hour in range(24)]
        return list(map(self.write, points))

    def taken_apart(self, sql: str) -> list[Any]:
        """For a query about weeks, days whose week belongs to another year."""
        if not (self.has_day and _WEEKS.search(sql)):
            return []
        last = max(moment_at(self._range[1]).year, 3)
        days = [date(year, 1, 1) + timedelta(shift) for year in (last, last - 1) for shift in (0, -1)]
        return [self.write(seconds(day)) for day in days if day.isocalendar().year != day.year]

    def related(self, center: Any, scene: Scene) -> list[Any]:
        dice, day = scene.dice, scene.day
        own = moment_at(self.read(center) or self._range[0])
        if abs(own.year - day.year) > 8:
            # Such as a date of birth, which then falls on the same days as the events.
            day = months_after(day, 12 * (own.year - day.year))
        gap = dice.pick(scene.gaps) if scene.gaps else 7
        kind, start = scene.spacing % (5 if self.step == DAY else 7), seconds(day)
        if kind == 0:
            points = [start + days * DAY for days in (0, 1, -1, 2, -2, 4, -4, 5)]
        elif kind == 1:
            months, days = (0, -12, 0, -12, -24, 12, -12, -48), (0, 0, 1, 1, 0, 0, -1, 0)
            points = [seconds(months_after(day, m)) + d * DAY for m, d in zip(months, days, strict=True)]
        elif kind == 2:
            months = (0, 1, -1, -3, -12, 2, -13, -11)
            points = [seconds(months_after(day, count)) - dice.below(3) * 9 * DAY for count in months]
        elif kind == 3:
            gap = gap if gap < 4000 else 7
            points = [start + days * DAY for days in (0, gap, -gap - 1, 1, -gap, 2 * gap, gap - 1, -365)]
        elif kind == 4:
            points = [start - dice.below(500) * DAY for _ in range(8)]
        else:
            unit = 1 if gap > 300 else 3600 if gap <= 48 and dice.chance(0.5) else 60
            span, start = gap * unit, start + dice.pick((DAY - gap * unit // 2, 10 * 3600))
            shifts = (
                0,
                span,
                2 * span + self.step,
                -span + self.step,
                self.step,
                -span * 5 // 2,
                4 * span,
                DAY,
            )
            return [self.write(start + shift) for shift in shifts]
        if self.step < DAY:
            points = [point + dice.pick(_HOURS) for point in points for _ in range(2)]
        return list(map(self.write, points))
