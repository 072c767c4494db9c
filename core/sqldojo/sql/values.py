"""SQL values and query results."""

from itertools import repeat
from typing import Any

from msgspec import Struct

_PLAIN = frozenset({int, float, str})
_PREVIEW_COLUMNS = 100


class RawText:
    """Text that is not valid UTF-8. It equals only text of the same bytes."""

    # Not a dataclass, which msgspec would send as a plain mapping.
    __slots__ = ("data",)

    def __init__(self, data: bytes) -> None:
        self.data = data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RawText) and self.data == other.data

    def __hash__(self) -> int:
        return hash(self.data)

    def __repr__(self) -> str:
        return f"RawText({self.data!r})"

    def __str__(self) -> str:
        return self.data.decode(errors="replace")


# Each cell is None, int, float, str, bytes or RawText.
Row = tuple[Any, ...]


class QueryResult(Struct, frozen=True):
    """What a query gave: the first of its `row_count` rows, or an error that a model can act on."""

    columns: tuple[str, ...] = ()
    rows: list[Row] = []
    row_count: int = 0
    error: str | None = None

    def as_table(self, max_width: int = 80) -> str:
        """Render the rows as aligned text, with a note on any that were left out."""
        if self.error is not None:
            return ""
        columns = [_padded(cells, max_width) for cells in zip(self.columns, *self.rows, strict=True)]
        text = list(map(str.rstrip, map(" | ".join, zip(*columns, strict=True)))) or [""]
        text.insert(1, "-+-".join(["-" * len(column[0]) for column in columns]))
        if self.row_count > len(self.rows):
            text.append(f"(first {len(self.rows)} of {self.row_count} rows)")
        else:
            text.append("(1 row)" if self.row_count == 1 else f"({self.row_count} rows)")
        return "\n".join(text)


def _padded(cells: Row, max_width: int) -> list[str]:
    texts = list(map(str, cells))
    width = max(map(len, texts))
    if width > max_width or not (_PLAIN.issuperset(map(type, cells)) and "".join(texts).isprintable()):
        texts = [show_cell(cell, max_width) for cell in cells]
        width = max(map(len, texts))
    return list(map(str.ljust, texts, repeat(width)))


def show_cell(cell: object, max_width: int = 80) -> str:
    """One line of printable text for a value."""
    if cell is None:
        return "NULL"
    text = f"x'{cell[:max_width].hex()}'" if isinstance(cell, bytes) else str(cell)
    if len(text) > max_width:
        text = text[: max_width - 3] + "..."
    return text if text.isprintable() else repr(text)[1:-1]


def preview(columns: tuple[str, ...], rows: list[Row], count: int) -> QueryResult:
    """The first `count` rows, shortened. Columns past the limit give way to one that says so."""
    shown = rows[:count]
    if len(columns) > _PREVIEW_COLUMNS:
        shown = [(*row[:_PREVIEW_COLUMNS], "...") for row in shown]
        columns = (*columns[:_PREVIEW_COLUMNS], f"({len(columns) - _PREVIEW_COLUMNS} more columns)")
    return QueryResult(columns, shorten_cells(shown), len(rows))


def shorten_cells(rows: list[Row], max_length: int = 500) -> list[Row]:
    """Rows fit for display and for JSON: long values are cut, blobs and invalid text become text."""

    def shorten(cell: object) -> object:
        if isinstance(cell, str):
            return cell if len(cell) <= max_length else cell[:max_length] + "..."
        return show_cell(cell, max_length) if isinstance(cell, bytes | RawText) else cell

    return [tuple(map(shorten, row)) for row in rows]
