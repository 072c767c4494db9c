"""What a reference says about the data by the way that it is written: what repeats, and what may be NULL."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot import exp

from sqldojo.sql.conditions import Conditions, Link
from sqldojo.sql.editing import Edit, text_with
from sqldojo.sql.probe.chance import term_expression, windows_in
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, base_columns
from sqldojo.sql.syntax import COMPARISONS, Node, first_argument, function_name, is_aggregate, raw, text
from sqldojo.sql.uniqueness import Uniqueness, is_outer

_STRUCTURAL = frozenset(
    {
        "lag",
        "lead",
        "first_value",
        "last_value",
        "round",
        "iif",
        "count",
        "sum",
        "avg",
        "min",
        "max",
        "total",
        "coalesce",
        "ifnull",
        "nullif",
        "lower",
        "upper",
    }
)


class Repeat(NamedTuple):
    """Some part of the SELECT has nothing to do unless several of its rows agree on the `nodes`."""

    scope: Scope
    nodes: list[Node]
    after_grouping: bool = False


def repeats_in(resolved: ResolvedQuery) -> Iterator[Repeat]:
    meeting = set(_sides_that_must_meet(resolved))
    for scope in resolved.scopes:
        select = scope.select
        terms = Uniqueness(resolved).group_terms(scope)
        if scope.is_grouped:
            yield Repeat(scope, terms)
        elif select.args.get("distinct") or scope in meeting:
            yield Repeat(scope, scope.shown)
        for call in scope.nodes:
            if is_aggregate(call) and call.expressions and isinstance(call.expressions[0], exp.Distinct):
                yield Repeat(scope, [*terms, first_argument(call)])
        sorts = [
            (window.args.get("partition_by") or [], window.args.get("order")) for window in windows_in(select)
        ]
        sorts += [([], select.args["order"])] if select.args.get("order") else []
        for partition, order in sorts:
            keys = (
                [term_expression(term.this, scope, resolved) for term in order.expressions] if order else []
            )
            # A last sort key says that those before it can tie.
            yield Repeat(scope, partition + keys[:-1], after_grouping=True)


def _sides_that_must_meet(resolved: ResolvedQuery) -> Iterator[Scope]:
    """An INTERSECT that filters one table by the same column twice asks for two rows with one value."""
    for compound in resolved.compounds:
        sides = [scope for side in (compound.left, compound.right) if (scope := resolved.scope_of(side))]
        tested = [
            {(column.table_name, column.name) for column in base_columns([where], resolved)}
            for scope in sides
            if len(scope.sources) == 1 and (where := scope.select.args.get("where"))
        ]
        if isinstance(compound, exp.Intersect) and len(tested) == 2 and tested[0] == tested[1]:
            yield sides[0]


def ties_in(resolved: ResolvedQuery) -> Iterator[Output]:
    """The columns whose ties a comparison of two rows goes on to break, by an OR or as a tuple."""
    for node in (node for scope in resolved.scopes for node in scope.nodes if isinstance(node, COMPARISONS)):
        if isinstance(node.this, exp.Tuple) and not isinstance(node, exp.EQ | exp.NEQ):
            pairs = list(zip(node.this.expressions, node.expression.expressions, strict=False))[:-1]
        elif isinstance(node, exp.EQ) and isinstance(node.parent, exp.And) and node.find_ancestor(exp.Or):
            pairs = [(node.this, node.expression)]
        else:
            continue
        for left, right in (map(resolved.base_column, pair) for pair in pairs):
            if left and right and (left.table_name, left.name) == (right.table_name, right.name):
                yield left


def maybe_null_in(resolved: ResolvedQuery) -> Iterator[Node]:
    """The expressions whose NULLs it tests for, replaces, compares or sorts in a place of its own."""
    for scope in resolved.scopes:
        for node in scope.nodes:
            if function_name(node) in ("coalesce", "ifnull"):
                yield node.expressions[0]
            elif isinstance(node, exp.Is):
                yield node.this
            elif isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
                yield from (node.this, node.expression)
            elif isinstance(node, exp.Ordered) and text(node).endswith((" NULLS FIRST", " NULLS LAST")):
                yield term_expression(node.this, scope, resolved)


def nulls_in(resolved: ResolvedQuery, conditions: Conditions) -> list[Output]:
    """The columns whose NULLs the reference takes care of."""
    found = [column for test in conditions.tests if test.asks_for_null for column in test.columns]
    found += filter(None, map(resolved.base_column, maybe_null_in(resolved)))
    found = [column for column in found if column.source and not is_outer(column.source)]
    for link in conditions.links:
        for own, other in ((link.left, link.right), (link.right, link.left)):
            if (
                other.source
                and other.source.table
                and is_outer(other.source)
                and (other.name,) == other.source.table.primary_key
            ):
                found.append(own)
    return found


def is_negated(scope: Scope) -> bool:
    """Whether the query asks for what this SELECT does not find."""
    node: Node = scope.select
    while node.parent is not None:
        if isinstance(node.parent, exp.Not) or (
            isinstance(node.parent, exp.Except) and node.arg_key == "expression"
        ):
            return True
        node = node.parent
    return False


def orphans_in(links: list[Link]) -> set[tuple[str, str]]:
    """Pairs of tables of which the reference expects rows in the first that have no match in the second."""
    return {
        (own.table_name, other.table_name)
        for link in links
        for own, other in ((link.left, link.right), (link.right, link.left))
        if own.source
        and other.source
        and (
            (is_outer(other.source) and not is_outer(own.source))
            or (is_negated(other.source.scope) and not is_negated(own.source.scope))
        )
    }


def reshaped_in(resolved: ResolvedQuery) -> list[Output]:
    """The columns whose values a function takes apart or puts together."""
    calls = [
        node
        for scope in resolved.scopes
        for node in scope.nodes
        if isinstance(node, exp.DPipe)
        or (
            isinstance(node, exp.Func)
            and not isinstance(node, exp.Connector | exp.Case | exp.If | exp.Exists)
            and function_name(node) not in _STRUCTURAL
        )
    ]
    return base_columns(calls, resolved)


def zero_columns(resolved: ResolvedQuery) -> tuple[tuple[int, ...], str]:
    """The result's columns that an ungrouped aggregate makes NULL where it meets no rows.

    If that is the outermost SELECT's own, also a query that counts the rows which it meets.
    """

    def is_total(node: Node, seen: set[int]) -> bool:
        for part in node.walk():
            if (
                is_aggregate(part)
                and (select := part.find_ancestor(exp.Select))
                and not select.args.get("group")
            ):
                return True
            origin = resolved.origin(part) if isinstance(part, exp.Column) else None
            if isinstance(origin, Node) and id(origin) not in seen:
                seen.add(id(origin))
                if is_total(origin, seen):
                    return True
        return False

    root, outputs = resolved.scope_of(resolved.tree), resolved.outputs(resolved.tree)
    places = tuple(
        place
        for place, output in enumerate(outputs)
        if output.expression and is_total(output.expression, set())
    )
    if not (places and root and root.is_grouped and not root.select.args.get("group")):
        return places, ""
    edits: list[Edit] = [(root.select, "expressions", [raw("count(*)")]), (root.select, "order", None)]
    return places, text_with(root.select, edits)
