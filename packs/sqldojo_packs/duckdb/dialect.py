"""DuckDB's language, for the kernel's parser and mutations."""

import duckdb

from sqldojo import Column, Dialect
from sqldojo_packs.duckdb.cells import as_text, is_nested, quote_text, split_collation
from sqldojo_packs.duckdb.instance import SETTINGS

# Also keywords or types, where a parenthesis may follow them.
_OWN_SYNTAX = frozenset(
    {"filter", "glob", "map", "overlay", "position", "replace", "row", "substring", "trim", "unnest"}
)
_GRAMMAR_FUNCTIONS = frozenset({"coalesce", "ifnull"})
# Macros, and names that the parser changes.
_UNLISTED_AGGREGATES = frozenset(
    {"geomean", "geometric_mean", "json_group_array", "json_group_object", "wavg", "weighted_avg"}
    | {"percentile_cont", "percentile_disc"}
)


class DuckdbDialect(Dialect):
    sqlglot = "duckdb"
    list_aggregates = frozenset(
        {"array_agg", "group_concat", "list", "listagg", "string_agg", "json_group_array"}
    )
    picking_aggregates = frozenset(
        {"any_value", "arbitrary", "first", "last", "mode", "argmax", "argmin", "max_by", "min_by"}
        | {f"arg_{end}{nulls}" for end in ("max", "min") for nulls in ("", "_null", "_nulls_last")}
    )

    def __init__(self) -> None:
        with duckdb.connect(config=SETTINGS) as connection:
            keywords = connection.execute(
                "SELECT upper(keyword_name) FROM duckdb_keywords() WHERE keyword_category != 'unreserved'"
            ).fetchall()
            functions = connection.execute(
                "SELECT DISTINCT function_name, function_type FROM duckdb_functions()"
            ).fetchall()
        self.keywords = frozenset(word for (word,) in keywords)
        self.aggregates = _UNLISTED_AGGREGATES | {name for name, kind in functions if kind == "aggregate"}
        listed = {name for name, _ in functions if name.isidentifier()} - _OWN_SYNTAX
        self.functions = self.aggregates | listed | _GRAMMAR_FUNCTIONS

    def literal(self, value: object, column: Column) -> str:
        type_, collation = split_collation(column)
        text = "NULL" if value is None else quote_text(as_text(value))
        source = f"TRY_CAST({text} AS JSON)" if is_nested(column) else text
        return f"TRY_CAST({source} AS {type_}){collation}"
