"""Takes rows out of a database for as long as two queries still differ on it."""

from collections.abc import Callable

from sqldojo.judging.hidden.workshop import Contents
from sqldojo.sandbox.results import Row

# Rows inserted over all attempts.
_MAX_WORK = 300_000


def shrink(contents: Contents, reduced: Callable[[Contents], Contents | None]) -> Contents:
    """`reduced` gives the rows that remain of a proposal once it is made valid, or None if it is no use."""
    work, chunk = 0, max(map(len, contents.values()), default=1)
    while chunk and work < _MAX_WORK:
        before = size_of(contents)
        for table in list(contents):
            start = 0
            while start < len(contents[table]) and work < _MAX_WORK:
                kept: list[Row] = contents[table][:start] + contents[table][start + chunk :]
                work += size_of(contents)
                smaller = reduced(contents | {table: kept})
                if smaller is None:
                    start += chunk
                else:
                    contents = smaller
        if chunk > 1 or size_of(contents) == before:
            chunk //= 2
    return contents


def size_of(contents: Contents) -> int:
    return sum(map(len, contents.values()))
