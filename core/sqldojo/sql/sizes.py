"""The numbers of rows that a reference is sensitive to: its HAVING, window, LIMIT and OFFSET constants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from sqlglot import exp

from sqldojo.sql.conditions import PREDICATES, Link, operands
from sqldojo.sql.probe.chance import depends_on_order, term_expression, windows_in
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, base_columns
from sqldojo.sql.syntax import Node, function_name, is_aggregate, whole_number

MAX_SIZE = 1000
_MAX_RESULT = 10_000
_MAX_DENOMINATOR = 20
_SHARE = re.compile(r"\d+(\.\d+)?")
_COUNTS = frozenset({"count", "row_number", "rank", "dense_rank"})
# A small sum is often a count in disguise. A large one is reached with large values instead.
_MAX_SUM = 20
_SEQUENCE = 9
USUAL_GROUP = 2


@dataclass
class Size:
    """About `count` rows are needed that agree on the `held` columns and differ in the `spread` ones."""

    count: int
    held: list[Output]
    spread: list[Output]
    is_exact: bool = False
    """A share such as 60% can be met only by just so many rows, of which any may pass."""
    has_gaps: bool = False
    """About half of the rows should fail the filter, so that a window has runs of them to step over."""


def sizes_in(resolved: ResolvedQuery, links: list[Link]) -> list[Size]:
    owners = {id(node): scope for scope in resolved.scopes for node in scope.nodes}
    found = []
    for scope in resolved.scopes:
        for predicate in (node for node in scope.nodes if isinstance(node, PREDICATES)):
            numbers = [number for part in operands(predicate) if (number := whole_number(part))]
            shares = [
                float(part.name)
                for part in operands(predicate)
                if isinstance(part, exp.Literal) and _SHARE.fullmatch(part.name)
            ]
            for call in _calls_behind(predicate, resolved, set()) if shares else ():
                name = function_name(call)
                if (name in _COUNTS or name in ("sum", "avg")) and id(call) in owners:
                    held = _held(call, owners[id(call)], resolved, links)
                    if call.find_ancestor(exp.Div) or name == "avg":
                        found += [
                            Size(n, held, [], is_exact=True) for share in shares if (n := _denominator(share))
                        ]
                    else:
                        found += _counted(call, numbers, held, resolved)
        for window in windows_in(scope.select):
            parts = (
                [
                    *window.this.expressions,
                    *(frame.iter_expressions() if (frame := window.args.get("spec")) else ()),
                ]
                if window.this
                else []
            )
            held = base_columns(window.args.get("partition_by") or [], resolved)
            spread = base_columns([window.args.get("order")], resolved)
            found += [Size(number + 2, held, spread) for part in parts if (number := whole_number(part))]
            if spread and scope.select.args.get("where"):
                found.append(Size(_SEQUENCE, held, spread, has_gaps=True))
        # Whatever the constants, groups of a few rows show how aggregates and windows differ.
        calls = [node for node in scope.nodes if is_aggregate(node) or isinstance(node.parent, exp.Window)]
        for key in dict.fromkeys(tuple(_held(call, scope, resolved, links)) for call in calls):
            found += [Size(USUAL_GROUP, list(key), base_columns(calls, resolved))] if key else []
    for query in [*(scope.select for scope in resolved.scopes), *resolved.compounds]:
        bounds = [query.args[key].expression for key in ("limit", "offset") if query.args.get(key)]
        if count := sum(whole_number(bound) or 0 for bound in bounds):
            found += [result_of(count + 1, query, resolved)] if count > 1 else []
    return [size for size in found if size.count <= (MAX_SIZE if size.held else _MAX_RESULT) + 2]


def _counted(call: Node, numbers: list[int], held: list[Output], resolved: ResolvedQuery) -> list[Size]:
    """Rows that agree on what the call's own condition reads are all counted, or none is."""
    name, branches = function_name(call), list(call.find_all(exp.If))
    conditions = [branch.this for branch in branches]
    conditions += [call.parent.expression] if isinstance(call.parent, exp.Filter) else []
    alike = held and held + base_columns(conditions, resolved)
    spread = base_columns([call], resolved) if name == "count" else []
    is_count = name != "sum" or any(whole_number(branch.args["true"]) == 1 for branch in branches)
    return [Size(number, alike, spread) for number in numbers if is_count or number <= _MAX_SUM]


def _denominator(share: float) -> int:
    """Of a fraction or a percentage; 0 if no small group can meet it."""
    denominator = Fraction(share / 100 if share > 1 else share).limit_denominator(1000).denominator
    return denominator if share < 100 and 2 < denominator <= _MAX_DENOMINATOR else 0


def result_of(count: int, query: Node, resolved: ResolvedQuery) -> Size:
    """What makes the query return that many rows."""
    shown = [output.expression for output in resolved.outputs(query)]
    return Size(count, [], base_columns([*shown, query.args.get("group"), query.args.get("order")], resolved))


def sort_keys_in(resolved: ResolvedQuery) -> list[Output]:
    """The columns whose ties a window or a subquery's LIMIT would break by chance."""
    orders: list[Node | None] = []
    for scope in resolved.scopes:
        orders += [
            window.args.get("order") for window in windows_in(scope.select) if depends_on_order(window, scope)
        ]
        orders += [definition.args.get("order") for definition in scope.select.args.get("windows") or ()]
        if scope.select is not resolved.tree and scope.select.args.get("limit"):
            orders.append(scope.select.args.get("order"))
    return base_columns(orders, resolved)


def _calls_behind(node: Node, resolved: ResolvedQuery, seen: set[int]) -> Iterator[Node]:
    for part in node.walk():
        if isinstance(part, exp.Anonymous):
            yield part
        elif isinstance(part, exp.Column):
            origin = resolved.origin(part)
            if isinstance(origin, Node) and id(origin) not in seen:
                seen.add(id(origin))
                yield from _calls_behind(origin, resolved, seen)


def _held(call: Node, scope: Scope, resolved: ResolvedQuery, links: list[Link]) -> list[Output]:
    if isinstance(call.parent, exp.Window):
        return base_columns(call.parent.args.get("partition_by") or [], resolved)
    if group := scope.select.args.get("group"):
        return base_columns([term_expression(term, scope, resolved) for term in group.expressions], resolved)
    # A correlated count is one of the rows that match the outer row.
    return [
        own
        for link in links
        for own, other in ((link.left, link.right), (link.right, link.left))
        if own.source in scope.sources and other.source not in scope.sources
    ]
