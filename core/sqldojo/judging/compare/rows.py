"""Whether some rows can all be found in a pool of rows."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from itertools import chain
from math import inf

from sqldojo.judging.compare.cells import OpenCell, merge_close_numbers, same_value
from sqldojo.sql.values import Row

# Matching is quadratic. Past this many look-alike rows, each loose column is checked by itself.
_MAX_MATCHED = 300
_INEXACT = frozenset({float, OpenCell})


def drawn_from(rows: Sequence[Row], pool: Sequence[Row]) -> bool:
    """Whether each row has a partner of its own in the pool."""
    if len(rows) == len(pool) == 1:
        return rows[0] == pool[0] or all(map(_admits, pool[0], rows[0]))
    if _contained(rows, pool):
        return True
    if _INEXACT.isdisjoint(map(type, chain(*rows, *pool))):
        return False
    kinds = [set(map(type, column)) for column in zip(*rows, *pool, strict=True)]
    if any(float in column for column in kinds):
        rows, pool = with_close_numbers_merged(rows, pool)
        if _contained(rows, pool):
            return True
    loose = [index for index, column in enumerate(kinds) if OpenCell in column]
    return bool(loose) and _contained_loosely(rows, pool, loose)


def with_close_numbers_merged(first: Sequence[Row], second: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    if float not in map(type, chain(*first, *second)):
        return list(first), list(second)
    columns = []
    for column in zip(*first, *second, strict=True):
        stand_ins = merge_close_numbers(column)
        columns.append(tuple(map(stand_ins.get, column, column)) if stand_ins else column)
    merged = list(zip(*columns, strict=True))
    return merged[: len(first)], merged[len(first) :]


def _contained(rows: Sequence[Row], pool: Sequence[Row]) -> bool:
    distinct = set(rows)
    if not distinct.issubset(pool):
        return False
    if len(distinct) == len(rows):
        return True
    available = Counter(pool)
    return all(count <= available[row] for row, count in Counter(rows).items())


def _admits(expected: object, value: object) -> bool:
    return expected.admits(value) if isinstance(expected, OpenCell) else same_value(expected, value)


def _contained_loosely(rows: Sequence[Row], pool: Sequence[Row], loose: list[int]) -> bool:
    firm = [index for index in range(len(pool[0])) if index not in loose]
    buckets: defaultdict[Row, tuple[list[Row], list[Row]]] = defaultdict(lambda: ([], []))
    for side, members in enumerate((rows, pool)):
        for row in members:
            buckets[tuple(row[index] for index in firm)][side].append(tuple(row[index] for index in loose))
    return all(
        len(given) <= len(wanted)
        and (
            _in_step(given, wanted) or (_match if len(wanted) <= _MAX_MATCHED else _plausible)(given, wanted)
        )
        for given, wanted in buckets.values()
    )


def _place(cell: object) -> float:
    value = cell.one_of[0] if isinstance(cell, OpenCell) and cell.one_of else cell
    return value if isinstance(value, int | float) else -inf


def _in_step(rows: Sequence[Row], pool: Sequence[Row]) -> bool:
    """Whether they pair up once both are sorted, as numbers within a tolerance mostly do."""
    given, wanted = (sorted(side, key=lambda row: list(map(_place, row))) for side in (rows, pool))
    return all(all(map(_admits, *pair)) for pair in zip(wanted, given, strict=False))


def _match(rows: list[Row], pool: list[Row]) -> bool:
    """Bipartite matching by augmenting paths."""
    partners = [
        [index for index, wanted in enumerate(pool) if all(map(_admits, wanted, row))] for row in rows
    ]
    taken_by: dict[int, int] = {}
    holding: dict[int, int] = {}
    for start in range(len(rows)):
        reached_from: dict[int, int] = {}
        queue, free = deque([start]), None
        while queue and free is None:
            row = queue.popleft()
            for partner in partners[row]:
                if partner not in reached_from:
                    reached_from[partner] = row
                    if partner not in taken_by:
                        free = partner
                        break
                    queue.append(taken_by[partner])
        if free is None:
            return False
        while free is not None:
            row = reached_from[free]
            released = holding.get(row)
            taken_by[free], holding[row] = row, free
            free = released
    return True


def _plausible(rows: list[Row], pool: list[Row]) -> bool:
    for given, wanted in zip(zip(*rows, strict=True), zip(*pool, strict=True), strict=False):
        cells = [cell if isinstance(cell, OpenCell) else OpenCell((cell,)) for cell in wanted]
        if any(cell.within for cell in cells):
            if len(given) == len(wanted) and not _in_step(list(zip(given)), list(zip(wanted))):
                return False
        elif all(cell.one_of is not None and not cell.joined_by for cell in cells):
            options = {option for cell in cells for option in cell.one_of or ()}
            stand_ins = merge_close_numbers([*options, *given])
            if not set(map(stand_ins.get, given, given)) <= set(map(stand_ins.get, options, options)):
                return False
    return True
