"""Splits PostgreSQL's text into tokens and statements. No guard rests on it: the server has the last word."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sqldojo import READ_ONLY, QueryFailed

MAX_COMMENT_NESTING = 5
_QUERY_STARTS = ("select", "with", "values", "table", "(")


def _block_comment(depth: int) -> str:
    inner = rf"{_block_comment(depth - 1)}|" if depth else ""
    return rf"/\*(?:[^*/]++|{inner}\*(?!/)|/)*+(?:\*/)?"


_COMMENT = rf"--[^\n\r]*+|{_block_comment(MAX_COMMENT_NESTING)}"
_LETTER = r"[^\x00-@\[-^`{-\x7f]"
_WORD = rf"{_LETTER}[^\x00-#%-/:-@\[-^`{{-\x7f]*+"
_STRING = (
    r"[eE]'(?:[^'\\]++|\\.|'')*+'?|(?:[uU]&)?'(?:[^']++|'')*+'?"
    rf"|(?P<tag>\$(?:{_LETTER}\w*+)?\$).*?(?:(?P=tag)|\Z)"
)
_NAME = r'"(?:[^"]++|"")*+"?'
_BLANK = re.compile(rf"(?:[\s\ufeff;]++|{_COMMENT})*+")
_TOKEN = re.compile(
    rf"(?P<comment>{_COMMENT})|(?P<string>{_STRING})|(?P<name>{_NAME})|(?P<word>{_WORD})|(?P<sign>::|\S)",
    re.DOTALL,
)
_STATEMENT = re.compile(rf"(?:{_COMMENT}|{_STRING}|{_NAME}|{_WORD}|[\d\s(),.]++|[^;])*+", re.DOTALL)


def starts(*patterns: str) -> re.Pattern[str]:
    """Matches any of these first words, in any case. A space stands for any blanks."""
    return re.compile(rf"(?:{'|'.join(patterns)})\b".replace(" ", r"\s+"), re.IGNORECASE)


_HOLDS_STATEMENTS = starts("CREATE (OR REPLACE )?(FUNCTION|PROCEDURE|RULE)")


class Token(NamedTuple):
    kind: str
    """One of `string`, `name` (in double quotes), `word` and `sign`."""
    text: str
    """In lower case, if it is a word."""
    start: int
    end: int


def tokens(sql: str, start: int = 0) -> Iterator[Token]:
    for match in _TOKEN.finditer(sql, start):
        if (kind := match.lastgroup or "") != "comment":
            yield Token(kind, match[0].lower() if kind == "word" else match[0], *match.span())


def statement_start(sql: str, position: int) -> int:
    """Skips blanks, comments and semicolons."""
    return _end_of(_BLANK, sql, position)


def statement_end(sql: str, start: int) -> int:
    if not _HOLDS_STATEMENTS.match(sql, start):
        return _end_of(_STATEMENT, sql, start)
    depth = 0
    for token in tokens(sql, start):
        if token.text == ";" and depth <= 0:
            return token.start
        depth += (token.text in ("(", "atomic", "case")) - (token.text in (")", "end"))
    return len(sql)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def split(sql: str, max_characters: int) -> list[str]:
    """Untrusted text's statements, less the comments and semicolons between them."""
    if len(sql) > max_characters:
        raise QueryFailed(f"The query has {len(sql):,} characters; the limit is {max_characters:,}.")
    if "\0" in sql:
        raise QueryFailed("The query holds a NUL character. Remove it.")
    found, end = [], 0
    while (start := statement_start(sql, end)) < len(sql):
        end = statement_end(sql, start) if ";" in sql else len(sql)
        found.append(sql[start:end])
    if not found:
        raise QueryFailed("The query is empty. Send a SQL statement.")
    return found


def single_query(sql: str, max_characters: int) -> str:
    first, *others = split(sql, max_characters)
    if next(tokens(first)).text not in _QUERY_STARTS:
        raise QueryFailed(f"{READ_ONLY} This one starts with {first[:20].split()[0]!r}.")
    if others:
        raise QueryFailed(f"{READ_ONLY} Remove what follows the first semicolon.")
    return first


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
