"""Numbers, also those that are stored as text."""

import math
import re
from typing import Any

from sqldojo.judging.forms.base import Scale, Scene
from sqldojo.sql.conditions import Test

_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")
_MAX_DECIMALS = 4


def as_number(value: object) -> float | None:
    if isinstance(value, str):
        return (float(value) if "." in value else int(value)) if _NUMBER.fullmatch(value) else None
    return value if isinstance(value, int | float) and abs(value) < 2**62 else None


def decimals_of(numbers: list[float]) -> int:
    return next((d for d in range(_MAX_DECIMALS) if all(round(n, d) == n for n in numbers)), _MAX_DECIMALS)


def one_digit_more(number: float) -> float:
    """A larger number that comes first if the two are compared as text."""
    return 1.1 * 10.0 ** len(f"{abs(number):.0f}")


class Numbers(Scale):
    def __init__(self, values: list[Any], decimals: int, low: float, high: float, *, is_serial: bool) -> None:
        """`low` and `high` are admitted. Serial numbers, such as years, follow one another."""
        super().__init__(values)
        self.decimals, self.low, self.high = decimals, low, high
        self.is_serial = is_serial
        self.step = 10.0**-decimals if decimals else 1
        numeric = [value for value in values if as_number(value) is not None]
        self._as_text = any(isinstance(value, str) for value in numeric)
        self._as_float = bool(decimals) or any(isinstance(value, float) for value in numeric)
        padded = [value for value in numeric if isinstance(value, str) and value[0] == "0" != value]
        self._width = min((len(value) for value in padded if "." not in value), default=0)
        limits = [f"at least {low:g}"] * (low > -math.inf) + [f"at most {high:g}"] * (high < math.inf)
        self.description = " and ".join(limits)

    def read(self, value: object) -> float | None:
        return as_number(value)

    def write(self, point: float) -> Any:
        number = round(float(point), self.decimals) if self._as_float else round(point)
        if self._as_text:
            return f"{number:.{self.decimals}f}".zfill(self._width)
        return number if abs(number) < 2**63 else 2**62

    def extremes(self) -> list[float]:
        largest = max(abs(as_number(value) or 0) for value in self.values) + 1
        far = [min(largest * factor, 2.0**50 * self.step) for factor in (2, 100, 10_000)]
        return [min(point, self.high) for point in far] + [max(self.low, -far[-1])]

    def admits(self, value: object) -> bool:
        number = as_number(value)
        return (
            number is not None and self.low <= number <= self.high and round(number, self.decimals) == number
        )

    def near(self, constant: Any, role: str, test: Test) -> list[Any]:
        number = as_number(
            constant.strip("%*") if role == "pattern" and isinstance(constant, str) else constant
        )
        if number is None:
            return [constant] if role == "equal" else []
        steps = round(number / self.step, 6)
        low, high = math.floor(steps), math.ceil(steps)
        # Half a unit tells `>= 1000` from `> 999`.
        farther, half = max(3, abs(low) // 200), 10**self.decimals // 2
        places = [low, high, low - 1, high + 1, low - farther, high + farther, low - half, high + half]
        near = [self.write(place * self.step) for place in places]
        if role != "equal":
            near.append(self.write(one_digit_more(number)))
        if test.is_of_group:
            # Two such rows tell a sum from its greatest part.
            near += [self.write(number / 2), self.write(number * 0.75)]
        if role == "pattern":
            near += [self.write(float(text)) for text in (f"{abs(number):.0f}1", f"1{abs(number):.0f}")]
        return near + [constant] * (role == "equal" and low != high)

    def related(self, center: Any, scene: Scene) -> list[Any]:
        number, kind = as_number(center) or 0, 0 if self.is_serial else scene.dice.below(4)
        if kind == 0:
            places = [number + steps * self.step for steps in (0, 1, 2, -1, 3, -3)]
        elif kind == 1:
            places = [number, 0, one_digit_more(number), 2 * number, number + 1, 3 * number]
        elif kind == 2:
            places = [number, *(number + gap * self.step for gap in (1, 3, 7)), max(self.low, 0)]
        else:
            gap = scene.dice.pick(scene.gaps) if scene.gaps else 10
            places = [gap / 2, gap / 2 + self.step, gap / 4, gap, number, number + gap]
        # Numbers of another magnitude would not read as real, unless they are small to begin with.
        return [self.write(place) for place in places if place == 0 or abs(number) <= 50 * max(abs(place), 1)]
