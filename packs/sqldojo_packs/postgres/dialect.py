"""PostgreSQL's language, for the kernel's parser and mutations."""

import json
import re

from sqldojo import Column, Dialect
from sqldojo_packs.postgres.cells import as_text
from sqldojo_packs.postgres.cluster import Cluster
from sqldojo_packs.postgres.lexing import quote_text

_WORDS = """SELECT json_build_array(
  ARRAY(SELECT upper(word) FROM pg_get_keywords() WHERE catcode IN ('R', 'T')),
  ARRAY(SELECT DISTINCT proname FROM pg_proc WHERE proname NOT IN (
    SELECT word FROM pg_get_keywords() WHERE catcode != 'U' UNION ALL SELECT typname FROM pg_type)),
  ARRAY(SELECT DISTINCT proname FROM pg_proc WHERE prokind = 'a'
    EXCEPT SELECT proname FROM pg_proc WHERE prokind = 'w')
)"""
_INTEGER_LIMITS = {"smallint": 2**15, "integer": 2**31, "bigint": 2**63}
_GRAMMAR_FUNCTIONS = {"coalesce", "greatest", "least", "nullif"}


class PostgresDialect(Dialect):
    sqlglot = "postgres"
    before_values = " OVERRIDING SYSTEM VALUE"
    list_aggregates = frozenset({"array_agg", "string_agg", "json_agg", "jsonb_agg"})

    def __init__(self, cluster: Cluster) -> None:
        keywords, functions, aggregates = json.loads(
            cluster.administer("postgres", _WORDS).get_value(0, 0) or ""
        )
        self.keywords = frozenset(keywords)
        self.functions = frozenset(functions) - {"unnest"} | _GRAMMAR_FUNCTIONS
        self.aggregates = frozenset(aggregates)

    def literal(self, value: object, column: Column) -> str:
        type_, collate, collation = column.type.partition(" COLLATE ")
        # One value that the type refuses would fail the whole of a list that it is in.
        if value is None or not _fits(value, column):
            return f"CAST(NULL AS {type_}){collate}{collation}"
        text = as_text(value, column)
        if (type_ == "integer" and text.isdigit()) or (type_ == "boolean" and isinstance(value, bool)):
            return text
        is_plain = column.type == "text" or (type_.startswith("character varying") and not collate)
        return quote_text(text) if is_plain else f"CAST({quote_text(text)} AS {type_}){collate}{collation}"


def _fits(value: object, column: Column) -> bool:
    if column.choices:
        return value in column.choices
    if not isinstance(value, int | float):
        return True
    if digits := re.fullmatch(r"numeric\((\d+),(-?\d+)\)", column.type):
        return bool(abs(value) < 10 ** (int(digits[1]) - int(digits[2])))
    limit = _INTEGER_LIMITS.get(column.type)
    return limit is None or (abs(value) < limit and value == int(value))
