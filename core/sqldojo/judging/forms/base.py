"""What every form can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from sqldojo.judging.dice import Dice
from sqldojo.sql.conditions import Test


class Scene(NamedTuple):
    """What the columns of one hidden database have in common, so that their values meet."""

    dice: Dice
    day: date
    """Dates gather around it, or around the same day of another year."""
    spacing: int
    """Picks the way in which they are spread."""
    gaps: Sequence[int]
    """The query's own numbers, which may be the distances that it cares about."""


class Form:
    """Values that can only be copied, such as blobs. The other forms know how to make more."""

    description = ""
    """What was mined beyond the type, for `check`."""

    def __init__(self, values: list[Any]) -> None:
        self.values = values

    def admits(self, value: object) -> bool:
        return True

    def near(self, constant: Any, role: str, test: Test) -> list[Any]:
        """Values that meet a constant of the test, or just miss it. Some may not be admitted."""
        return []

    def assorted(self, test: Test) -> list[Any]:
        """Further values to try on a test whose constants do not tell what passes it."""
        return []

    def taken_apart(self, sql: str) -> list[Any]:
        """Values that show a mistake in how this query takes one apart. Some may not be admitted."""
        return []

    def related(self, center: Any, scene: Scene) -> list[Any]:
        """Values that a wrong query is apt to confuse with one another. Some may not be admitted."""
        return [center]

    def other(self, model: Any, number: int) -> Any:
        """The `number`th value after this one."""
        return model[:-2] + (number % 65536).to_bytes(2) if isinstance(model, bytes) else model


class Scale(Form, ABC):
    """Values that lie on a line, in steps as fine as the column's own."""

    step: float

    @abstractmethod
    def read(self, value: object) -> float | None:
        """Its place on the line; None if it has none."""

    @abstractmethod
    def write(self, point: float) -> Any:
        """The value at the step that holds this place."""

    @abstractmethod
    def extremes(self) -> list[float]:
        """Places far outside the real ones, between which a condition may turn."""

    def other(self, model: Any, number: int) -> Any:
        return self.write((self.read(model) or 0) + number * self.step)
