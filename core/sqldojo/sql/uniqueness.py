"""Proves that some expressions pick out at most one row of a SELECT."""

from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from sqldojo.sql.probe.chance import term_expression
from sqldojo.sql.schema import Table
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, Source
from sqldojo.sql.syntax import Node, conjuncts, is_aggregate, text

KeysOf = Callable[[Table], Iterable[Sequence[str]]]


def declared_keys(table: Table) -> list[tuple[str, ...]]:
    """Those that cannot be NULL."""
    firm = {column.name for column in table.columns if column.not_null}.union(table.primary_key)
    return [key for key in table.unique_keys if firm.issuperset(key)]


class Uniqueness:
    """A False answer means only that no proof was found."""

    def __init__(self, resolved: ResolvedQuery, keys_of: KeysOf = declared_keys) -> None:
        self._resolved = resolved
        self._keys_of = keys_of
        self._open: set[Scope] = set()
        self._known_equalities: dict[Scope, list[tuple[Output, Node | Output]]] = {}

    def group_terms(self, scope: Scope) -> list[Node]:
        group = scope.select.args.get("group")
        terms = [term_expression(term, scope, self._resolved) for term in group.expressions] if group else []
        is_all = group is not None and group.args.get("all")
        return [node for node in scope.shown if not any(map(is_aggregate, node.walk()))] if is_all else terms

    def fixes_result(self, scope: Scope, nodes: Sequence[Node], *, after_distinct: bool = True) -> bool:
        """Whether no two rows that the SELECT gives agree on all of `nodes`."""
        if after_distinct and scope.select.args.get("distinct") and self.fixes(scope, nodes, scope.shown):
            return True
        if scope.is_grouped:
            return self.fixes(scope, nodes, self.group_terms(scope))
        return self.fixes_rows(scope, nodes)

    def fixes_rows(self, scope: Scope, nodes: Sequence[Node | Output]) -> bool:
        """The same for the rows that it reads, before any grouping."""
        return len(self.fixed_sources(scope, nodes)) == len(scope.sources)

    def fixed_sources(
        self, scope: Scope, nodes: Sequence[Node | Output], given: Iterable[Source] = ()
    ) -> set[Source]:
        """The FROM items of which `nodes`, with one row of each `given` one, leave one row."""
        return self._closure(scope, nodes, given)[1]

    def fixes(self, scope: Scope, nodes: Sequence[Node], others: Sequence[Node]) -> bool:
        """Whether rows that agree on `nodes` also agree on `others`."""
        known = self._closure(scope, nodes)[0]
        written = {text(node).lower() for node in nodes if not isinstance(node, exp.Column)}
        return all(
            self._is_known(other, scope, known) or (bool(written) and text(other).lower() in written)
            for other in others
        )

    def _is_known(self, node: Node, scope: Scope, known: set[Output]) -> bool:
        if isinstance(node, exp.Column):
            target = self._resolved.target(node)
            if target and target.source is None and target.expression:
                return self._is_known(target.expression.unalias(), scope, known)
            return target in known or bool(target and target.source and target.source.scope is not scope)
        if is_aggregate(node) or isinstance(node, exp.Window):
            return False
        if isinstance(node, exp.Query):
            own = [
                c
                for c in node.find_all(exp.Column)
                if (t := self._resolved.target(c)) and t.source in scope.sources
            ]
            return all(self._resolved.target(column) in known for column in own)
        return all(self._is_known(child, scope, known) for child in node.iter_expressions())

    def _closure(
        self, scope: Scope, nodes: Sequence[Node | Output], given: Iterable[Source] = ()
    ) -> tuple[set[Output], set[Source]]:
        fixed = set(given)
        known = {target for node in nodes if (target := self._column(node, scope))}
        known.update(*(source.outputs for source in fixed))
        if (equalities := self._known_equalities.get(scope)) is None:
            equalities = self._known_equalities[scope] = self._equalities(scope)
        size = -1
        while size < (size := len(known) + len(fixed)):
            for target, other in equalities:
                if other in known if isinstance(other, Output) else self._is_known(other, scope, known):
                    known.add(target)
            for source in scope.sources:
                if source not in fixed and self._is_fixed(source, known):
                    fixed.add(source)
                    known.update(source.outputs)
        return known, fixed

    def _column(self, node: Node | Output, scope: Scope) -> Output | None:
        if isinstance(node, Output):
            return node
        target = self._resolved.target(term_expression(node.unnest(), scope, self._resolved))
        return target if target and target.source in scope.sources else None

    def _equalities(self, scope: Scope) -> list[tuple[Output, Node | Output]]:
        """Each column with what it must equal. An outer join binds only its own far side."""
        found: list[tuple[Output, Node | Output]] = []
        for left, right in scope.shared:
            found += [(right, left), (left, right)][: 1 if right.source and is_outer(right.source) else 2]
        where = scope.select.args.get("where")
        joins = [join for join in scope.select.args.get("joins") or () if join.side in ("", "LEFT")]
        for clause, condition in [
            (None, where and where.this),
            *((join, join.args.get("on")) for join in joins),
        ]:
            for term in conjuncts(condition):
                for one, other in (
                    ((term.this, term.expression), (term.expression, term.this))
                    if isinstance(term, exp.EQ)
                    else ()
                ):
                    target = self._column(one, scope) if isinstance(one, exp.Column) else None
                    if (
                        target
                        and target.source
                        and (not clause or not clause.side or target.source.node is clause.this)
                    ):
                        found.append((target, other))
        return found

    def _is_fixed(self, source: Source, known: set[Output]) -> bool:
        if source.table:
            names = {output.name for output in source.outputs if output in known}
            return any(names.issuperset(key) for key in self._keys_of(source.table))
        if isinstance(source.query, exp.SetOperation):
            return bool(source.query.args.get("distinct")) and known.issuperset(source.outputs)
        inner = self._resolved.scope_of(source.query)
        if inner is None or inner in self._open:
            return False
        self._open.add(inner)
        nodes = [
            output.expression.unalias() for output in source.outputs if output in known and output.expression
        ]
        limit = inner.select.args.get("limit")
        is_fixed = (limit is not None and limit.text("expression") == "1") or self.fixes_result(inner, nodes)
        self._open.remove(inner)
        return is_fixed


def is_outer(source: Source) -> bool:
    return isinstance(source.node.parent, exp.Join) and bool(source.node.parent.side)
