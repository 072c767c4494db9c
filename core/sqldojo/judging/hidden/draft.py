"""A hidden database while it is being made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sqldojo.engines.base import Contents
from sqldojo.judging.dice import Dice
from sqldojo.judging.hidden.domain import Domain
from sqldojo.judging.profile.tables import Cells, TableProfile
from sqldojo.sql.schema import ForeignKey

REAL, VARIED, PLANTED, DERIVED = range(4)
"""How much a cell's value is wanted. Where two cells break an invariant, the less wanted one gives way."""


@dataclass
class TablePlan:
    profile: TableProfile
    foreign_keys: list[ForeignKey]
    domains: Mapping[str, Domain]
    nullable: set[str]
    read: list[str]
    """The columns that a query reads. Only these are varied."""
    unique_keys: list[tuple[str, ...]] = field(default_factory=list)

    @cached_property
    def referring(self) -> set[str]:
        return {column for key in self.foreign_keys for column in key.columns}

    @cached_property
    def distinct(self) -> list[str]:
        return [key[0] for key in self.unique_keys if len(key) == 1]


class Record:
    """A row, and the real one that it started as."""

    __slots__ = ("cells", "real", "table", "wanted")

    def __init__(self, table: str, real: Cells) -> None:
        self.table = table
        self.real = real
        self.cells = real.copy()
        self.wanted: dict[str, int] = {}

    def copy(self) -> "Record":
        twin = Record(self.table, self.real)
        twin.cells, twin.wanted = self.cells.copy(), self.wanted.copy()
        return twin


class Draft:
    def __init__(self, plans: Mapping[str, TablePlan], dice: Dice) -> None:
        self.plans = plans
        self.dice = dice
        self.rows: dict[str, list[Record]] = {table: [] for table in plans}
        self.changed: set[tuple[str, str]] = set()
        """The columns, with their tables, in which some cell is no longer its real row's."""
        self._indexes: dict[ForeignKey, dict[str, Record]] = {}

    @property
    def size(self) -> int:
        return sum(map(len, self.rows.values()))

    def copy(self) -> "Draft":
        twin = Draft(self.plans, self.dice)
        twin.rows = {table: [row.copy() for row in rows] for table, rows in self.rows.items()}
        twin.changed = self.changed.copy()
        return twin

    def domain(self, row: Record, column: str) -> Domain:
        return self.plans[row.table].domains[column]

    def set(self, row: Record, column: str, value: Any, wanted: int = REAL) -> None:
        row.cells[column] = value
        if wanted > row.wanted.get(column, REAL):
            row.wanted[column] = wanted
        self.changed.add((row.table, column))
        for key in list(self._indexes):
            if key.parent == row.table and column in key.parent_columns:
                del self._indexes[key]

    def add(self, table: str, rows: list[Record]) -> None:
        self.rows[table] += rows
        self._indexes.clear()

    def drop(self, rows: Collection[Record]) -> None:
        for table in {row.table for row in rows}:
            self.rows[table] = [row for row in self.rows[table] if row not in rows]
        self._indexes.clear()

    def index(self, key: ForeignKey) -> dict[str, Record]:
        """The rows that the key can refer to, by `key_text`."""
        index = self._indexes.get(key)
        if index is None:
            rows = self.rows[key.parent]
            index = self._indexes[key] = dict(zip(key_texts(rows, key.parent_columns), rows, strict=True))
            index.pop("", None)
        return index

    def parent(self, row: Record, key: ForeignKey) -> Record | None:
        return self.index(key).get(key_text(row.cells, key.columns))

    def point(self, row: Record, key: ForeignKey, parent: Record) -> None:
        for own, other in zip(key.columns, key.parent_columns, strict=True):
            self.set(row, own, parent.cells[other])

    def contents(self) -> Contents:
        return {table: [tuple(row.cells.values()) for row in rows] for table, rows in self.rows.items()}


def key_texts(rows: list[Record], columns: tuple[str, ...]) -> list[str]:
    if len(columns) > 1:
        return [key_text(row.cells, columns) for row in rows]
    name = columns[0]
    return ["" if (value := row.cells.get(name)) is None else f"={value}" for row in rows]


def key_text(cells: Cells, columns: tuple[str, ...]) -> str:
    """Equal where a key's values match, though one be text and the other a number. Empty if any is NULL."""
    if len(columns) == 1:
        value = cells.get(columns[0])
        return "" if value is None else f"={value}"
    values = list(map(cells.get, columns))
    return "" if None in values else "\0".join(map(str, values))
