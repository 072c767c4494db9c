"""What reading and writing SQL must know about an engine's language."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextvars import ContextVar

from sqldojo.sql.lexing import quote_name
from sqldojo.sql.schema import Column


class Dialect(ABC):
    sqlglot: str
    """sqlglot's name for it."""
    keywords: frozenset[str]
    """In upper case. Such a name must be quoted."""
    functions: frozenset[str]
    """In lower case. Calls of these are kept as written, where sqlglot would translate them. Leave out
    those with a syntax of their own, such as `extract(year FROM day)`."""
    aggregates: frozenset[str]
    """Those of `functions` that aggregate."""
    list_aggregates: frozenset[str]
    """Those of `aggregates` whose result depends on the order of their rows."""
    picking_aggregates: frozenset[str] = frozenset()
    """Those of `aggregates` that give one row's value, and take the first of the rows that tie."""
    is_lenient: bool = False
    """As in SQLite: a grouped SELECT may show ungrouped columns, a scalar subquery gives the first of
    several rows, `max(a, b)` is no aggregate, an unknown name in double quotes is a string, and no name has a
    letter case."""
    has_exact_decimals: bool = True
    """If so, rounding a half gives one result however the value was computed."""
    before_values: str = ""
    """What an INSERT must say so that it may give a generated id its value."""

    @abstractmethod
    def literal(self, value: object, column: Column) -> str:
        """SQL for a value that compares and computes just as it would in that column."""

    def operand(self, name: str, column: Column, values: Sequence[object]) -> str:
        """SQL for a column of a VALUES list of those literals, if its name alone would compare otherwise."""
        return name

    def name(self, name: str) -> str:
        """Quoted only if it must be."""
        is_plain = name.isascii() and name.isidentifier() and (self.is_lenient or name == name.lower())
        return name if is_plain and name.upper() not in self.keywords else quote_name(name)


current_dialect: ContextVar[Dialect] = ContextVar("current_dialect")
"""That of the database which the worker's request is about."""
