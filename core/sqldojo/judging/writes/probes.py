"""Statements that test a table's definition by its behaviour: what it refuses, fills in and sets off."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from operator import add, mul, sub
from typing import Any

from sqldojo.engines.base import Copy
from sqldojo.judging.dice import Dice
from sqldojo.judging.forms.text import UUID
from sqldojo.judging.profile import names
from sqldojo.judging.profile.declared import invented_values
from sqldojo.judging.writes.definitions import Tables, text_of
from sqldojo.judging.writes.ids import FreeIds
from sqldojo.judging.writes.patterns import examples_of
from sqldojo.judging.writes.script import query
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.lexing import quote_name
from sqldojo.sql.schema import Column, Table
from sqldojo.sql.vocabulary import tokens_of

Cells = dict[str, Any]

_ATTEMPTS = 300
_ROWS = 4
_MAX_CONSTANTS = 24
_MAX_TEXT = 300
# How many tokens after a column's name a constant may stand, and still be about that column.
_REACH = 16
_UNUSED_ID = 9001
_PATTERN_WORDS = frozenset({"~", "like", "glob", "regexp"})
_ARITHMETIC = {"*": mul, "+": add, "-": sub}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Prober:
    """For one table of a copy on which the reference has run."""

    def __init__(self, copy: Copy, table: Table, tables: Tables, ids: FreeIds, other_text: str) -> None:
        """`other_text` is the candidate's definition, whose constants are tried too."""
        self._copy = copy
        self._table = table
        self._tables = tables
        self._ids = ids
        self._new_ids = ids.new(copy.changes())
        self._tokens = tokens_of(f"{text_of(table)} {other_text}")
        self._dice = Dice(0)
        self._known: dict[str, list[Cells]] = {}
        self._columns = {column.name: column for column in table.columns if not column.generated}
        self._keys = {name: key for key in table.foreign_keys for name in key.columns}
        self._rows = self._rows_of(table)
        self._options = {name: self._usual(column) for name, column in self._columns.items()}

    def probes(self, *, in_full: bool) -> list[str]:
        """Those of rows that are there, and `in_full` also every column's limits and every key."""
        found = list(self._of_rows(in_full))
        # A table with one row for each parent has no room for another until it is emptied.
        for start in ("", f"DELETE FROM {self._table.sql_name}; "):
            if (first := self._valid_row(start, [])) is None:
                continue
            new = [*(self._of_new_row(first) if in_full else [self._insert(first)]), *self._of_parents(first)]
            if in_full and (second := self._valid_row(start, [first])) is not None:
                new += self._of_keys(first, second)
            found += [start + sql for sql in new]
            break
        return list(dict.fromkeys(found))

    def _of_rows(self, in_full: bool) -> Iterator[str]:
        name = self._table.sql_name
        if self._rows:
            yield f"DELETE FROM {name}"
        # Whichever row a trigger treats otherwise, these reach it.
        for column in self._columns.values() if self._rows and self._table.triggers else ():
            for value in self._constants(column):
                yield f"UPDATE {name} SET {quote_name(column.name)} = {self._literal(column, value)}"
        for number, row in enumerate(self._rows[:_ROWS]):
            yield f"DELETE FROM {name} WHERE {self._where(self._table, row)}"
            yield self._insert(row | self._fresh_keys())
            for column in self._columns.values() if self._table.triggers or number == 0 else ():
                values = [row[column.name], self._dice.pick(self._options[column.name])]
                values += [None, *self._limits(column)] * (number == 0 and in_full)
                for value in values if not column.is_serial else ():
                    yield self._update(self._table, row, column, value)

    def _of_new_row(self, row: Cells) -> Iterator[str]:
        yield self._insert(row)
        for name, column in self._columns.items():
            if len(row) > 1:
                yield self._insert({other: value for other, value in row.items() if other != name})
            for value in [None, *self._limits(column)]:
                yield self._insert(row | {name: value})
        # A CHECK may ask things of other columns only where one has a certain code.
        for name, code in self._codes():
            for other in self._columns:
                yield from (self._insert(row | {other: value, name: code}) for value in (row[other], None))
        # A constraint over two columns shows where they are equal, or the other way round.
        for first, second in _pairs(self._columns, self._keys):
            yield self._insert(row | {first: row[second]})
            yield self._insert(row | {first: row[second], second: row[first]})
            yield self._insert(row | {first: None, second: None})
            for own, other in ((first, second), (second, first)):
                yield from (
                    self._insert(row | {own: value}) for value in self._computed(row[other], own, other)
                )

    def _codes(self) -> list[tuple[str, str]]:
        if {"or", "case"}.isdisjoint(map(str.lower, self._tokens)):
            return []
        named = [(name, code) for name, column in self._columns.items() for code in self._constants(column)]
        return [(name, code) for name, code in named if isinstance(code, str)][:_MAX_CONSTANTS]

    def _computed(self, value: Any, *pair: str) -> list[Any]:
        """Where a CHECK such as `deposit <= 2 * rent` turns."""
        if type(value) not in (int, float):
            return []
        numbers = [n for name in pair for n in self._constants(self._columns[name]) if not isinstance(n, str)]
        operations = [operation for sign, operation in _ARITHMETIC.items() if sign in self._tokens]
        return [round(operation(value, number), 6) for operation in operations for number in numbers]

    def _of_keys(self, first: Cells, second: Cells) -> Iterator[str]:
        """Two rows that agree in one column, in two, and in all but one."""
        start, ids = self._insert(first), {n: second[n] for n, c in self._columns.items() if c.is_serial}
        rows = [second, first | ids]
        for name, value in first.items():
            rows += [second | {name: value}, first | ids | {name: second[name]}]
            for other in [{}, *({key: first[key]} for key in self._keys)] if isinstance(value, str) else ():
                rows.append(second | other | {name: value.swapcase()})
            rows += [second | {name: value, key: first[key]} for key in self._keys if key != name]
        yield from (f"{start}; {self._insert(row)}" for row in rows)
        # A key may hold only among the rows that meet a condition.
        is_partial = "where" in map(str.lower, self._tokens)
        apart = {key[-1]: second[key[-1]] for key in self._table.unique_keys if key[-1] in second}
        for name, column in self._columns.items() if is_partial else ():
            for value, twin in product([None, *self._limits(column)], (first | ids, first | ids | apart)):
                yield f"{self._insert(first | {name: value})}; {self._insert(twin | {name: value})}"

    def _of_parents(self, row: Cells) -> Iterator[str]:
        """A new parent has no other children, which might refuse on their own account."""
        for key in self._table.foreign_keys:
            parent = self._tables[key.parent.lower()]
            keyed = dict.fromkeys(name for unique in parent.unique_keys for name in unique[-1:])
            for old in self._rows_of(parent)[:1]:
                new = old | {name: _another(old[name]) for name in keyed if name in old}
                child = row | {
                    own: new.get(other) for own, other in zip(key.columns, key.parent_columns, strict=True)
                }
                start = f"{self._insert(new, parent)}; {self._insert(child)}"
                column = next(c for c in parent.columns if c.name == key.parent_columns[-1])
                yield f"{start}; DELETE FROM {parent.sql_name} WHERE {self._where(parent, new)}"
                yield f"{start}; {self._update(parent, new, column, _another(new.get(column.name)))}"

    def _valid_row(self, start: str, before: list[Cells]) -> Cells | None:
        """One that the reference's table takes after `start` and those, and unlike them where it can be."""
        options = {
            name: [value for value in values if all(row[name] != value for row in before)] or values
            for name, values in self._options.items()
        }
        for attempt in range(_ATTEMPTS):
            row = {name: self._dice.pick(values[: 1 + attempt // 2]) for name, values in options.items()}
            for key in self._table.foreign_keys:
                if len(key.columns) > 1 and (parents := self._rows_of(self._tables[key.parent.lower()])):
                    row |= zip(
                        key.columns, map(self._dice.pick(parents).get, key.parent_columns), strict=True
                    )
            with suppress(QueryFailed):
                self._copy.probe(start + "; ".join(map(self._insert, [*before, row])))
                return row
        return None

    def _usual(self, column: Column) -> list[Any]:
        """Values that it may well take, the likeliest first."""
        if key := self._keys.get(column.name):
            other = key.parent_columns[key.columns.index(column.name)]
            return [*(row.get(other) for row in self._rows_of(self._tables[key.parent.lower()])), None]
        if column.is_serial:
            ids = invented_values(self._table, column)[:2] if column.kind == "uuid" else [0, 1]
            return list(map(_another, ids))
        own = [row[column.name] for row in self._rows if row[column.name] is not None]
        invented = invented_values(self._table, column)
        values = [*own[:2], *invented[:2], *map(_another, own[:2]), *self._limits(column), *invented, *own]
        return [*dict.fromkeys(values), None]

    def _limits(self, column: Column) -> list[Any]:
        """Values of its own kind on both sides of each constant, and those that a stricter table refuses."""
        usual = next((row[column.name] for row in self._rows if row[column.name] is not None), None)
        usual = next(iter(invented_values(self._table, column)), 1) if usual is None else usual
        if column.name in self._keys or column.is_serial:
            parents = self._usual(column)[0]
            return [_another(_another(usual if parents is None else parents))]
        constants = self._constants(column)
        texts = [*(value for value in constants if isinstance(value, str)), *column.choices]
        numbers = [value for value in constants if not isinstance(value, str)]
        if isinstance(usual, bool) or "BOOL" in column.type.upper():
            return invented_values(self._table, column)
        if isinstance(usual, int | float) and column.kind != "text":
            steps = (-1, 0, 1) if column.kind == "integer" else (-1, -0.01, 0, 0.01, 0.5, 1)
            return list(
                dict.fromkeys(
                    [n + step for n in [0, *numbers] for step in steps] + [1000] * (column.scale is None)
                )
            )
        if not isinstance(usual, str):
            return [usual]
        if _DATE.match(usual) or names.is_time(column.name) or column.kind not in ("text", "any"):
            return [usual, *texts, *([f"1999{usual[4:]}", f"2099{usual[4:]}"] if _DATE.match(usual) else ())]
        filled = [text.replace("%", "ab").replace("_", "c").replace("*", "ab") for text in texts]
        # A declared length counts only if a CHECK states it: VARCHAR(20) is as good as TEXT.
        lengths = [int(n) + step for n in numbers if 0 < n < _MAX_TEXT for step in (-1, 0, 1)]
        cased = [text.swapcase() for text in texts[:2]]
        if not _PATTERN_WORDS.isdisjoint(map(str.lower, self._tokens)):
            examples = [example for text in texts[:2] for example in examples_of(text[:_MAX_TEXT])]
            filled += examples
            for text in (usual, *examples[:1]):
                filled += [text + text[-1:], text[:1] + text, text[:-1], text[1:], text.swapcase()]
        return list(
            dict.fromkeys([*texts, *filled, *cased, "", " ", "Other", "007", *("x" * n for n in lengths)])
        )

    def _constants(self, column: Column) -> list[Any]:
        found: list[Any] = []
        left = 0
        for before, token in zip(["", *self._tokens], self._tokens, strict=False):
            left = _REACH if token.strip('"`[]').lower() == column.name.lower() else left - 1
            if left > 0 and token[0] == "'":
                found.append(token[1:-1].replace("''", "'"))
            elif left > 0 and re.fullmatch(r"\d{1,15}(\.\d+)?", token):
                number = float(token) if "." in token else int(token)
                found.append(-number if before == "-" else number)
            else:
                left -= _REACH * (
                    token.lower() in ("varchar", "char", "varying", "character", "numeric", "decimal")
                )
                continue
            left = _REACH
        return list(dict.fromkeys(found))[:_MAX_CONSTANTS]

    def _fresh_keys(self) -> Cells:
        keys = [key[-1] for key in self._table.unique_keys if key[-1] not in self._keys]
        return {name: _another(self._rows[0][name]) for name in keys if name in self._columns}

    def _rows_of(self, table: Table) -> list[Cells]:
        if table.name not in self._known:
            listed = ", ".join(map(quote_name, table.stored_columns))
            rows = query(self._copy, f"SELECT {listed} FROM {table.sql_name}").rows
            self._known[table.name] = [dict(zip(table.stored_columns, row, strict=True)) for row in rows]
        return self._known[table.name]

    def _insert(self, row: Cells, table: Table | None = None) -> str:
        table = table or self._table
        columns = [column for column in table.columns if column.name in row]
        values = ", ".join(self._literal(column, row[column.name], table) for column in columns)
        listed = ", ".join(quote_name(column.name) for column in columns)
        return (
            f"INSERT INTO {table.sql_name} ({listed}){current_dialect.get().before_values} VALUES ({values})"
        )

    def _update(self, table: Table, row: Cells, column: Column, value: Any) -> str:
        assignment = f"{quote_name(column.name)} = {self._literal(column, value, table)}"
        return f"UPDATE {table.sql_name} SET {assignment} WHERE {self._where(table, row)}"

    def _literal(self, column: Column, value: Any, table: Table | None = None) -> str:
        """A free id is looked up by its row, since the candidate's may be another."""
        parent = self._ids.referring.get((table or self._table).name.lower(), {}).get(column.name.lower(), "")
        if value in self._new_ids.get(parent, ()):
            target = self._tables[parent]
            serial = next(column.name for column in target.columns if column.is_serial)
            row = next(row for row in self._rows_of(target) if row[serial] == value)
            return (
                f"(SELECT min({quote_name(serial)}) FROM {target.sql_name} WHERE {self._where(target, row)})"
            )
        return current_dialect.get().literal(value, column)

    def _where(self, table: Table, row: Cells) -> str:
        name, dialect = table.name.lower(), current_dialect.get()
        free = {*self._ids.referring.get(name, ()), self._ids.own.get(name)}
        new = set().union(*self._new_ids.values())
        firm = [
            c for c in table.columns if c.name in row and not (c.name.lower() in free and row[c.name] in new)
        ]
        key = [column for column in firm if column.name in table.primary_key]
        tests = [
            f"{quote_name(c.name)} {'IS' if row[c.name] is None else '='} {dialect.literal(row[c.name], c)}"
            for c in (key if len(key) == len(table.primary_key) > 0 else firm)
        ]
        return " AND ".join(tests) or "1 = 1"


def _another(value: Any) -> Any:
    """A value of the same kind that no small table has."""
    if isinstance(value, str) and UUID.fullmatch(value):
        return f"{(int(value[:8], 16) + _UNUSED_ID) % 16**8:08x}{value[8:]}"
    if isinstance(value, str):
        return (
            f"{int(value[:4]) + 77}{value[4:]}"
            if _DATE.match(value)
            else f"z{value[1:-1]}{'qz'[value[-1:] == 'q']}"
        )
    return value + _UNUSED_ID if isinstance(value, int | float) else value


def _pairs(columns: Mapping[str, Column], keys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each column and the next of its type."""
    last: dict[object, str] = {}
    for name, column in columns.items():
        kind = keys[name].parent if name in keys else (column.kind, names.is_time(name), column.is_serial)
        if kind in last:
            yield last[kind], name
        last[kind] = name
