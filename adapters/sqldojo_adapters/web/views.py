"""What the page is told about results, steps and databases."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sqldojo import (
    Counterexample,
    Database,
    Grade,
    Judge,
    QueryResult,
    RawText,
    Table,
    quote_name,
    show_cell,
)

_ROWS_OF_A_TABLE = 50
_BLOB_CHARACTERS = 500


class StepView(Struct, frozen=True):
    """One step, live or recorded."""

    action: Any
    observation: Any
    reward: float
    sql: str | None
    grade: Grade | None
    result: QueryResult | None


class TableRows(Struct, frozen=True):
    name: str
    result: QueryResult


class CounterexampleView(Struct, frozen=True):
    setup_sql: str
    row_count: int
    tables: list[TableRows]
    expected: QueryResult
    actual: QueryResult
    missing: list[int]
    """The positions of the expected rows that the actual ones lack."""
    extra: list[int]


def view_step(
    action: Any,
    observation: Any,
    reward: float,
    sql: str | None,
    grade: Grade | None,
    rows: QueryResult | None,
) -> StepView:
    result = (grade.result if grade else None) or rows
    return StepView(
        action, observation, reward, sql, grade and replace(grade, result=None), result and _view(result)
    )


def view_table(table: Table) -> Table:
    return replace(table, sample_rows=tuple(_cells(table.sample_rows)))


async def view_counterexample(judge: Judge, found: Counterexample) -> CounterexampleView:
    database = Database(script=found.setup_sql)
    tables = []
    for table in (await judge.schema(database)).tables:
        if table.kind != "view":
            sql = f"SELECT * FROM {quote_name(table.name)}"
            result = await judge.query(database, sql, preview_rows=_ROWS_OF_A_TABLE)
            tables.append(TableRows(table.name, _view(result)))
    expected, actual = found.expected, found.actual
    return CounterexampleView(
        found.setup_sql,
        found.row_count,
        tables,
        _view(expected),
        _view(actual),
        missing=unmatched(expected, actual),
        extra=unmatched(actual, expected),
    )


def unmatched(result: QueryResult, other: QueryResult) -> list[int]:
    """The rows of `result` that `other` lacks, in any order of columns. A reading aid, not a verdict."""
    if other.row_count > len(other.rows):
        return []
    unused = Counter(map(_values, other.rows))
    positions = []
    for position, values in enumerate(map(_values, result.rows)):
        unused[values] -= 1
        if unused[values] < 0:
            positions.append(position)
    return positions


def _values(row: Sequence[object]) -> frozenset[tuple[object, int]]:
    # Rounded, so that the order of a sum's terms marks no row.
    return frozenset(Counter(float(f"{cell:.12g}") if _is_fraction(cell) else cell for cell in row).items())


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def _view(result: QueryResult) -> QueryResult:
    return replace(result, rows=_cells(result.rows))


def _cells(rows: Iterable[Sequence[object]]) -> list[tuple[object, ...]]:
    return [tuple(map(_cell, row)) for row in rows]


def _cell(cell: object) -> object:
    """Numbers go as text: JSON has no infinity, and JavaScript rounds big integers and prints 1.0 as 1."""
    if isinstance(cell, float) and math.isinf(cell):
        return {"number": "Inf" if cell > 0 else "-Inf"}
    if isinstance(cell, int | float):
        return {"number": repr(cell)}
    return show_cell(cell, _BLOB_CHARACTERS) if isinstance(cell, bytes | RawText) else cell
