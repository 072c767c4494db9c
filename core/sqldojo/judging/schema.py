"""A database's structure."""

from msgspec import Struct

from sqldojo.sandbox.results import Row


class Column(Struct, frozen=True):
    name: str
    type: str
    not_null: bool
    generated: bool


class ForeignKey(Struct, frozen=True):
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]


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


class Schema(Struct, frozen=True):
    tables: tuple[Table, ...]
    description: str
    """The CREATE statements of all tables and views."""
