"""All that is read from a query in order to test it. This is where sqlglot loads."""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from sqldojo.engines.base import Checked
from sqldojo.sql.conditions import Conditions
from sqldojo.sql.lexing import view_body
from sqldojo.sql.schema import Schema
from sqldojo.sql.scopes import ResolvedQuery
from sqldojo.sql.sizes import Size, sizes_in
from sqldojo.sql.syntax import Unreadable, parse
from sqldojo.sql.vocabulary import Vocabulary, tokens_of

T = TypeVar("T")

STRICT = "SQLDOJO_STRICT"
"""If this variable is set, as it is in the tests, a fault of the analysis itself is raised."""


class Analysis:
    """Whatever cannot be read from the query is done without, and `degraded` says why."""

    def __init__(self, statement: Checked, schema: Schema) -> None:
        self.statement = statement
        self.degraded = ""
        self.resolved: ResolvedQuery | None = None
        self._schema = schema
        tree = parse(statement.sql)
        if tree is None:
            self.degraded = "sqlglot cannot read it"
        else:
            self.resolved = self._guarded(lambda: ResolvedQuery(tree, schema))

    def read(self, reader: Callable[[ResolvedQuery], T]) -> T | None:
        resolved = self.resolved
        return self._guarded(lambda: reader(resolved)) if resolved else None

    def _guarded(self, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except RecursionError:
            self.degraded = "it is nested too deeply"
        except Unreadable as error:
            self.degraded = str(error)
        except (LookupError, AttributeError, TypeError, ValueError, AssertionError) as error:
            if os.environ.get(STRICT):
                raise
            self.degraded = f"sqldojo misread it ({error!r:.200}), which is worth reporting"
        return None

    @cached_property
    def conditions(self) -> Conditions | None:
        return self.read(Conditions)

    @cached_property
    def sizes(self) -> list[Size]:
        links = self.conditions.links if self.conditions else []
        return self.read(lambda resolved: sizes_in(resolved, links)) or []

    @cached_property
    def tokens(self) -> list[str]:
        return tokens_of(self.statement.sql)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.tokens)

    @cached_property
    def words(self) -> set[str]:
        return self.vocabulary.words | Vocabulary.of(self._tokens_behind).words

    @property
    def length(self) -> int:
        return len(self.tokens) + len(self._tokens_behind)

    @cached_property
    def _tokens_behind(self) -> list[str]:
        """Those of the views and generated columns that it reads through."""
        tokens = []
        for table in self._schema.tables:
            if table.name in self.statement.tables and table.kind == "view":
                tokens += tokens_of(view_body(table.sql))
            elif table.name in self.statement.tables and any(column.generated for column in table.columns):
                tokens += tokens_of(table.sql)
        return tokens

    @cached_property
    def numbers(self) -> list[int]:
        """Its whole constants, also those inside a text such as '-30 days'."""
        found = [token.strip("'+-").partition(" ")[0] for token in self.tokens if token[0] in "'0123456789"]
        return [
            int(digits)
            for digits in dict.fromkeys(found)
            if digits.isdecimal() and 1 < int(digits[:9]) < 10**6
        ]
