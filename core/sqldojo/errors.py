"""Failures that callers are expected to handle. Every message says what is at fault."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

# Keeps a suggestion quick in a pack of 100,000 tasks.
_MAX_NAMES_COMPARED = 2000


class SqldojoError(Exception):
    """The base of every expected failure."""


class InvalidRequest(SqldojoError):
    """An action or argument is malformed. It used no step."""


class NotFound(InvalidRequest):
    """No pack, task, rules, grader or episode has that name."""

    @classmethod
    def among(cls, noun: str, name: str, known: Iterable[str]) -> "NotFound":
        """Build the error for an unknown name, with the nearest known one."""
        name = name[:200]
        names = list(islice(known, _MAX_NAMES_COMPARED))
        if nearest := get_close_matches(name, names, n=1, cutoff=0.5):
            return cls(f"Unknown {noun} {name!r}. Did you mean {nearest[0]!r}?")
        choices = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        return cls(f"Unknown {noun} {name!r}." + (f" Choose from: {choices}" if names else ""))


class EpisodeOver(SqldojoError):
    """A step came after the episode's end."""


class PackError(SqldojoError):
    """A pack's files are malformed."""


class PluginError(SqldojoError):
    """A plugin's own code failed."""


class GradingError(SqldojoError):
    """The database, the reference or the grader failed, so there is no verdict. Never a reward of 0."""


class SandboxError(GradingError):
    """The worker processes could not answer."""
