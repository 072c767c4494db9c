"""What all of a column's real values have in common, and so every value made up for it must have too."""

import json
import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

_DAY, _MONTH, _MINUTE = timedelta(1), timedelta(31), timedelta(minutes=1)
# Dates and times that do not start with an ISO day, each with the step to its next value.
_LAYOUTS = {
    **dict.fromkeys(("%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y"), _DAY),
    **dict.fromkeys(("%Y-%m", "%Y/%m", "%Y%m"), _MONTH),
    **dict.fromkeys(("%H:%M", "%H:%M:%S"), _MINUTE),
}
_RANGES_BY_NAME = {
    "month": (1, 12),
    "quarter": (1, 4),
    "day": (1, 31),
    "hour": (0, 23),
    "percent": (0, 100),
    "percentage": (0, 100),
    "pct": (0, 100),
}
_LAST_WORD = re.compile(r"[A-Z]?[a-z]+$|[A-Z]+$")


class Shape:
    def __init__(self, name: str, values: list[Any]) -> None:
        texts = [value for value in values if isinstance(value, str)]
        texts = texts if len(texts) == len(values) else []
        self._layout = next((x for x in _LAYOUTS if values and all(_read(v, x) for v in values)), None)
        self._is_json = bool(texts) and all(map(_is_json, texts))
        marks = [Counter(re.findall(r"[^\w\s]", text)) for text in texts]
        self._marks = (
            {m: n for m, n in marks[0].items() if all(other[m] == n for other in marks)} if marks else {}
        )
        masks = set(map(_mask, texts))
        self._mask = masks.pop() if len(masks) == 1 and len(texts) > 1 and "0" in min(masks) else None
        word = _LAST_WORD.search(name)
        self._range = _RANGES_BY_NAME.get(word[0].lower() if word else "")
        if not all(map(self._is_in_range, values)):
            self._range = None

    def admits(self, value: object) -> bool:
        if self._layout:
            return _read(value, self._layout) is not None
        if not isinstance(value, str):
            return self._is_in_range(value)
        if self._is_json:
            return _is_json(value)
        has_marks = all(value.count(mark) == count for mark, count in self._marks.items())
        return has_marks and self._mask in (None, _mask(value))

    def moved(self, value: object, steps: int, like: object) -> object | None:
        """The date or time that many steps later, of the type of `like`. None if the column holds none."""
        if self._layout is None or (moment := _read(value, self._layout)) is None:
            return None
        step = _LAYOUTS[self._layout]
        with suppress(OverflowError, ValueError):
            year, month = divmod(moment.year * 12 + moment.month - 1 + steps, 12)
            later = datetime(year, month + 1, 1) if step is _MONTH else moment + steps * step
            return type(like)(later.strftime(self._layout))  # type: ignore[call-arg]
        return None

    def _is_in_range(self, value: object) -> bool:
        return self._range is None or (
            isinstance(value, int | float) and self._range[0] <= value <= self._range[1]
        )


def _read(value: object, layout: str) -> datetime | None:
    text = str(value)
    if 5 <= len(text) <= 10 and text[0].isdigit():
        with suppress(ValueError):
            moment = datetime.strptime(text, layout)
            return moment if 1900 <= moment.year < 2200 and moment.strftime(layout) == text else None
    return None


def _is_json(text: str) -> bool:
    with suppress(ValueError, RecursionError):
        return text[:1] in ("{", "[") and json.loads(text) is not None
    return False


def _mask(text: str) -> str:
    return re.sub(r"[^\W\d_]", "a", re.sub(r"\d", "0", text))
