"""The values that a column may take in a hidden database."""

from typing import Any

from sqldojo.judging.analysis.conditions import Role
from sqldojo.judging.data.profile import ISO_DATE, ColumnProfile
from sqldojo.judging.hidden.dice import Dice
from sqldojo.judging.hidden.neighbours import (
    as_number,
    days_apart,
    near_date,
    near_number,
    near_pattern,
    variant,
)

_FEATURED_SHARE = 0.35
_MAX_FEATURED = 200
_TRIES = 4


class Domain:
    """The column's `real` values, and the `featured` ones: the reference's constants and neighbours."""

    def __init__(self, profile: ColumnProfile, *, is_closed: bool) -> None:
        self.real = profile.values
        self.featured: list[Any] = []
        self.is_closed = is_closed
        """A few codes, which get no neighbours."""
        self.is_date = profile.is_date
        self._is_invented = profile.is_invented
        self._is_numeric = 2 * sum(as_number(value) is not None for value in self.real) > len(self.real)

    def add(self, constant: object, role: Role, *, is_met: bool) -> None:
        """Take in a constant of the reference. `is_met` says that some real value passes its condition."""
        if constant is not None and len(self.featured) < _MAX_FEATURED:
            self.featured += self._around(constant, role, is_met)

    def add_span(self, days: float, anchors: "Domain") -> None:
        """For a condition on the days between two dates, one of which is from `anchors`."""
        self.featured += days_apart(days, anchors.real, self.real)

    def add_offset(self, constant: float, other: "Domain") -> None:
        """For a condition on the difference, ratio or percentage of this column and the other."""
        numbers = [number for value in other.real if (number := as_number(value))]
        if numbers and self._is_numeric and not self.is_closed:
            anchor = numbers[len(numbers) // 2]
            for target in (anchor + constant, anchor * constant, anchor * constant / 100):
                self.featured += near_number(target, self.real)[:4] if as_number(target) is not None else []
            other.featured.append(next(value for value in other.real if as_number(value) == anchor))

    def pick(self, dice: Dice) -> Any:
        if self.featured and (not self.real or dice.chance(_FEATURED_SHARE)):
            return dice.pick(self.featured)
        return dice.pick(self.real) if self.real else None

    def unused(self, dice: Dice, used: set[str]) -> Any:
        """A value whose text is not in `used`, which then gains it. A closed domain may repeat one."""
        for _ in range(_TRIES):
            value = self.pick(dice)
            if str(value) not in used:
                break
        else:
            known = self.real + self.featured
            if left := [other for other in known if str(other) not in used]:
                value = dice.pick(left)
            elif known and not self.is_closed:
                start = max(1, len(used) - len(known))
                model = known[len(self.real) - 1] if self._is_numeric else value
                fresh = (variant(model, number) for number in range(start, start + len(used) + 1))
                value = next((other for other in fresh if str(other) not in used), value)
        used.add(str(value))
        return value

    def _around(self, constant: object, role: Role, is_met: bool) -> list[Any]:
        if self.is_date:
            fits = self._is_invented or (role == "equal" and ISO_DATE.fullmatch(str(constant)))
            as_written = fits and not is_met and role in ("equal", "bound")
            return near_date(constant, self.real) + ([constant] if as_written else [])
        is_text = not self.real or any(isinstance(value, str) for value in self.real)
        if role == "pattern":
            wanted = is_text and not (is_met and (self.is_closed or self._is_numeric))
            return near_pattern(str(constant), self.real)[: 1 if self.is_closed else None] if wanted else []
        number = as_number(constant)
        if number is not None and (self._is_numeric or not self.real):
            return self._around_number(number, constant, role, is_met)
        if not is_text or (role == "indirect" and (is_met or not isinstance(constant, str))):
            return [constant] if constant in self.real else []
        if role == "indirect" and not self.is_closed and self.real:
            # The function may take the start or the end of the text.
            model, part = str(self.real[-1]), str(constant)
            return [part, part + model[len(part) :], model[: -len(part)] + part]
        if (
            self.is_closed
            or not isinstance(constant, str)
            or len({len(str(value)) for value in self.real}) < 2
        ):
            return [constant]
        return [constant] * 3 + [f"{constant}{str(self.real[0])[-1:].lower()}"]

    def _around_number(self, number: float, constant: object, role: Role, is_met: bool) -> list[Any]:
        near = near_number(number, self.real)
        exact = [value for value in near if as_number(value) == number]
        if role == "equal":
            exact = exact or [constant]
        if self.is_closed:
            is_flag = len(self.real) <= 2 and {str(value) for value in self.real} <= {"0", "1"}
            if role == "equal":
                return exact
            if is_flag or role == "indirect":
                return []
            if is_met:
                return exact
            # No code is in the range asked for, so these few values were a measure after all.
            self.is_closed = False
        below_zero = [-1] if number == 0 and role == "bound" and not is_met else []
        return exact + near + below_zero
