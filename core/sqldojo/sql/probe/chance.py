"""Finds the places where a SELECT may leave a value to chance."""

from sqlglot import exp

from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.scopes import ResolvedQuery, Scope
from sqldojo.sql.syntax import (
    Node,
    first_argument,
    function_name,
    is_aggregate,
    own_nodes,
    text,
    whole_number,
)

_WITHOUT_FRAME = frozenset({"row_number", "ntile", "lag", "lead"})
_BY_POSITION = _WITHOUT_FRAME | {"first_value", "last_value", "nth_value"}


def term_expression(term: Node, scope: Scope, resolved: ResolvedQuery) -> Node:
    """What a term of GROUP BY or ORDER BY stands for, if it is a position or an alias."""
    position = whole_number(term)
    if position and position > len(scope.outputs):
        return term
    target = scope.outputs[position - 1] if position else resolved.target(term)
    return target.expression.unalias() if target and target.source is None and target.expression else term


def inlined(node: Node, resolved: ResolvedQuery) -> str:
    """An expression's text with its SELECT's aliases spelt out, so that it can stand in the SELECT list."""
    copy = exp.Paren(this=node.copy())
    for original, twin in list(zip(node.dfs(), copy.this.dfs(), strict=True)):
        target = resolved.target(original)
        if target and target.source is None and target.expression:
            twin.replace(exp.Paren(this=target.expression.unalias().copy()))
    return text(copy)


class Grouping:
    """The bare columns of a grouped SELECT: those neither aggregated nor fixed by GROUP BY."""

    def __init__(self, scope: Scope, resolved: ResolvedQuery, *, collated: bool) -> None:
        self._scope = scope
        self._resolved = resolved
        group = scope.select.args.get("group")
        terms = [term_expression(term, scope, resolved) for term in group.expressions] if group else []
        # Under a collation, a group's key is itself any one of several spellings.
        self._texts = set() if collated else {text(term).lower() for term in terms}
        self._keys = [] if collated else [resolved.target(term) for term in terms]
        extremes = {text(n): n for n in scope.nodes if is_aggregate(n) and function_name(n) in ("min", "max")}
        self._extreme = "0, 0"
        if len(extremes) == 1:
            (call,) = extremes.values()
            key = text(first_argument(call))
            if isinstance(call.parent, exp.Filter):
                key = f"CASE WHEN {text(call.parent.expression.this)} THEN {key} END"
            self._extreme = f"{1 if function_name(call) == 'max' else -1}, {key}"

    def options(self, node: Node) -> str:
        return f"sqldojo_options({text(node)}, {self._extreme})"

    def varies(self, columns: list[Node]) -> str:
        return " OR ".join(dict.fromkeys(f"{self.options(column)} IS NOT NULL" for column in columns))

    def bare_columns(self, root: Node) -> list[Node]:
        if is_aggregate(root) or isinstance(root, exp.Query):
            return []
        if isinstance(root, exp.Filter) and is_aggregate(root.this):
            return []
        if isinstance(root, exp.Column):
            return [root] if self._is_bare(root) else []
        inside = [column for child in root.iter_expressions() for column in self.bare_columns(child)]
        return [] if inside and text(root).lower() in self._texts else inside

    def _is_bare(self, column: Node) -> bool:
        target = self._resolved.target(column)
        if target is None or target.source is None or target.source.scope is not self._scope:
            return False
        table = target.source.table
        if table and table.primary_key:
            key = [target.source.find(name.lower()) for name in table.primary_key]
            if all(part in self._keys for part in key):
                return False
        return target not in self._keys


def definitions(window: exp.Window, scope: Scope) -> list[exp.Window]:
    """The window, and the named ones that it builds on."""
    named = {definition.name.lower(): definition for definition in scope.select.args.get("windows") or ()}
    chain = [window]
    while (base := named.get(chain[-1].text("alias").lower())) and len(chain) <= len(named):
        chain.append(base)
    return chain


def depends_on_order(window: exp.Window, scope: Scope) -> bool:
    """Whether the order of tied rows can change the window's value."""
    frame = next((link.args["spec"] for link in definitions(window, scope) if link.args.get("spec")), None)
    counts_rows = frame is not None and frame.text("kind").upper() == "ROWS" and not _is_whole(frame)
    dialect = current_dialect.get()
    return (
        counts_rows
        or _function_of(window) in _BY_POSITION | dialect.list_aggregates | dialect.picking_aggregates
    )


def takes_in_peers(window: exp.Window, frame: Node | None) -> bool:
    """Whether a further sort key would change which rows its function sees, and not just their order."""
    name, kind = _function_of(window), frame.text("kind").upper() if frame else "RANGE"
    if name in _WITHOUT_FRAME:
        return False
    if frame and frame.text("exclude").upper() in ("GROUP", "TIES"):
        return True
    if kind == "ROWS" or _is_whole(frame):
        return False
    return kind == "GROUPS" or name not in ("first_value", "last_value")


def _function_of(window: exp.Window) -> str:
    call = window.this
    return function_name(call.this if isinstance(call, exp.Filter | exp.IgnoreNulls) else call)


def _is_whole(frame: Node | None) -> bool:
    return frame is not None and frame.text("start").upper() == frame.text("end").upper() == "UNBOUNDED"


def windows_in(root: Node) -> list[exp.Window]:
    return [node for node in own_nodes(root) if isinstance(node, exp.Window) and node.arg_key != "windows"]


def ordered_source(scope: Scope) -> Node | None:
    """The sorted subquery that is all this SELECT reads. SQLite keeps its order, and people rely on that."""
    query = scope.sources[0].query if len(scope.sources) == 1 else None
    return query if query is not None and query.args.get("order") else None


def inherits_order(scope: Scope) -> bool:
    return not scope.select.args.get("order") and not scope.is_grouped and ordered_source(scope) is not None


def unordered_lists(scope: Scope) -> list[Node]:
    """Calls such as group_concat whose items come in no stated order."""
    if ordered_source(scope):
        return []
    lists = current_dialect.get().list_aggregates
    calls = [node for node in scope.nodes if function_name(node) in lists and is_aggregate(node)]
    return [call for call in calls if not any(isinstance(part, exp.Order) for part in call.expressions)]


def computed_roundings(scope: Scope) -> list[Node]:
    """Calls of round() on a value that another query might compute by other arithmetic."""
    if current_dialect.get().has_exact_decimals:
        return []
    return [
        node
        for node in scope.nodes
        if function_name(node) == "round" and not isinstance(node.expressions[0], exp.Column | exp.Literal)
    ]
