"""Pairs a candidate's columns with the reference's, by one permutation for all databases."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from sqldojo.engines.base import Checked, Names
from sqldojo.judging.compare.cells import to_single_precision
from sqldojo.judging.compare.derive import Reference
from sqldojo.judging.compare.expected import Expected, project
from sqldojo.sql.values import Row

# Partial pairings tried before the search gives up. Columns that look alike alone are what use them.
MAX_TRIES = 2000

Outcome = tuple[Expected, list[Row]]


class Pairing:
    """`order[i]` is the candidate's column for the reference's column i. The candidate may have more."""

    def __init__(self, reference: Reference, candidate: Checked) -> None:
        self._reference = reference
        self._candidate = candidate
        self._width = len(reference.statement.names)
        self._identity = tuple(range(len(candidate.names)))
        self._seen: list[Outcome] = []
        pinned, self.order = _by_names(reference.statement.names, candidate.names)
        self._pinned = pinned.copy()

    @property
    def is_in_order(self) -> bool:
        return self.order == self._identity

    def accepts(self, expected: Expected, rows: list[Row]) -> bool:
        """Whether one pairing fits this database and all that were accepted before."""
        if rows == expected.rows and self.is_in_order:
            self._seen.append((expected, rows))
            return True
        graded = self._reference.as_graded
        if self._candidate.is_single_precision or self._reference.statement.is_single_precision:
            expected = expected.opened(to_single_precision)
        if not expected.allows(graded(rows if self.is_in_order else project(rows, self.order))):
            if len(self._identity) < 2 or expected.unknowable:
                return False
            self._unpin_namesakes()
            order = next(self._search([(expected, graded(rows)), *self._seen]), None)
            if order is None:
                return False
            self.order = order
        self._seen.append((expected, graded(rows)))
        return True

    def _unpin_namesakes(self) -> None:
        """`a.name` and `b.name` are columns that their tables call alike, not labels that a query gave."""
        texts = self._reference.statement.sql, self._candidate.sql
        for column in list(self._pinned):
            bare = (
                rf"""(?<![.\w"`\[])["`\[]?{re.escape(str(self._reference.statement.names[column]))}(?!\w)"""
            )
            if not any(re.search(bare, sql, re.IGNORECASE) or "*" in sql.replace("(*)", "") for sql in texts):
                del self._pinned[column]

    def _search(self, outcomes: list[Outcome]) -> Iterator[tuple[int, ...]]:
        # Columns with the same values everywhere are interchangeable, so only one of them is tried.
        contents = [tuple(row[column] for _, rows in outcomes for row in rows) for column in self._identity]
        options = []
        for column in range(self._width):
            free = [self._pinned[column]] if column in self._pinned else self._unpinned(column)
            alone = [(expected.project([column]), rows) for expected, rows in outcomes]
            options.append([other for other in free if self._fits(alone, [other])])
            if not options[-1]:
                return
        stack: list[tuple[int, ...]] = [()]
        for _ in range(MAX_TRIES + self._width):
            if not stack:
                return
            chosen = stack.pop()
            done = len(chosen)
            if done > 1 and (len(options[done - 1]) > 1 or done == self._width):
                so_far = [(expected.project(range(done)), rows) for expected, rows in outcomes]
                if not self._fits(so_far, chosen):
                    continue
            if done == self._width:
                yield chosen
                continue
            unlike = {contents[other]: other for other in reversed(options[done]) if other not in chosen}
            stack += [(*chosen, other) for other in unlike.values()]

    def _unpinned(self, column: int) -> list[int]:
        free = [other for other in self._identity if other not in self._pinned.values()]
        return sorted(free, key=lambda other: other != self.order[column])

    def _fits(self, outcomes: list[Outcome], columns: Sequence[int]) -> bool:
        if self._reference.leniency.ignore_duplicates and len(self._identity) > self._width:
            outcomes = [(expected.without_duplicates(), rows) for expected, rows in outcomes]
            return all(
                expected.allows(self._reference.as_graded(project(rows, columns)))
                for expected, rows in outcomes
            )
        return all(expected.allows(project(rows, columns)) for expected, rows in outcomes)


@lru_cache(256)
def _by_names(reference: Names, candidate: Names) -> tuple[dict[int, int], tuple[int, ...]]:
    """The columns that their names pair, and the first order to try."""
    wanted, given = _positions(reference), _positions(candidate)
    pinned = {wanted[name]: given[name] for name in wanted if name in given}
    others = (index for index in range(len(candidate)) if index not in pinned.values())
    return pinned, tuple(
        [pinned[index] if index in pinned else next(others) for index in range(len(reference))]
    )


def _positions(names: Names) -> dict[str, int]:
    """Of the names that the query uses once."""
    folded = [name and name.lower() for name in names]
    return {name: index for index, name in enumerate(folded) if name and folded.count(name) == 1}
