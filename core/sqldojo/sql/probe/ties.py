"""Copies of a query in which the ties inside it are broken in other ways.

If they all give the query's own result, chance changes nothing. Each copy sorts tied rows by one column that
the query goes on to use, up or down, so that a row which differs from its rivals comes first in some copy.
The outermost ORDER BY is not touched here.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from sqlglot import exp

from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.editing import Edit, replacing, text_with
from sqldojo.sql.probe import chance
from sqldojo.sql.scopes import ResolvedQuery, Scope, base_columns
from sqldojo.sql.syntax import Node, first_argument, function_name, is_aggregate, raw, text
from sqldojo.sql.uniqueness import Uniqueness

_MAX_LEADS = 5
_WHOLE_PARTITION = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"

Change = Callable[[int, str], Sequence[Edit]]
"""The edits for one place, given which of its columns leads and in which direction."""


def _detached(kind: type[Node], **arguments: Any) -> Node:
    """A node over others that does not become their parent."""
    node = kind()
    node.args = arguments
    return node


class Ties:
    def __init__(self, resolved: ResolvedQuery, *, is_reference: bool) -> None:
        """In a reference, the last digits of sums are chance too, and so is a subquery that gives any row."""
        self._resolved = resolved
        self._is_reference = is_reference
        self._unique = Uniqueness(resolved)
        self._changes: list[Change] = []
        self._leads = 1
        self.alarms: list[str] = []
        """Queries that return a row if a subquery has a real choice."""
        scopes = [scope for scope in resolved.scopes if not scope.in_view]
        self._used = {
            node.name.lower() for scope in scopes for node in scope.nodes if isinstance(node, exp.Column)
        }
        self._used.update(output.name.lower() for output in resolved.outputs(resolved.tree))
        for scope in scopes:
            self._read_select(scope)
        for query in [*(scope.select for scope in scopes), *resolved.compounds]:
            self._read_query(query)

    def variants(self, most: int = 2 * _MAX_LEADS) -> list[str]:
        ways = (
            [(lead, way) for lead in range(self._leads) for way in ("ASC", "DESC")] if self._changes else []
        )
        return list(dict.fromkeys(text_with(self._resolved.tree, self._edits(*way)) for way in ways[:most]))

    def _edits(self, lead: int, way: str) -> Iterator[Edit]:
        for change in self._changes:
            yield from change(lead, way)

    def _sort_further(self, node: Node, terms: list[Node], leads: list[str]) -> None:
        def change(lead: int, way: str) -> list[Edit]:
            more = [raw(_sorted_by(leads, lead, way))]
            own = node.args.get("order")
            return [
                (node, "order", _detached(exp.Order, expressions=(own.expressions if own else terms) + more))
            ]

        if leads:
            self._leads = max(self._leads, min(len(leads), _MAX_LEADS))
            self._changes.append(change)

    def _read_select(self, scope: Scope) -> None:
        is_root = scope.select is self._resolved.tree
        roundings = chance.computed_roundings(scope) if self._is_reference else []
        # An engine feeds them all the same rows in the same order, and queries rely on that.
        keys = list(dict.fromkeys(text(first_argument(call)) for call in filter(_goes_by_order, scope.nodes)))
        for node in reversed(scope.nodes):
            name = function_name(node)
            if isinstance(node, exp.Window) and node.arg_key != "windows":
                self._read_window(node, scope)
            elif _goes_by_order(node):
                if not chance.ordered_source(scope) and not (
                    is_root and self._is_reference and node in chance.unordered_lists(scope)
                ):
                    self._leads = max(self._leads, min(len(keys), _MAX_LEADS))
                    self._changes.append(partial(_sort_list, node, keys))
            elif any(node is call for call in roundings) and not (is_root and _is_only_shown(node, scope)):
                self._changes.append(partial(_nudge, node))
            elif name in ("sum", "total", "avg") and self._is_noisy(node, scope):
                self._changes.append(partial(_without_noise, node))

    def _is_noisy(self, call: Node, scope: Scope) -> bool:
        """Whether a sum of fractions goes on to be compared, where its last digits may decide."""
        if not self._is_reference or current_dialect.get().has_exact_decimals or not is_aggregate(call):
            return False
        if isinstance(call.parent, exp.Filter) or (
            scope.select is self._resolved.tree and not call.find_ancestor(exp.Having, exp.Window, exp.Case)
        ):
            return False
        return any(
            column.name == base.name and column.kind in ("real", "any")
            for base in base_columns([call], self._resolved)
            for column in (base.source.table.columns if base.source and base.source.table else ())
        )

    def _read_window(self, window: exp.Window, scope: Scope) -> None:
        chain = chance.definitions(window, scope)
        partition = [key for link in chain for key in link.args.get("partition_by") or ()]
        terms = [term for link in chain if link.args.get("order") for term in link.args["order"].expressions]
        if not chance.depends_on_order(window, scope) or (not terms and chance.ordered_source(scope)):
            return
        keys = partition + [term.this for term in terms]
        if self._unique.fixes_result(scope, keys, after_distinct=False):
            return
        frame = next((link.args["spec"] for link in chain if link.args.get("spec")), None)
        if terms and not self._is_reference and chance.takes_in_peers(window, frame):
            return
        spelt_out: list[Edit] = [
            (window, "alias", None),
            (window, "partition_by", partition),
            # An ORDER BY would otherwise shrink the default frame.
            (window, "spec", frame or (None if terms else raw(_WHOLE_PARTITION))),
        ]
        self._changes.append(lambda *_: spelt_out)
        shown = [
            output.expression.unalias()
            for output in scope.outputs
            if output.expression
            and (scope.select is self._resolved.tree or output.name.lower() in self._used)
        ]
        read = window.this.expressions[:1] if scope.is_grouped else window.this.find_all(exp.Column)
        nodes = [*read, *shown, *self._unique.group_terms(scope)]
        leads = [
            text(node) for node in nodes if node.find(exp.Column) and not node.find(exp.Window, exp.Query)
        ]
        name = current_dialect.get().name
        for source in () if scope.is_grouped else scope.sources:
            own = (source.table and source.table.primary_key) or [output.name for output in source.outputs]
            leads += [
                f"{name(source.alias)}.{name(column)}" if source.alias else name(column)
                for column in own
                if column
            ]
        given = set(map(text, keys))
        self._sort_further(window, terms, [lead for lead in dict.fromkeys(leads) if lead not in given])

    def _read_query(self, query: Node) -> None:
        resolved, holder = self._resolved, query.parent
        scope, outputs, order = resolved.scope_of(query), resolved.outputs(query), query.args.get("order")
        distinct = query.args.get("distinct")
        picks_first = isinstance(distinct, exp.Distinct) and distinct.args.get("on")
        is_value = (
            isinstance(holder, exp.Subquery)
            and not isinstance(holder.parent, exp.From | exp.Subquery)
            and not (isinstance(holder.parent, exp.Join) and holder.arg_key == "this")
        )
        is_scalar = (
            is_value and holder is not None and holder.arg_key != "query" and current_dialect.get().is_lenient
        )
        is_read_in_order = order and any(chance.ordered_source(reader) is query for reader in resolved.scopes)
        if isinstance(query.args.get("limit"), exp.Fetch):
            # Only one WITH TIES is left as such by the parser.
            return
        is_cut = query.args.get("limit") or (is_scalar and self._is_reference)
        if not picks_first and (query is resolved.tree or not (is_cut or is_read_in_order)):
            return
        if query.root() is not resolved.tree or isinstance(holder, exp.Exists) or _is_recursive(query):
            return
        keys = [term.this for term in order.expressions] if order else []
        if scope and (
            chance.inherits_order(scope)
            or self._unique.fixes_result(
                scope,
                [chance.term_expression(key, scope, resolved) for key in keys],
                after_distinct=not picks_first,
            )
        ):
            return
        places = [str(place) for place in range(1, len(outputs) + 1)]
        if is_value and self._is_reference and places and not self._is_correlated(query):
            self.alarms.append(self._alarm(query, places, is_scalar=is_scalar))
        else:
            used = [
                place
                for place, output in zip(places, outputs, strict=True)
                if output.name.lower() in self._used
            ]
            first = (
                [_detached(exp.Ordered, this=key) for key in picks_first.expressions]
                if picks_first and not order
                else []
            )
            self._sort_further(query, first, list(dict.fromkeys(used + places)))

    def _is_correlated(self, query: Node) -> bool:
        inside = {id(select) for select in query.find_all(exp.Select)}
        targets = map(self._resolved.target, query.find_all(exp.Column))
        owner = query.find_ancestor(exp.Select, exp.SetOperation)
        while owner is not None and (owner is self._resolved.tree or not owner.args.get("with_")):
            owner = owner.find_ancestor(exp.Select, exp.SetOperation)
        return owner is not None or any(
            t and t.source and id(t.source.scope.select) not in inside for t in targets
        )

    def _alarm(self, query: Node, places: list[str], *, is_scalar: bool) -> str:
        order, ctes = query.args.get("order"), self._resolved.tree.args.get("with_")
        sides = []
        for way in ("ASC", "DESC"):
            terms = [*(order.expressions if order else ()), *(raw(f"{place} {way}") for place in places)]
            edits: list[Edit] = [(query, "order", _detached(exp.Order, expressions=terms))]
            edits += [(query, "limit", exp.Limit(expression=raw("1")))] * is_scalar
            sides.append(f"SELECT * FROM ({text_with(query, edits)}) AS sqldojo_{way}")
        return f"{text(ctes) if ctes else ''} {' EXCEPT '.join(sides)}"


def _goes_by_order(node: Node) -> bool:
    """An aggregate whose result depends on the order of its rows."""
    if not (is_aggregate(node) and node.expressions):
        return False
    dialect = current_dialect.get()
    return function_name(node) in dialect.list_aggregates | dialect.picking_aggregates


def _is_only_shown(node: Node, scope: Scope) -> bool:
    """The probe leaves such a cell open by itself."""
    order = scope.select.args.get("order")
    return order is None and any(
        output.expression and output.expression.unalias() is node for output in scope.outputs
    )


def _sorted_by(keys: list[str], lead: int, way: str) -> str:
    turn = lead % len(keys)
    return ", ".join(f"{key} {way}" for key in keys[turn:] + keys[:turn])


def _sort_list(call: Node, keys: list[str], lead: int, way: str) -> list[Edit]:
    *others, last = call.expressions
    more = _sorted_by([text(first_argument(call))] if call.find(exp.Distinct) else keys, lead, way)
    return [
        (
            call,
            "expressions",
            [*others, raw(f"{text(last)}{',' if isinstance(last, exp.Order) else ' ORDER BY'} {more}")],
        )
    ]


def _nudge(call: Node, _: int, way: str) -> list[Edit]:
    value, *digits = call.expressions
    shift = raw("1e-9" if way == "ASC" else "(-1e-9)")
    return [
        (
            call,
            "expressions",
            [_detached(exp.Add, this=_detached(exp.Paren, this=value), expression=shift), *digits],
        )
    ]


def _without_noise(call: Node, *_: object) -> list[Edit]:
    sql = text(call)
    return [replacing(call, f"iif(typeof({sql}) = 'real', round({sql}, 10), {sql})")]


def _is_recursive(query: Node) -> bool:
    cte = query.parent
    return isinstance(cte, exp.CTE) and any(
        t.name.lower() == cte.alias.lower() for t in query.find_all(exp.Table)
    )
