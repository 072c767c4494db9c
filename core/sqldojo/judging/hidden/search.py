"""Chooses a reference's hidden databases.

A first round is kept whole, for its variety: real mistakes resemble mutants without being them. Further
rounds are built only while some mutant is still alive, and give only the databases that catch one. They
leave aside the mutants for which, as candidates, databases would be made anyway.
"""

from collections import Counter
from collections.abc import Callable

from sqldojo.judging.compare.expected import Expected
from sqldojo.judging.hidden.suite import HiddenDatabase, is_decisive
from sqldojo.judging.hidden.trials import Trials
from sqldojo.sql.mutations.kinds import SHORTCUT, Mutant

SERIES = 0

_FEWEST, _MOST = 10, 44
# The search goes on for this many first rounds after the last database that caught something.
_PATIENCE = 3
_SIMPLE_TOKENS = 40
MAX_WORK = 90_000_000
_MAX_WEAK_ATTEMPTS = 150


def first_round(tokens: int, large_sizes: int) -> int:
    """A longer query has more ways to go wrong that few databases show."""
    return max(min(_FEWEST + max(0, tokens - _SIMPLE_TOKENS) // 3, _MOST), min(6 * large_sizes, _MOST))


def search(
    trials: Trials,
    visible: Expected,
    mutants: list[Mutant],
    size: int,
    is_aimed_at: Callable[[Mutant], bool] = lambda _: False,
) -> tuple[list[HiddenDatabase], float | None]:
    """The databases, those that catch most first, and the share of the mutants that they catch."""
    kept: list[HiddenDatabase] = []
    by_chance: list[HiddenDatabase] = []
    catches: Counter[int] = Counter()
    alive, counted = mutants, sum(mutant.kind != SHORTCUT for mutant in mutants)
    attempts, count = 0, size
    while count > 0 and trials.work < MAX_WORK:
        made = trials.make(SERIES, range(attempts, attempts + count), MAX_WORK)
        attempts += count
        by_chance += [database for database in made if database.expected.by_chance]
        made = [database for database in made if not database.expected.by_chance]
        wanted = {database.number for database in made[: max(0, size - len(kept))]}
        survivors = []
        for mutant in alive:
            catcher = (
                trials.first_to_catch(mutant.sql, made) if made and trials.work < 1.5 * MAX_WORK else None
            )
            if catcher is None:
                survivors.append(mutant)
            elif isinstance(catcher, HiddenDatabase):
                catches[catcher.number] += 1
            elif not kept:
                counted -= mutant.kind != SHORTCUT
        alive = survivors
        for database in made:
            # One that says something is worth more than another empty result.
            is_needed = (
                bool(database.expected.rows) and sum(bool(other.expected.rows) for other in kept) < size // 2
            )
            if (
                database.number in wanted
                or database.number in catches
                or is_needed
                or _decides(database, kept, visible)
            ):
                kept.append(database)
        hunted = [mutant for mutant in alive if not is_aimed_at(mutant)]
        count = _next_round(kept, visible, hunted, attempts, size, max(catches, default=0))
    kept += [database for database in by_chance if _decides(database, kept, visible)][:size]
    kept.sort(key=lambda database: -catches[database.number])
    missed = sum(mutant.kind != SHORTCUT for mutant in alive)
    return kept, 1 - missed / counted if counted else None


def _decides(database: HiddenDatabase, kept: list[HiddenDatabase], visible: Expected) -> bool:
    return any(
        not database.expected.allows(rows) and all(other.expected.allows(rows) for other in kept)
        for rows in ([], visible.rows)
    )


def _next_round(
    kept: list[HiddenDatabase],
    visible: Expected,
    alive: list[Mutant],
    attempts: int,
    size: int,
    last_find: int,
) -> int:
    telling = sum(bool(database.expected.rows) for database in kept)
    if not telling or not is_decisive([database.expected for database in kept], visible):
        most = _MAX_WEAK_ATTEMPTS
    elif any(mutant.kind != SHORTCUT for mutant in alive):
        most = min(size * size // 3, _PATIENCE * size + last_find)
    elif len(kept) < size * 0.7 or telling < size // 3:
        most = 3 * size
    else:
        most = min(size * size // _FEWEST, size + last_find) if alive else 0
    return min(most - attempts, max(size // 2, attempts - size))
