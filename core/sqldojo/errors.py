"""Failures that callers are expected to handle. Every message says what is at fault."""

from collections.abc import Iterable

from sqldojo.spelling import MAX_NAME_COMPARED, nearest

_MAX_CHOICES_SHOWN = 8


class SqldojoError(Exception):
    """The base of every expected failure."""


class InvalidRequest(SqldojoError):
    """An action or argument is malformed. It used no step."""


class NotFound(InvalidRequest):
    """No pack, task, rules, grader or episode has that name."""

    @classmethod
    def among(cls, noun: str, name: str, known: Iterable[str]) -> "NotFound":
        """Build the error for an unknown name, with the nearest known one."""
        names = list(known)
        message = f"Unknown {noun} {name[:MAX_NAME_COMPARED]!r}."
        if (meant := nearest(name, names)) is not None:
            return cls(f"{message} Did you mean {meant!r}?")
        choices = ", ".join(names[:_MAX_CHOICES_SHOWN]) + (", ..." if names[_MAX_CHOICES_SHOWN:] else ".")
        return cls(f"{message} Choose from: {choices}" if names else message)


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
