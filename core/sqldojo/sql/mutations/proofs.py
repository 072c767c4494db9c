"""Small proofs that a change to a SELECT leaves its result alone. Without one, it counts as a mistake."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from sqlglot import exp

from sqldojo.sql.probe.chance import definitions, term_expression
from sqldojo.sql.schema import ForeignKey, Table
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, Source
from sqldojo.sql.syntax import COMPARISONS, Node, conjuncts, first_argument, function_name, whole_number
from sqldojo.sql.uniqueness import Uniqueness, is_outer

_RANKS = frozenset({"row_number", "rank", "dense_rank", "ntile"})
_KEEP_DECIMALS = frozenset({"sum", "total", "min", "max", "lag", "lead", "coalesce", "ifnull", "abs"})
_SKIP_NULLS = frozenset({"count", "sum", "total", "avg", "min", "max"})
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SIGNS: dict[type, str] = dict(zip(COMPARISONS, ("=", "<>", ">", ">=", "<", "<="), strict=True))
_FAR = 10**15


class Facts(Protocol):
    """What holds on every valid database, of the columns of base tables."""

    def values(self, column: Output) -> Sequence[object]:
        """Some of its real values."""

    def codes(self, column: Output) -> Sequence[object] | None:
        """All the values that it can take, if they are few."""

    def numbers(self, column: Output) -> tuple[float, float, int] | None:
        """Its least and greatest possible value and its decimals, if it holds numbers."""

    def may_be_null(self, column: Output) -> bool: ...

    def unique_keys(self, table: Table) -> Sequence[Sequence[str]]:
        """Those that are never NULL."""

    def foreign_keys(self, table: Table) -> Sequence[ForeignKey]: ...


def is_read_as_set(query: Node) -> bool:
    holder = query.parent
    return not query.args.get("limit") and (
        isinstance(holder, exp.Exists)
        or (isinstance(holder, exp.Subquery) and holder.arg_key == "query")
        or (isinstance(holder, exp.SetOperation) and bool(holder.args.get("distinct")))
    )


def _needs_two_rows(term: Node) -> bool:
    if not isinstance(term, exp.GT | exp.GTE | exp.EQ) or function_name(term.left) != "count":
        return False
    return (whole_number(term.right) or 0) + isinstance(term, exp.GT) >= 2


class Proofs:
    def __init__(self, resolved: ResolvedQuery, scope: Scope, facts: Facts) -> None:
        self._resolved, self._scope, self._facts = resolved, scope, facts
        self.unique = Uniqueness(resolved, facts.unique_keys)

    def duplicates_are_moot(self) -> bool:
        """The SELECT gives none, or whatever reads it drops them."""
        return is_read_as_set(self._scope.select) or self.unique.fixes_result(
            self._scope, self._scope.shown, after_distinct=False
        )

    def needs_one_row_for(self, source: Source) -> bool:
        """Whether keeping one row for each of this FROM item's, in place of any DISTINCT, changes nothing."""
        scope = self._scope
        fixed = self.unique.fixed_sources(scope, [], [source])
        if is_read_as_set(scope.select):
            return all((target := self._resolved.target(n)) and target.source in fixed for n in scope.shown)
        return len(fixed) == len(scope.sources) and not scope.select.args.get("distinct")

    def differs_in_group(self, node: Node | Output) -> bool:
        return self.unique.fixes_rows(self._scope, [*self.unique.group_terms(self._scope), node])

    def group_alike(self, first: Sequence[Node], second: Sequence[Node]) -> bool:
        return self.unique.fixes(self._scope, first, second) and self.unique.fixes(self._scope, second, first)

    def leave_no_ties(self, terms: Sequence[Node], window: exp.Window | None = None) -> bool:
        """Whether these terms of an ORDER BY settle the order."""
        keys = [term_expression(term.this, self._scope, self._resolved) for term in terms]
        keys += [
            key
            for link in (definitions(window, self._scope) if window else ())
            for key in link.args.get("partition_by") or ()
        ]
        return self.unique.fixes_result(self._scope, keys, after_distinct=window is None)

    def is_never_null(self, node: Node | Output, *, where_joined: bool = False) -> bool:
        """`where_joined` leaves aside the rows in which an outer join found nothing."""
        if isinstance(node, exp.Column | Output):
            target = node if isinstance(node, Output) else self._resolved.target(node)
            if target is None or target in self._filtered(self._scope.sources):
                return target is not None
            if target.source and is_outer(target.source) and not where_joined:
                return False
            return (
                self.is_never_null(target.expression)
                if target.expression
                else not self._facts.may_be_null(target)
            )
        if isinstance(node, exp.Alias | exp.Paren | exp.Window):
            return self.is_never_null(node.this)
        if function_name(node) in ("coalesce", "ifnull"):
            return any(map(self.is_never_null, node.expressions))
        return isinstance(node, exp.Literal) or function_name(node) in _RANKS | {"count"}

    def _filtered(self, sources: Sequence[Source]) -> list[Output | None]:
        """The columns that WHERE, or the ON of these sources' inner joins, lets through only if not NULL."""
        where = self._scope.select.args.get("where")
        conditions = [where and where.this] + [
            s.node.parent.args.get("on") for s in sources if s.node.parent and not is_outer(s)
        ]
        nodes: list[Node | None] = []
        for term in (term for condition in conditions for term in conjuncts(condition)):
            is_not_null = (
                isinstance(term, exp.Not)
                and isinstance(term.this, exp.Is)
                and isinstance(term.this.expression, exp.Null)
            )
            if isinstance(term, (*COMPARISONS, exp.In, exp.Between, exp.Like)) or is_not_null:
                term = term.this if is_not_null else term
                nodes += [term.this, term.args.get("expression")]
        nodes += [
            a
            for node in nodes
            if function_name(node) in ("strftime", "date", "lower", "upper", "substr") and node
            for a in node.expressions
        ]
        shared = [
            column
            for pair in self._scope.shared
            if pair[1].source in sources and pair[1].source and not is_outer(pair[1].source)
            for column in pair
        ]
        return [*map(self._resolved.target, nodes), *shared]

    def needs_a_match(self, join: exp.Join) -> bool:
        """Whether an outer join there would give what an inner one does."""
        sources = self._scope.sources
        place = next(place for place, source in enumerate(sources) if source.node is join.this)
        source = sources[place]
        if any(column and column.source is source for column in self._filtered(sources[place + 1 :])):
            return join.side in ("", "LEFT")
        pairs: list[tuple[Output | None, Output | None]] = [
            pair for pair in self._scope.shared if pair[1].source is source
        ]
        for term in conjuncts(join.args.get("on")):
            if not isinstance(term, exp.EQ):
                return False
            left, right = map(self._resolved.target, (term.left, term.right))
            pairs.append((right, left) if left and left.source is source else (left, right))
        return join.side in ("", "LEFT") and self._follows_key(pairs, source)

    def ignores_unmatched(self, join: exp.Join) -> bool:
        """Whether the rows that an outer join would add there leave no trace in the aggregates."""
        scope = self._scope
        if len(scope.sources) != 2 or not scope.is_grouped:
            return False

        def is_joined(node: Node) -> bool:
            target = self._resolved.target(node)
            return bool(target and target.source and target.source.node is join.this)

        terms, having = self.unique.group_terms(scope), scope.select.args.get("having")
        if not terms:
            return all(
                function_name(node) in _SKIP_NULLS and is_joined(first_argument(node)) for node in scope.shown
            )
        return (
            any(map(_needs_two_rows, conjuncts(having and having.this)))
            and not any(is_joined(column) for term in terms for column in term.find_all(exp.Column))
            and scope.sources[0] in self.unique.fixed_sources(scope, terms)
        )

    def _follows_key(self, pairs: list[tuple[Output | None, Output | None]], parent: Source) -> bool:
        names, child = set(), None
        for own, other in pairs:
            base = self._resolved.base_column(own)
            if not (own and base and base.source and other and other.source is parent and parent.table):
                return False
            if self._facts.may_be_null(base) or (own.source and is_outer(own.source)):
                return False
            names.add((base.name, other.name))
            child = base.source.table
        keys = self._facts.foreign_keys(child) if child and parent.table else ()
        return any(
            parent.table
            and key.parent == parent.table.name
            and set(zip(key.columns, key.parent_columns, strict=True)) == names
            for key in keys
        )

    def decimals(self, node: Node | None) -> float:
        """The most that the value can have, noise apart."""
        origin = self._resolved.origin(node)
        if isinstance(origin, Output):
            numbers = self._facts.numbers(origin)
            return numbers[2] if numbers else math.inf
        if isinstance(origin, exp.Literal) and not origin.is_string:
            return len(origin.name.partition(".")[2].rstrip("0"))
        if isinstance(origin, exp.Window | exp.Filter | exp.Neg):
            return self.decimals(origin.this)
        if isinstance(origin, exp.Add | exp.Sub | exp.Mul):
            sides = self.decimals(origin.left), self.decimals(origin.right)
            return sum(sides) if isinstance(origin, exp.Mul) else max(sides)
        if origin is not None and function_name(origin) in _KEEP_DECIMALS:
            return max(map(self.decimals, [first_argument(origin), *origin.expressions[1:]]))
        return 0 if function_name(origin) in _RANKS | {"count"} else math.inf

    def compare_alike(self, comparison: Node, sign: str) -> bool:
        """Whether another operator passes the same of the values that the left side can take."""
        constant = comparison.expression
        if not isinstance(constant, exp.Literal) or not (
            constant.is_string or constant.name.replace(".", "", 1).isdigit()
        ):
            return False
        value = constant.name if constant.is_string else float(constant.name)
        options = self._options(comparison.this, value)
        own, other = _OPERATORS[_SIGNS[type(comparison)]], _OPERATORS[sign]
        is_comparable = options and all(isinstance(option, str) == constant.is_string for option in options)
        return bool(is_comparable) and all(own(option, value) == other(option, value) for option in options)

    def _options(self, node: Node, value: object) -> Sequence[object]:
        """Values that stand for all that the expression can take, as far as one comparison can tell."""
        origin = self._resolved.origin(node)
        call = origin.this if isinstance(origin, exp.Window) else origin
        numbers: tuple[float, float, int] | None = None
        if isinstance(origin, Output):
            if (codes := self._facts.codes(origin)) is not None:
                return codes
            numbers = self._facts.numbers(origin)
        elif isinstance(call, Node) and function_name(call) in _RANKS | {"count"}:
            is_of_rows = isinstance(first_argument(call), exp.Star) and bool(
                self._scope.select.args.get("group")
            )
            numbers = (int(function_name(call) != "count" or (is_of_rows and call is node)), math.inf, 0)
        if numbers is None or not isinstance(value, float):
            return ()
        low, high, decimals = numbers
        near = [value] * (round(value, decimals) == value)
        return [option for option in (*near, max(low, -_FAR), min(high, _FAR)) if low <= option <= high]
