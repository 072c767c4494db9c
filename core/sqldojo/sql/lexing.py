"""The lexical side of SQL: one read-only statement, and quoting."""

import math
import re

from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.values import RawText

SQL_COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"
SQL_QUOTED = r"""'[^']*+'?|"[^"]*+"?|`[^`]*+`?|\[[^\]]*+\]?"""
DOLLAR_QUOTED = r"\$(?<![\w$]\$)(?P<tag>(?:[^\W\d]\w{0,62}+)?)\$.*?(?:\$(?P=tag)\$|\Z)"
"""Patterns, for use with `re.DOTALL`. One that is never closed runs to the end."""
_BLANK = re.compile(rf"(?:[ \t\n\r\f\ufeff;]|{SQL_COMMENT})*+", re.DOTALL)
_STATEMENT = re.compile(rf"""(?:[^;'"`\[/-]++|{SQL_QUOTED}|{SQL_COMMENT}|[/-])*+""", re.DOTALL)
_KEYWORD = re.compile(r"[A-Za-z]*")
_QUOTED_OR_COMMENT = re.compile(rf"{SQL_QUOTED}|{SQL_COMMENT}", re.DOTALL)
# With other engines' strings. A bracket that holds another is an array's, and no name's.
_NO_KEYWORDS = re.compile(
    rf"{DOLLAR_QUOTED}|'(?<=\b[eE]')(?:[^'\\]|\\.|'')*+'|\[(?=[^][]*+\[)|{SQL_QUOTED}|{SQL_COMMENT}",
    re.DOTALL,
)
_TRIGGER = r"\s*+create\s++(?:temp\w*+\s++)?trigger\b[^;]*\bbegin\b"
_WHOLE_STATEMENTS = re.compile(rf"(?:{_TRIGGER}.*?;\s*+end\s*+;|(?!{_TRIGGER})[^;]*+;)++", re.I | re.S)

READ_ONLY = "Only one read-only SELECT statement is allowed."


def single_select(sql: str, max_characters: int, *, allow_pragma: bool = False) -> str:
    """The one statement in `sql`, less the comments and semicolons around it.

    The authorizer cannot do this job: it never hears of EXPLAIN, or of a write that has nothing to do.
    """
    if len(sql) > max_characters:
        raise QueryFailed(f"The query has {len(sql):,} characters; the limit is {max_characters:,}.")
    if "\0" in sql:
        raise QueryFailed("The query holds a NUL character. Remove it.")
    if sql[:7].upper() == "SELECT " and ";" not in sql:
        return sql
    start = _end_of(_BLANK, sql, 0)
    if start == len(sql):
        raise QueryFailed("The query is empty. Send one SELECT statement.")
    keyword = sql[start : _end_of(_KEYWORD, sql, start)].upper()
    if keyword not in ("SELECT", "WITH", "VALUES") and not (allow_pragma and keyword == "PRAGMA"):
        raise QueryFailed(f"{READ_ONLY} This one starts with {sql[start : start + 20].split(' ')[0]!r}.")
    if ";" not in sql:
        return sql[start:]
    end = _end_of(_STATEMENT, sql, start)
    if _end_of(_BLANK, sql, end) != len(sql):
        raise QueryFailed(f"{READ_ONLY} Remove what follows the first semicolon.")
    return sql[start:end]


def skip_blank(sql: str, start: int) -> int:
    """Where the next statement begins."""
    return _end_of(_BLANK, sql, start)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def outermost_text(sql: str) -> str:
    """`sql` with comments, quoted text and all that is in parentheses blanked out, each in its place."""
    pieces, depth = [], 0
    for piece in re.split(r"([()])", _NO_KEYWORDS.sub(lambda match: " " * len(match[0]), sql)):
        depth += (piece == "(") - (piece == ")")
        pieces.append(" " * len(piece) if depth else piece)
    return "".join(pieces)


def is_complete(sql: str) -> bool:
    """Whether typed text ends with the semicolon of a whole statement. In a trigger, that follows END."""
    plain = _QUOTED_OR_COMMENT.sub(lambda match: " " if _is_whole_comment(match[0]) else "?", sql)
    return _WHOLE_STATEMENTS.fullmatch(plain.strip()) is not None


def _is_whole_comment(lexeme: str) -> bool:
    return lexeme.startswith("--") or (lexeme.startswith("/*") and lexeme.endswith("*/"))


def view_body(create_view: str) -> str:
    found = re.search(r"\bAS\b", outermost_text(create_view), re.IGNORECASE)
    return create_view[found.end() :] if found else ""


def generating_expressions(create_table: str) -> list[str]:
    """For each column in order, the expression that generates it, or ""."""
    body = create_table[create_table.find("(") + 1 : create_table.rfind(")")]
    expressions, start = [], 0
    for definition in outermost_text(body).split(","):
        found = re.search(r"\bAS\b([^)]*\))", definition, re.IGNORECASE)
        expressions.append(body[start + found.start(1) : start + found.end(1)] if found else "")
        start += len(definition) + 1
    return expressions


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_value(value: object) -> str:
    """A literal that SQLite reads back as exactly this value."""
    match value:
        case None:
            return "NULL"
        case str() if "\0" in value or "\r" in value:
            return quote_value(RawText(value.encode()))
        case str():
            return "'" + value.replace("'", "''") + "'"
        case bytes():
            return f"x'{value.hex()}'"
        case RawText():
            return f"CAST(x'{value.data.hex()}' AS TEXT)"
        case float() if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
    return repr(value)
