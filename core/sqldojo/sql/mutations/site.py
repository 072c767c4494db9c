"""What a mutation rule sees, and what it yields."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.editing import Edit, replacing
from sqldojo.sql.mutations.proofs import Facts, Proofs
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, Source
from sqldojo.sql.syntax import Node, text

N = TypeVar("N", bound=Node)

_MAX_SIBLINGS = 2
_NATURES = {"integer": "number", "real": "number", "timestamp": "date"}


@dataclass
class Mutation:
    kind: str
    node: Node
    """Where the mistake is."""
    edits: list[Edit]
    clause: str = ""
    """If it is not the one that holds `node`."""
    finish: Callable[[str], str] = str
    """Applied to the text of the edited statement."""
    is_equivalent: bool = False
    """It was shown to give the same result on every valid database."""


Mutations = Iterator[Mutation]


def swap(kind: str, node: Node, sql: str, *, is_equivalent: bool = False) -> Mutation:
    return Mutation(kind, node, [replacing(node, sql)], is_equivalent=is_equivalent)


def without(node: Node) -> Edit:
    """Drops an item of a list, a term of AND or OR, or the whole clause if nothing else is in it."""
    parent = node.parent
    assert parent is not None and node.arg_key is not None
    if isinstance(parent, exp.And | exp.Or):
        return replacing(parent, text(parent.right if node is parent.left else parent.left))
    held = parent.args[node.arg_key]
    if isinstance(held, list) and len(held) > 1:
        return parent, node.arg_key, [item for item in held if item is not node]
    if isinstance(parent, exp.Paren | exp.Where | exp.Having | exp.Qualify | exp.Group | exp.Order | exp.Not):
        return without(parent)
    return parent, node.arg_key, None


def name_sql(name: str) -> str:
    return current_dialect.get().name(name)


@dataclass
class Site:
    """One SELECT of the reference."""

    resolved: ResolvedQuery
    scope: Scope
    facts: Facts

    @cached_property
    def proofs(self) -> Proofs:
        return Proofs(self.resolved, self.scope, self.facts)

    @property
    def select(self) -> exp.Select:
        return self.scope.select

    def each(self, *kinds: type[N]) -> list[N]:
        return [node for node in self.scope.nodes if isinstance(node, kinds)]

    def column_sql(self, output: Output, like: Node | None = None) -> str:
        """The column as this query's author would write it."""
        model = like or next(iter(self.each(exp.Column)), None)
        qualified = bool(model.text("table")) if model else len(self.scope.sources) > 1
        alias = output.source.alias if output.source and qualified else ""
        return f"{name_sql(alias)}.{name_sql(output.name)}" if alias else name_sql(output.name)

    def source_of(self, node: Node | None) -> Source | None:
        target = self.resolved.target(node)
        return target.source if target else None

    def is_link(self, node: Node) -> bool:
        """An equality between the columns of two FROM items."""
        if not isinstance(node, exp.EQ):
            return False
        left, right = self.source_of(node.left), self.source_of(node.right)
        return left is not None and right is not None and left is not right

    def values(self, column: Node | Output) -> Sequence[object]:
        """Some of the column's real values."""
        base = self.resolved.base_column(column)
        return self.facts.values(base) if base else ()

    def is_key(self, output: Output) -> bool:
        base = self.resolved.base_column(output)
        table = base.source.table if base and base.source else None
        if base is None or table is None:
            return False
        return base.name in table.primary_key or any(base.name in key.columns for key in table.foreign_keys)

    def siblings(self, column: Node) -> list[Output]:
        """The columns of the same FROM item that are easiest to take for this one."""
        target = self.resolved.target(column)
        if target is None or target.source is None:
            return []
        nature = self._nature(target)
        others = [
            o for o in target.source.outputs if o is not target and o.name and self._nature(o) == nature
        ]
        others.sort(key=lambda o: (self.is_key(o) != self.is_key(target), -_likeness(o.name, target.name)))
        return others[:_MAX_SIBLINGS]

    def _nature(self, output: Output) -> str:
        base = self.resolved.base_column(output)
        if base and base.source and base.source.table and not current_dialect.get().is_lenient:
            kind = next(column.kind for column in base.source.table.columns if column.name == base.name)
            return _NATURES.get(kind, kind)
        value = next(iter(self.values(output)), 0)
        if isinstance(value, str):
            return "date" if value[:4].isdigit() and value[4:5] == "-" else "text"
        return "blob" if isinstance(value, bytes) else "number"


def _likeness(first: str, second: str) -> int:
    first, second = first.lower(), second.lower()
    return sum(first[start : start + 3] in second for start in range(len(first) - 2))
