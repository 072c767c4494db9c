"""A database's structure."""

from typing import Literal

from msgspec import Struct

from sqldojo.sql.lexing import quote_name
from sqldojo.sql.values import Row

Kind = Literal[
    "any",
    "integer",
    "real",
    "text",
    "blob",
    "boolean",
    "date",
    "timestamp",
    "time",
    "interval",
    "uuid",
    "json",
    "array",
    "range",
]


class Column(Struct, frozen=True):
    name: str
    type: str
    not_null: bool
    generated: bool
    kind: Kind = "any"
    """What the engine takes in this column. A decimal is `real`."""
    choices: tuple[str, ...] = ()
    """An enum's labels."""
    scale: int | None = None
    """The digits that a decimal keeps after the point."""
    max_length: int | None = None
    """Of text, if the engine enforces it."""
    is_serial: bool = False
    """A row that is inserted without it gets a new id here."""

    @property
    def is_record(self) -> bool:
        """Its values are read as JSON, but have fixed fields."""
        return self.kind == "json" and self.type.lower() not in ("json", "jsonb") and self.type[:4] != "MAP("


class ForeignKey(Struct, frozen=True, cache_hash=True):
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


class Index(Struct, frozen=True):
    sql: str
    """Its CREATE statement, as the engine keeps it."""
    is_unique: bool


class Table(Struct, frozen=True):
    name: str
    kind: str
    """One of `table`, `view` and `virtual`."""
    sql: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    sample_rows: tuple[Row, ...] = ()
    """The first few rows of the visible database, shortened for display."""
    unique_keys: tuple[tuple[str, ...], ...] = ()
    """The declared ones over whole columns and all rows, the primary key included."""
    namespace: str = ""
    """Its schema, if queries must name it. `name` then starts with it and a dot."""
    indexes: tuple[Index, ...] = ()
    """Those made by CREATE INDEX."""
    triggers: tuple[str, ...] = ()
    """The SQL that creates each, with that of the function that it calls."""

    @property
    def sql_name(self) -> str:
        if not self.namespace:
            return quote_name(self.name)
        return f"{quote_name(self.namespace)}.{quote_name(self.name.removeprefix(f'{self.namespace}.'))}"

    @property
    def stored_columns(self) -> list[str]:
        """The names of those that are not generated."""
        return [column.name for column in self.columns if not column.generated]


class Schema(Struct, frozen=True, cache_hash=True):
    tables: tuple[Table, ...]
    description: str
    """The CREATE statements of all tables and views."""
    keywords: frozenset[str] = frozenset()
    """The dialect's, in upper case. Such a name must be quoted."""
