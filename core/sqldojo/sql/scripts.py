"""The lexical side of scripts: where their statements end, and whether they write."""

import re
from functools import lru_cache

from sqldojo.sandbox.limits import MAX_STATEMENTS
from sqldojo.sandbox.query_errors import QueryFailed
from sqldojo.sql.lexing import DOLLAR_QUOTED, SQL_COMMENT, SQL_QUOTED

LEFT_OPEN = "The script leaves a transaction open, so its changes would be lost. End it with COMMIT."

_LEXEME = re.compile(rf"(?P<comment>{SQL_COMMENT})|{SQL_QUOTED}|{DOLLAR_QUOTED}", re.DOTALL)
_BLOCK = r"create\s++(?:temp\w*+\s++)?trigger\b(?=[^;]*?\bbegin\b).*?(?:;\s*+end\b|\Z)"
_STATEMENT = re.compile(rf"(?![\s;\ufeff])(?:{_BLOCK}|[^;]*[^;\s])", re.IGNORECASE | re.DOTALL)
_DO = re.compile(r"do\s+(?:language\s+\w+\s+)?\$\w*\$", re.IGNORECASE)
_IN_BLOCK = re.compile(r"\b(?:select|insert|update|delete)\b.*?(?=;|\bloop\b|\Z)", re.IGNORECASE | re.DOTALL)
_WRITE = re.compile(
    rf"(?:insert|replace|update|delete|merge|truncate|create|alter|drop)\b|{_DO.pattern}", re.IGNORECASE
)
_TRANSACTION = re.compile(r"(?:begin|start|commit|end|rollback|savepoint|release)\b", re.IGNORECASE)
_WRITE_AFTER_WITH = re.compile(
    r"[()]\s*+(?:(?:insert(?:\s++or\s++\w++)?|replace|merge)\s++into|delete\s++from|update)\s", re.IGNORECASE
)


def masked(sql: str) -> str:
    """`sql` with blanks for its comments, and a question mark for each character of what is quoted."""
    return _LEXEME.sub(lambda match: (" " if match["comment"] else "?") * len(match[0]), sql)


def outermost(sql: str) -> str:
    """As `masked`, with question marks between parentheses too."""
    pieces, depth = [], 0
    for piece in re.split(r"([()])", masked(sql)):
        depth -= piece == ")"
        pieces.append("?" * len(piece) if depth > 0 else piece)
        depth += piece == "("
    return "".join(pieces)


def without_comments(sql: str) -> str:
    return _LEXEME.sub(lambda match: " " if match["comment"] else match[0], sql)


@lru_cache(16)
def statements_of(script: str) -> tuple[str, ...]:
    """Without the comments and semicolons between them."""
    return tuple(script[found.start() : found.end()] for found in _STATEMENT.finditer(masked(script)))


def statements_in_block(statement: str) -> list[str]:
    """The queries and writes in its body, if it is a DO. Some may name its variables."""
    body = statement[start.end() :] if (start := _DO.match(statement)) else ""
    return [body[found.start() : found.end()] for found in _IN_BLOCK.finditer(masked(body))]


def is_write(script: str) -> bool:
    """Whether any of its statements changes rows or definitions."""
    is_one_select = script[:6].lower() == "select" and ";" not in script.rstrip("; \n")
    return not is_one_select and _has_write(script)


@lru_cache(256)
def _has_write(script: str) -> bool:
    return any(
        _WRITE.match(sql) or (sql[:4].lower() == "with" and _WRITE_AFTER_WITH.search(masked(sql)))
        for sql in statements_of(script)
    )


def checked_statements(script: str, max_characters: int) -> tuple[str, ...]:
    """Of untrusted text, which must be within the limits."""
    if len(script) > max_characters:
        raise QueryFailed(f"The script has {len(script):,} characters; the limit is {max_characters:,}.")
    if "\0" in script:
        raise QueryFailed("The script holds a NUL character. Remove it.")
    statements = statements_of(script)
    if not statements:
        raise QueryFailed("The script is empty. Send at least one statement.")
    if len(statements) > MAX_STATEMENTS:
        raise QueryFailed(f"The script has {len(statements):,} statements; the limit is {MAX_STATEMENTS:,}.")
    return statements


def is_about_transaction(statement: str) -> bool:
    return _TRANSACTION.match(statement) is not None
