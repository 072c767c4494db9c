"""The values that a column may take in a hidden database."""

from collections.abc import Iterable
from typing import Any

from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.base import Form, Scene

_FEATURED_SHARE = 0.35
_MAX_FEATURED = 300
_TRIES = 4


def identity(value: object) -> str:
    """Equal for values that some affinity or collation would take for the same."""
    return str(value).lower()


def identities(values: Iterable[object]) -> list[str]:
    return list(map(str.lower, map(str, values)))


class Domain:
    """The column's `real` values, and the `featured` ones: a query's constants and their neighbours."""

    def __init__(self, real: list[Any], form: Form, *, is_closed: bool) -> None:
        self.real = real
        self.form = form
        self.is_closed = is_closed
        """A few codes, to which nothing is added but what the reference names."""
        self.featured: list[Any] = []
        self.is_reshaped = False
        """A query looks inside its values, so their shape must vary too."""

    def admits(self, value: object) -> bool:
        if self.is_closed:
            return value in self.real or value in self.featured
        return self.form.admits(value) or value in self.featured

    def feature(self, values: list[Any]) -> None:
        self.featured += values[: _MAX_FEATURED - len(self.featured)]

    def pick(self, dice: Dice) -> Any:
        options = self.featured if self.featured and dice.roll() < _FEATURED_SHARE else self.real
        return options[int(dice.roll() * len(options))]

    def palette(self, scene: Scene, width: int, *, related: bool) -> list[Any]:
        """The few values that the column draws from in one database."""
        dice = scene.dice
        if related and not self.is_closed:
            values = list(filter(self.form.admits, self.form.related(self.pick(dice), scene)))
            if len(values) > 1:
                return values[: 2 * width]
        return [self.pick(dice) for _ in range(width)]

    def unused(self, dice: Dice, used: set[str]) -> Any:
        """A value whose `identity` is not in `used`, which then gains it. A closed domain may repeat one."""
        for _ in range(_TRIES if len(used) < len(self.real) else 1):
            value = self.pick(dice)
            if (seen := identity(value)) not in used:
                used.add(seen)
                return value
        known = self.real + self.featured
        if (self.is_closed or len(used) < len(known)) and (
            left := [v for v in known if identity(v) not in used]
        ):
            value = dice.pick(left)
        elif not self.is_closed:
            model = value if isinstance(value, str) else self.real[-1]
            start = 1 + dice.below(2 * len(used))
            for number in range(start, start + len(used) + 1):
                if identity(other := self.form.other(model, number)) not in used:
                    value = other
                    break
        used.add(identity(value))
        return value
