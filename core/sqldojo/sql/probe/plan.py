"""Probes: variants of a reference that reveal its ties and what it leaves to chance."""

import re
from typing import Literal

from msgspec import Struct

from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.lexing import outermost_text

_ORDER_BY = re.compile(r"\bORDER\s+BY\b", re.IGNORECASE)
_LIMIT = re.compile(r"\b(LIMIT\b|OFFSET\s+\d|FETCH\s+(FIRST|NEXT)\b)", re.IGNORECASE)
_OFFSET = re.compile(r"\bLIMIT\s*(\d+)\s*,|\bOFFSET\s+(\d+)", re.IGNORECASE)
_DISTINCT_ON = re.compile(r"\bDISTINCT\s+ON(\s*)\)", re.IGNORECASE)
_WITH_TIES = re.compile(r"\bTIES\b", re.IGNORECASE)
_SORTS_OR_CUTS = re.compile(r"order|limit|offset|fetch")
_MAX_WRAPPINGS = 5

ARRAY = "\0"
"""In place of a separator: the list is a JSON array."""


class LeftToChance(QueryFailed):
    """Ends a probe that has found a choice which no single cell can express."""


class OpenColumn(Struct, frozen=True):
    """Why a result column may be left open. Each has one more column in the probe, after the sort keys."""

    column: int
    kind: Literal["options", "row", "rounding", "list"]
    detail: str = ""
    """The digits kept by `rounding`, or the separator of a `list`."""


class Probe(Struct, frozen=True):
    """The reference less its LIMIT, with its sort keys as extra columns and watchers planted in it."""

    sql: str
    keys: int = 0
    open_columns: tuple[OpenColumn, ...] = ()
    limited: bool = False
    offset: str = "0"
    """Digits, or a query that gives the number."""
    distinct: bool = False


class Outline(Struct, frozen=True):
    """What can be read off a query without parsing it."""

    unlimited: str
    limit: str
    """Its last clauses, from LIMIT or OFFSET on."""
    order: str
    """Its sort keys, if it has any."""
    offset: int

    @classmethod
    def of(cls, statement: str) -> "Outline":
        if not _SORTS_OR_CUTS.search(statement.lower()):
            return cls(statement, "", "", 0)
        text = outermost_text(statement)
        for _ in range(_MAX_WRAPPINGS):
            if text.strip() != ")":
                break
            # The whole query is in parentheses.
            statement = statement[statement.index("(") + 1 : text.index(")")]
            text = outermost_text(statement)
        limit, order = _LIMIT.search(text), _ORDER_BY.search(text)
        end = limit.start() if limit else len(statement)
        skipped = _OFFSET.search(text, end)
        keys = statement[order.end() : end] if order else ""
        return cls(statement[:end], statement[end:], keys, int(skipped[1] or skipped[2]) if skipped else 0)

    def sorts_only_to_pick(self) -> bool:
        """DISTINCT ON needs its keys sorted by first, before those that pick each row."""
        if self.limit or not (picking := _DISTINCT_ON.search(outermost_text(self.unlimited))):
            return False
        keys = self.unlimited[picking.start(1) : picking.end(1)].partition("(")[2]
        return "".join(self.order.lower().split()).startswith("".join(keys.lower().split()) + ",")

    def with_ties_broken(self, width: int) -> list[str]:
        """The query less its LIMIT, sorted further by all of its columns: ascending, and descending."""
        start = f"{self.unlimited}\n{',' if self.order else 'ORDER BY'} "
        return [start + ", ".join(f"{n + 1} {way}" for n in range(width)) for way in ("ASC", "DESC")]

    def tie_breaks(self, width: int) -> list[str]:
        """The same with its LIMIT, unless that keeps ties and so would keep fewer rows."""
        if _WITH_TIES.search(self.limit):
            return []
        return [f"{sql}\n{self.limit}" for sql in self.with_ties_broken(width)]
