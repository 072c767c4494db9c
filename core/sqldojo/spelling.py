"""Finds the name that was meant."""

from bisect import bisect
from collections.abc import Iterable
from difflib import get_close_matches

MAX_NAME_COMPARED = 200
_NEIGHBOURS = 25


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name most like `name` in any letter case, if one is at all like it."""
    name, names = name[:MAX_NAME_COMPARED], list(known)
    if len(names) > 4 * _NEIGHBOURS:
        names = NameIndex(names).near(name)
    by_folded = {other.casefold(): other for other in names}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


class NameIndex:
    """Shortlists among many names, since difflib takes seconds over 100,000.

    A slip leaves the start or the end of a name intact, so the right one sorts nearby, forwards or backwards.
    """

    def __init__(self, names: list[str]) -> None:
        self._orders = [(key, sorted(names, key=key)) for key in (str.casefold, _backwards)]

    def near(self, name: str) -> list[str]:
        found = []
        for key, names in self._orders:
            position = bisect(names, key(name), key=key)
            found += names[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS]
        return list(dict.fromkeys(found))


def _backwards(name: str) -> str:
    return name.casefold()[::-1]
