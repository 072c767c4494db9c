"""Rewrites the clock's keywords, which the server cannot replace, as calls of clock.sql's functions."""

import re

from sqldojo_packs.postgres.lexing import MAX_COMMENT_NESTING, starts, tokens
from sqldojo_packs.postgres.session import Session

_KEYWORDS = ("current_date", "current_timestamp", "current_time", "localtimestamp", "localtime")
_KEYWORD = re.compile("current_(date|time)|localtime", re.IGNORECASE)
_CALL = re.compile(rf'"({"|".join(_KEYWORDS)})"(?:\(\))?')
_ADDED = re.compile(
    r" pg_catalog\.sqldojo_frozen\(\(SELECT |\)::pg_catalog\.text /\*sqldojo\*/\)"
    r"|::sqldojo_query\b|sqldojo_in_utc"
)
_JSON_CALL = re.compile(r"\bjson_(value|query|exists|table)\s*[(/-]", re.IGNORECASE)
_JSON_DOMAIN = re.compile(r'"sqldojo (?:query|value) ([^"]*)"')
_MAY_HAVE_CODE = starts("DO", "(CREATE|ALTER)(?! (TABLE|VIEW|INDEX|UNIQUE|SEQUENCE))")


def frozen(sql: str, session: Session) -> str:
    """The server does it for code in strings, for JSON, and for comments that `tokens` may not follow."""
    if (
        _MAY_HAVE_CODE.match(sql)
        or _JSON_CALL.search(sql)
        or (sql.count("/*") > MAX_COMMENT_NESTING and _KEYWORD.search(sql))
    ):
        return session.value("SELECT pg_catalog.sqldojo_frozen($1)", sql)
    if not _KEYWORD.search(sql):
        return sql
    found, pieces, position = list(tokens(sql)), [], 0
    texts = ["", *(token.text for token in found), ""]
    for before, token, after in zip(texts, found, texts[2:], strict=False):
        if token.text in _KEYWORDS and before not in (".", "as"):
            pieces += [sql[position : token.start], f'"{token.text}"', "()" * (after != "(")]
            position = token.end
    return "".join(pieces) + sql[position:]


def as_written(definition: str) -> str:
    """A definition from the catalog, less what was done to it here, in code.sql and in json.sql."""
    definition = _JSON_DOMAIN.sub(r"\1", _ADDED.sub("", definition))
    return _CALL.sub(lambda match: match[1].upper(), definition)
