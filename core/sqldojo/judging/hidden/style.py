"""How one hidden database is drawn. The first few styles are chosen to differ as much as they can."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from sqldojo.judging.dice import Dice


class Style(Struct):
    matches: int
    """Sets of rows that pass the query's joins and filters, or just miss them."""
    rows: int
    """The most that a table gets besides those."""
    width: int
    """How many values a varied column draws from. Few make ties and duplicates."""
    change: float
    """How many of the columns that are read are varied. The others keep their real rows' values."""
    nulls: float
    reuse: float
    """How often a match shares a row with an earlier one."""
    twins: float = 0
    """How often a row starts as the same real row as the one before."""
    misses: float = 0.5
    """How many of the matches fail one condition. Unless all do, the first mostly passes."""
    mirrored: bool = False
    """If the query groups, it has nothing but groups that tie."""
    unjoined: bool = False
    """Joined tables each have a row that passes their filters, and that finds no match."""
    depth: int = 0
    """Of one chain in each hierarchy."""
    untied: Collection[tuple[str, str]] = ()
    """Columns, with their tables, whose values should all differ."""


_STYLES = (
    Style(matches=6, rows=4, width=3, change=0.9, nulls=0.15, reuse=0.5),
    Style(matches=4, rows=3, width=2, change=1, nulls=0, reuse=0.3, twins=0.5),
    Style(matches=7, rows=5, width=8, change=0.5, nulls=0.1, reuse=0.4),
    Style(matches=0, rows=1, width=2, change=0.5, nulls=0.2, reuse=0.3, unjoined=True),
    Style(matches=8, rows=2, width=4, change=1, nulls=0, reuse=0.7, twins=0.2, misses=0.25),
    Style(matches=3, rows=3, width=1, change=0.6, nulls=0.3, reuse=0.1, twins=0.6),
    Style(matches=1, rows=2, width=5, change=0.8, nulls=0.4, reuse=0.3, mirrored=True),
    Style(matches=6, rows=6, width=2, change=0.8, nulls=0.1, reuse=0.3, twins=0.3, misses=0.9),
    Style(matches=2, rows=7, width=20, change=0.2, nulls=0, reuse=0.1),
    Style(matches=5, rows=1, width=3, change=1, nulls=0.3, reuse=0.6, twins=0.3),
    Style(matches=9, rows=4, width=5, change=0.8, nulls=0.05, reuse=0.6, misses=0.8),
    Style(matches=4, rows=0, width=3, change=0.8, nulls=0, reuse=0.3, misses=1),
    Style(matches=1, rows=0, width=2, change=1, nulls=0.9, reuse=0.3, misses=0),
)


def style_of(number: int, dice: Dice) -> Style:
    """After the first round, they also come in larger sizes."""
    style = _STYLES[number % len(_STYLES)]
    scale = dice.pick((1, 2, 2, 3)) if number >= len(_STYLES) else 1
    return replace(style, matches=style.matches * scale, rows=style.rows * min(scale, 2))
