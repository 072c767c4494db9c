"""Where the rows of a planted match go, and which of their columns must agree."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from sqldojo.judging.dice import Dice
from sqldojo.judging.hidden.draft import TablePlan
from sqldojo.sql.conditions import Link
from sqldojo.sql.demands import is_negated
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, Source
from sqldojo.sql.uniqueness import is_outer


class Slot(NamedTuple):
    """One row of a match."""

    table: str
    columns: list[tuple[Output, Output]]
    """Those that get a value, each with its leader."""
    keys: list[tuple[tuple[str, ...], list[Output]]]
    """The unique keys among them, each with its columns' leaders."""
    is_joined: bool


class Shape(NamedTuple):
    leaders: dict[Output, Output]
    """For each column that gets a value, the one that stands for all that are linked to it."""
    slots: dict[Source, Slot]


class Slots:
    """The FROM items that read base tables, and how often a planted match leaves each out."""

    def __init__(self, resolved: ResolvedQuery, tables: Mapping[str, TablePlan]) -> None:
        self._tables = tables
        self._scopes = [
            (_absence(scope), [(s, is_outer(s)) for s in scope.sources if s.table and s.table.name in tables])
            for scope in resolved.scopes
        ]
        # A query's many matches have few shapes.
        self.shape = cache(self._shape)

    def present(self, dice: Dice, *, exact: bool) -> tuple[Source, ...]:
        """An `exact` match has all that the reference needs to return a row, and nothing that stops it."""
        return tuple(
            [
                source
                for absence, sources in self._scopes
                if (absence < 0.5 if exact else not dice.chance(absence))
                for source, may_miss in sources
                if exact or not (may_miss and dice.chance(0.3))
            ]
        )

    def _shape(
        self, sources: tuple[Source, ...], links: tuple[tuple[Link, bool], ...], columns: tuple[Output, ...]
    ) -> Shape:
        """Each link comes with whether its two sides are the very same row."""
        pairs = [(link.left, link.right) for link, _ in links]
        for link, is_one_row in links:
            left, right = link.left.source, link.right.source
            for key in left.table.primary_key if is_one_row and left and left.table else ():
                first, second = left and left.find(key.lower()), right and right.find(key.lower())
                pairs += [(first, second)] if first and second else []
        leaders = {column: column for column in [*(column for pair in pairs for column in pair), *columns]}
        for first, second in pairs:
            old, new = leaders[second], leaders[first]
            leaders = {column: new if leader is old else leader for column, leader in leaders.items()}
        joined = {column.source for link, _ in links if link.is_join for column in (link.left, link.right)}
        return Shape(leaders, {source: self._slot(source, leaders, source in joined) for source in sources})

    def _slot(self, source: Source, leaders: dict[Output, Output], is_joined: bool) -> Slot:
        table = source.table.name if source.table else ""
        columns = [(column, leader) for column, leader in leaders.items() if column.source is source]
        by_name = {column.name: leader for column, leader in columns}
        keys = [key for key in self._tables[table].unique_keys if by_name.keys() >= set(key)]
        return Slot(table, columns, [(key, [by_name[name] for name in key]) for key in keys], is_joined)


def _absence(scope: Scope) -> float:
    return 0.5 if is_negated(scope) else 0.0 if scope.select.parent is None else 0.2
