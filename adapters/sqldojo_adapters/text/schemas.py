"""A schema as prompt text, within a size budget."""

import re
from collections.abc import Iterable

import apsw

from sqldojo import Column, Schema, Table, quote_name, quote_value, show_cell

SCHEMA_BUDGET = 8000
"""Characters: about 2,500 tokens."""

_CELL_WIDTH = 40
_COLUMN_CAPS = (256, 128, 64, 32, 16, 8)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_a-zA-Z]+")


def describe_schema(schema: Schema, budget: int = SCHEMA_BUDGET, *, topic: str = "") -> str:
    """At most `budget` characters on the tables, their keys and their first rows.

    To fit, it drops sample rows, then constraints, types, columns and at last tables. It says what is left
    out, and keeps longest the keys and the names that share words with `topic`.
    """
    tables = schema.tables
    for rows in (3, 1, 0) if len(schema.description) <= budget else ():
        text = "\n".join(f"{table.sql};{_samples(table, rows)}" for table in tables)
        if len(text) <= budget:
            return text
    for rows, typed in ((1, True), (0, True), (0, False)):
        text = "\n".join(_outline(table, table.columns, typed) + _samples(table, rows) for table in tables)
        if len(text) <= budget:
            return text
    return _abridged(tables, budget, _words(topic))


def _abridged(tables: tuple[Table, ...], budget: int, topic: frozenset[str]) -> str:
    ranked = [_by_importance(table, topic) for table in tables]
    for cap in _COLUMN_CAPS:
        lines = [_outline(table, columns[:cap], False) for table, columns in zip(tables, ranked, strict=True)]
        if sum(map(len, lines)) + len(lines) <= budget:
            return "\n".join(lines)
    note = "-- {} more tables are not shown."
    room = budget - len(note.format(len(tables)))
    kept = []
    for position in sorted(range(len(tables)), key=lambda at: -_relevance(tables[at], topic)):
        if len(lines[position]) < room:
            room -= len(lines[position]) + 1
            kept.append(position)
    return "\n".join([*(lines[at] for at in sorted(kept)), note.format(len(tables) - len(kept))])[:budget]


def _by_importance(table: Table, topic: frozenset[str]) -> list[Column]:
    keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    return sorted(table.columns, key=lambda column: (column.name not in keys, -_overlap(column.name, topic)))


def _relevance(table: Table, topic: frozenset[str]) -> float:
    columns = max((_overlap(column.name, topic) for column in table.columns), default=0)
    return 2 * _overlap(table.name, topic) + columns


def _overlap(name: str, topic: frozenset[str]) -> float:
    words = _words(name)
    return len(words & topic) / len(words) if words else 0


def _words(text: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") for word in _WORDS.findall(text))


def _outline(table: Table, columns: Iterable[Column], typed: bool) -> str:
    shown = {column.name for column in columns}
    parts = [
        f"{_name(column.name)} {column.type}".rstrip() if typed else _name(column.name)
        for column in table.columns
        if column.name in shown
    ]
    if len(parts) < len(table.columns):
        parts.append(f"... {len(table.columns) - len(parts)} more columns")
    if table.primary_key:
        parts.append(f"PRIMARY KEY ({_names(table.primary_key)})")
    parts += (
        f"({_names(key.columns)}) REFERENCES {_name(key.parent)}({_names(key.parent_columns)})"
        for key in table.foreign_keys
    )
    return f"{_name(table.name)}({', '.join(parts)})"


def _samples(table: Table, count: int) -> str:
    return "".join(f"\n-- e.g. ({', '.join(map(_cell, row))})" for row in table.sample_rows[:count])


def _cell(value: object) -> str:
    # Quoted, so that a model can tell 7 from '7'.
    return quote_value(show_cell(value, _CELL_WIDTH) if isinstance(value, str) else value)


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(_name, names))


def _name(name: str) -> str:
    return name if name.isidentifier() and name.upper() not in apsw.keywords else quote_name(name)
