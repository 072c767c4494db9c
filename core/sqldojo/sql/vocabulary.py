"""The names and constants in a query, read off its text. This is far cheaper than parsing it."""

import re
from typing import NamedTuple

from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.lexing import SQL_COMMENT, SQL_QUOTED

_TOKEN = re.compile(
    rf"{SQL_COMMENT}|((?:'[^']*+')++|{SQL_QUOTED}|\d[\d.]*+|\w++|[<>=!]++|[^\s\w])", re.DOTALL
)
_OPERATORS = frozenset(
    {*"|/%+-:", "cast", "distinct", "over", "like", "glob", "ilike", "case", "collate", "limit"}
)
_STARTS_CONSTANT = "'0123456789"
_COMPARING = ("<", ">", "=", "!")
_SIGNS = {"!=": "<>", "==": "="}
# These mostly stand for the ORDER BY and LIMIT of another query.
_USUAL_FUNCTIONS = frozenset({"min", "max"})


def tokens_of(sql: str) -> list[str]:
    """Without comments."""
    return [token for token in _TOKEN.findall(sql) if token]


class Vocabulary(NamedTuple):
    """In lower case."""

    words: set[str]
    """Names and keywords, unquoted."""
    constants: set[str]
    """Texts, and numbers with the token before each. One that is compared with counts alike in quotes."""
    calls: set[str]
    """The words that stand before a parenthesis, but for min and max."""
    operators: set[str]
    """Those that compute or take apart a value, and those that a NULL or a tie can mislead."""

    @classmethod
    def of(cls, tokens: list[str]) -> "Vocabulary":
        found, before = cls(set(), set(), set(), set()), ""
        for token in map(str.lower, tokens):
            first = token[0]
            if token in _OPERATORS or (token == "in" and before == "not"):
                found.operators.add(token)
            elif first == "(":
                found.calls.add(before)
            elif first not in _STARTS_CONSTANT:
                found.words.add(token[1:-1] if first in '"`[' else token)
            elif before[:1] in _COMPARING and (first != "'" or token[1:-1].isdigit()):
                number = token.strip("'")
                found.constants.add(f"{_SIGNS.get(before, before)} {number}")
            elif first == "'":
                found.constants.add(token[1:-1])
            # A 0 or a 1 that nothing is compared with is a position, or a way of counting.
            elif token not in ("0", "1"):
                found.constants.add(f"{before if not before.isalpha() or before == 'limit' else ''} {token}")
            before = token
        found.calls.difference_update(_USUAL_FUNCTIONS)
        return found

    def goes_beyond(self, known: "Vocabulary", columns: frozenset[str]) -> bool:
        """Whether it has constants, operations or some of these columns that the other lacks."""
        calls = self.calls - known.calls
        return bool(
            self.constants - known.constants - known.words
            or calls & current_dialect.get().functions
            or "extract" in calls
            or (self.words - known.words) & columns
            or self.operators - known.operators
        )
