"""Rows that are planned, before their other columns are filled."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from operator import methodcaller
from typing import Any

from sqldojo.judging.hidden.draft import TablePlan
from sqldojo.sql.scopes import Output, Source
from sqldojo.sql.values import Row

PartialRow = dict[str, Any]
"""Some of a row's values."""


class PlannedRows:
    def __init__(self, plans: Mapping[str, TablePlan]) -> None:
        self.rows: defaultdict[str, list[PartialRow]] = defaultdict(list)
        self._plans = plans
        self.by_key: dict[Row, PartialRow] = {}
        """By its table, one of its unique keys, and that key's values."""

    def key_columns(self, source: Source) -> list[Output]:
        """Those in a unique key that has several columns, or that refers to another table."""
        plan = self._plans[source.table.name if source.table else ""]
        names = {name for key in plan.unique_keys for name in key if len(key) > 1 or name in plan.referring}
        return [output for output in source.outputs if output.name in names]

    def add(self, table: str, partial: PartialRow) -> None:
        if None in partial.values():
            nullable = self._plans[table].nullable
            partial = {
                name: value for name, value in partial.items() if value is not None or name in nullable
            }
        keys = self._keys(table, partial)
        for key in keys:
            if (row := self.by_key.get(key)) is not None:
                if partial.keys() <= row.keys():
                    return
                row.update(partial | row)
                keys = self._keys(table, row)
                break
        else:
            self.rows[table].append(row := partial)
        for key in keys:
            self.by_key.setdefault(key, row)

    def add_parents(self, only_of: str | None = None) -> None:
        """Plan every row that a planned row refers to."""
        for table in reversed(list(self._plans)) if only_of is None else [only_of]:
            for key in self._plans[table].foreign_keys:
                there = {(None,) * len(key.columns), *_values(self.rows[key.parent], key.parent_columns)}
                for values in dict.fromkeys(_values(self.rows[table], key.columns)):
                    if values not in there:
                        pairs = zip(key.parent_columns, values, strict=True)
                        self.add(key.parent, {name: value for name, value in pairs if value is not None})

    def _keys(self, table: str, partial: PartialRow) -> list[Row]:
        found = []
        for key in self._plans[table].unique_keys:
            if key[0] in partial and None not in (whole := (table, key, *map(partial.get, key))):
                found.append(whole)
        return found


def _values(rows: list[PartialRow], columns: tuple[str, ...]) -> Iterator[Row]:
    return zip(*[map(methodcaller("get", name), rows) for name in columns], strict=True)
