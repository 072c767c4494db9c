"""Texts that are likely to match a CHECK's regular expression."""

import re
import string
from contextlib import suppress

_OTHER_CHOICES = re.compile(r"\|[^)]*|\(\?:")
_ATOM = re.compile(r"(\[[^]]+\]|\\.|[^$()^])(?:\{(\d{1,3})[,\d]*\}|[*+?])?")


def examples_of(pattern: str) -> list[str]:
    """Two, which differ wherever it leaves a choice of characters."""
    atoms = _ATOM.findall(_OTHER_CHOICES.sub("", pattern))
    return ["".join(_matching(atom)[end] * int(count or 1) for atom, count in atoms) for end in (0, -1)]


def _matching(atom: str) -> list[str]:
    with suppress(re.error):
        # Python has no classes such as [[:alpha:]].
        if atom[:2] != "[[" and (found := re.findall(atom, string.ascii_letters + string.digits)):
            return found
    return [atom[-1]]
