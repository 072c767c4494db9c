"""Every result that a reference allows on one database."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import starmap
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from sqldojo.judging.compare.cells import OpenCell
from sqldojo.judging.compare.rows import drawn_from
from sqldojo.sql.values import Row


class Tie(Struct, frozen=True, array_like=True, gc=False):
    """Rows that may come in any order. Where LIMIT or OFFSET cuts them, `sizes` are the counts allowed."""

    rows: list[Row]
    sizes: tuple[int, ...]


class Expected(Struct, frozen=True, array_like=True, gc=False):
    rows: list[Row]
    """What the reference itself gave."""
    ties: list[Tie]
    """In order. An unordered result is one tie. Only the first and the last can be cut."""
    by_chance: bool = False
    """Something other than the order of ties and the outermost LIMIT was left to chance."""
    unknowable: bool = False
    """Chance has effects that `ties` cannot express, so a different result proves nothing."""
    needs_rows: bool = False
    """Though it is unknowable, it is not empty."""
    any_order: bool = False

    @classmethod
    def in_any_order(cls, rows: list[Row]) -> "Expected":
        return cls(rows, [Tie(rows, (len(rows),))] if rows else [])

    @property
    def is_cut(self) -> bool:
        """Whether the LIMIT had a real choice of rows."""
        return any(min(tie.sizes) < len(tie.rows) and len(set(tie.rows)) > 1 for tie in self._ends())

    def allows(self, rows: Sequence[Row]) -> bool:
        if rows == self.rows:
            return True
        if self.unknowable:
            return bool(rows) or not self.needs_rows
        if self.any_order:
            return self.allows_in_any_order(rows)
        if len(self.ties) == 1:
            return len(rows) in self.ties[0].sizes and drawn_from(rows, self.ties[0].rows)
        for sizes in self._partitions(len(rows)):
            start = 0
            for tie, size in zip(self.ties, sizes, strict=True):
                if size and not drawn_from(rows[start : start + size], tie.rows):
                    break
                start += size
            else:
                return True
        return False

    def allows_count(self, count: int) -> bool:
        return count == len(self.rows) or self.unknowable or bool(self._partitions(count))

    def unordered(self) -> "Expected":
        return replace(self, any_order=True)

    def opened(self, open_cell: Callable[[int, object], object]) -> "Expected":
        """With each cell replaced by what `open_cell` gives for its column and its value."""
        ties = [
            Tie([tuple(starmap(open_cell, enumerate(row))) for row in tie.rows], tie.sizes)
            for tie in self.ties
        ]
        return replace(self, ties=ties)

    def allows_in_any_order(self, rows: Sequence[Row]) -> bool:
        if not self.allows_count(len(rows)) or (rows and not drawn_from(rows, self.pool())):
            return False
        # Rows of a tie that LIMIT cuts may not stand in for those before it.
        certain = [row for tie in self.ties if min(tie.sizes) == len(tie.rows) for row in tie.rows]
        certain = (
            [row for row in certain if OpenCell not in map(type, row)] if len(rows) < len(self.pool()) else []
        )
        return not certain or drawn_from(certain, rows)

    def pool(self) -> list[Row]:
        return [row for tie in self.ties for row in tie.rows]

    def project(self, columns: Sequence[int]) -> "Expected":
        ties = [Tie(project(tie.rows, columns), tie.sizes) for tie in self.ties]
        return replace(self, rows=project(self.rows, columns), ties=ties)

    def without_duplicates(self) -> "Expected":
        """Each row where it first appears."""
        ties, seen = [], set[Row]()
        for tie in self.ties:
            fresh = [row for row in dict.fromkeys(tie.rows) if row not in seen]
            sizes = {len(fresh)} if len(tie.rows) in tie.sizes else set()
            if (taken := min(tie.sizes)) < len(tie.rows):
                sizes.update(range(_fewest_distinct(tie.rows, taken, seen), min(taken, len(fresh)) + 1))
            else:
                seen.update(fresh)
            if fresh:
                ties.append(Tie(fresh, tuple(sorted(sizes))))
        return replace(self, rows=list(dict.fromkeys(self.rows)), ties=ties)

    def _ends(self) -> list[Tie]:
        return self.ties[:1] + self.ties[1:][-1:]

    def _partitions(self, count: int) -> list[list[int]]:
        """The ways to share `count` rows among the ties."""
        if len(self.ties) < 2:
            return [[count]] if self.ties and count in self.ties[0].sizes else []
        middle = [tie.sizes[0] for tie in self.ties[1:-1]]
        rest = count - sum(middle)
        return [
            [first, *middle, rest - first]
            for first in self.ties[0].sizes
            if rest - first in self.ties[-1].sizes
        ]


def project(rows: Sequence[Row], columns: Sequence[int]) -> list[Row]:
    if len(columns) == 1:
        return [(row[columns[0]],) for row in rows]
    return list(map(itemgetter(*columns), rows))


def _fewest_distinct(rows: list[Row], taken: int, seen: set[Row]) -> int:
    counts = Counter(row for row in rows if row not in seen)
    taken -= len(rows) - counts.total()
    distinct = 0
    for _, count in counts.most_common():
        if taken <= 0:
            break
        taken, distinct = taken - count, distinct + 1
    return distinct
