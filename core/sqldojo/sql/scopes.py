"""Works out which table each column of a query comes from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp

from sqldojo.sql.dialect import current_dialect
from sqldojo.sql.lexing import generating_expressions, view_body
from sqldojo.sql.schema import Schema, Table
from sqldojo.sql.syntax import Node, is_aggregate, own_nodes, parse

_ROWID_NAMES = ("rowid", "oid", "_rowid_")
_MAX_VIEWS = 20


@dataclass(eq=False)
class Source:
    """One item of a FROM clause."""

    alias: str
    scope: "Scope"
    node: Node
    table: Table | None = None
    query: Node | None = None
    outputs: list["Output"] = field(default_factory=list)

    def find(self, name: str) -> "Output | None":
        return next((output for output in self.outputs if output.name.lower() == name), None)


@dataclass(eq=False)
class Output:
    """A named column: of a base table if it has no `expression`."""

    name: str
    source: Source | None = None
    expression: Node | None = None

    @cached_property
    def table_name(self) -> str:
        return self.source.table.name if self.source and self.source.table else ""


@dataclass(eq=False)
class Scope:
    select: exp.Select
    parent: "Scope | None"
    in_view: bool
    sources: list[Source] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    shared: list[tuple[Output, Output]] = field(default_factory=list)
    """Columns that USING or NATURAL joins."""
    nodes: list[Node] = field(default_factory=list)

    @property
    def shown(self) -> list[Node]:
        """The expressions of its result, less their aliases."""
        return [output.expression.unalias() for output in self.outputs if output.expression]

    @cached_property
    def is_grouped(self) -> bool:
        return bool(self.select.args.get("group")) or any(map(is_aggregate, self.nodes))


class ResolvedQuery:
    """A parsed query with its names resolved. Double-quoted strings become ordinary ones in the tree."""

    def __init__(self, tree: exp.Query, schema: Schema) -> None:
        self.tree = tree
        self.schema = schema
        self.scopes: list[Scope] = []
        self.compounds: list[exp.SetOperation] = []
        self._tables = {table.name.lower(): table for table in schema.tables}
        self._targets: dict[int, Output] = {}
        self._outputs: dict[int, list[Output]] = {}
        self._columns: dict[Output, Node] = {}
        self._views: list[Node] = []
        self._visit(tree, None, {}, in_view=False)
        self._scopes = {id(scope.select): scope for scope in self.scopes}

    def scope_of(self, query: Node | None) -> Scope | None:
        return self._scopes.get(id(query))

    def outputs(self, query: Node) -> list[Output]:
        return self._outputs.get(id(query.unnest()), [])

    def target(self, node: Node | None) -> Output | None:
        """What a column reference names: a column of a FROM item, or an alias of its own SELECT."""
        return self._targets.get(id(node))

    def column_for(self, output: Output) -> Node:
        """A node that names a column of a FROM item, and is in no tree."""
        if output not in self._columns:
            alias = output.source.alias if output.source else ""
            self._columns[output] = exp.column(output.name, alias or None, quoted=True)
            self._targets[id(self._columns[output])] = output
        return self._columns[output]

    def origin(self, start: Node | Output | None) -> Output | Node | None:
        """Follow aliases and subqueries down to a base table's column, or to the expression behind it."""
        while True:
            if isinstance(start, Output):
                if start.expression is None:
                    return start if start.source and start.source.table else None
                start = start.expression
            elif isinstance(start, exp.Paren | exp.Collate | exp.Alias):
                start = start.this
            elif isinstance(start, exp.Column):
                start = self.target(start)
            else:
                return start

    def base_column(self, start: Node | Output | None) -> Output | None:
        found = self.origin(start)
        return found if isinstance(found, Output) else None

    def _visit(
        self, query: Node, parent: Scope | None, ctes: dict[str, exp.CTE], *, in_view: bool
    ) -> list[Output]:
        query = query.unnest()
        if with_clause := query.args.get("with_"):
            ctes = ctes | {cte.alias.lower(): cte for cte in with_clause.expressions}
            for cte in with_clause.expressions:
                self._visit(cte.this, parent, ctes, in_view=in_view)
        outputs: list[Output] = []
        if isinstance(query, exp.SetOperation):
            self.compounds.append(query)
            # Recorded before the right side is read, which may be the recursive part of a CTE.
            outputs = self._outputs[id(query)] = self._visit(query.this, parent, ctes, in_view=in_view)
            self._visit(query.expression, parent, ctes, in_view=in_view)
        elif isinstance(query, exp.Select):
            outputs = self._outputs[id(query)] = self._visit_select(Scope(query, parent, in_view), ctes)
        return outputs

    def _visit_select(self, scope: Scope, ctes: dict[str, exp.CTE]) -> list[Output]:
        self.scopes.append(scope)
        select = scope.select
        items = [select.args["from_"]] if select.args.get("from_") else []
        for item in (*items, *select.args.get("joins", ())):
            source = self._source(item.this, scope, ctes)
            names = [name.name for name in item.args.get("using") or ()]
            if item.text("method").upper() == "NATURAL":
                names = [output.name for output in source.outputs]
            for name in map(str.lower, names):
                left, right = self._among(scope.sources, name), source.find(name)
                if left and right:
                    scope.shared.append((left, right))
            scope.sources.append(source)
        for projection in select.expressions:
            scope.outputs += self._project(projection, scope)
        if _knows_all_outputs(scope):
            _spell_out_group_by_all(scope)
            _spell_out_order_by_all(scope)
        read = [s.node.this if isinstance(s.node, exp.Lateral) else s.node for s in scope.sources]
        scope.nodes = own_nodes(select)
        for node in scope.nodes[:]:
            if isinstance(node, exp.Column) and not node.is_star:
                self._resolve(node, scope)
            elif (
                isinstance(node, exp.Query) and node is not select and not any(node is item for item in read)
            ):
                self._visit(node, scope, ctes, in_view=scope.in_view)
        return scope.outputs

    def _source(self, node: Node, scope: Scope, ctes: dict[str, exp.CTE]) -> Source:
        source = Source(node.alias_or_name, scope, node)
        name = node.name.lower() if isinstance(node, exp.Table) else ""
        qualified = f"{node.text('db').lower()}.{name}"
        table, inner, names = self._tables.get(qualified) or self._tables.get(name), [], []
        if name in ctes:
            source.query = ctes[name].this
            inner, names = self.outputs(ctes[name].this), ctes[name].alias_column_names
        elif table and table.kind == "view":
            names = [column.name for column in table.columns]
            source.query = parse(view_body(table.sql)) if len(self._views) < _MAX_VIEWS else None
            if source.query:
                self._views.append(source.query)
                inner = self._visit(source.query, None, {}, in_view=True)
        elif table:
            source.table, names = table, [column.name for column in table.columns]
        elif isinstance(node, exp.Subquery):
            source.query = node.unnest()
            inner = self._visit(node, scope.parent, ctes, in_view=scope.in_view)
            names = node.alias_column_names
        elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            source.query = node.this.unnest()
            inner, names = self._visit(node.this, scope, ctes, in_view=scope.in_view), node.alias_column_names
        names = names or [output.name for output in inner]
        expressions = [output.expression for output in inner] + [None] * len(names)
        source.outputs = [
            Output(name, source, behind) for name, behind in zip(names, expressions, strict=False)
        ]
        if source.table and any(column.generated for column in source.table.columns):
            self._look_behind_generated(source, generating_expressions(source.table.sql))
        return source

    def _look_behind_generated(self, source: Source, expressions: list[str]) -> None:
        for output, sql in zip(source.outputs, expressions, strict=False):
            if sql and (select := parse(f"SELECT {sql}")):
                output.expression = select.expressions[0]
                for column in select.find_all(exp.Column):
                    if target := source.find(column.name.lower()):
                        self._targets[id(column)] = target

    def _project(self, projection: Node, scope: Scope) -> list[Output]:
        if not projection.is_star or not isinstance(projection, exp.Star | exp.Column):
            return [Output(projection.alias_or_name, None, projection)]
        alias = projection.text("table").lower()
        merged = [] if alias else [right for _, right in scope.shared]
        star = projection if isinstance(projection, exp.Star) else projection.this
        excluded = {
            (node.text("table").lower(), node.name.lower()) for node in star.args.get("except_") or ()
        }
        replaced = {node.alias.lower(): node for node in star.args.get("replace") or ()}
        renamed = {node.this.name.lower(): node.alias for node in star.args.get("rename") or ()}
        outputs = []
        for source in scope.sources:
            join = source.node.parent
            if alias not in ("", source.alias.lower()) or (
                isinstance(join, exp.Join) and join.is_semi_or_anti_join
            ):
                continue
            for output in source.outputs:
                name = output.name.lower()
                if output not in merged and excluded.isdisjoint({("", name), (source.alias.lower(), name)}):
                    column = replaced.get(name) or self.column_for(output)
                    outputs.append(Output(renamed.get(name, output.name), None, column))
        return outputs

    def _resolve(self, column: exp.Column, scope: Scope) -> None:
        name, alias = column.name.lower(), column.table.lower()
        aliased = None if alias else _alias_in(scope, name, column)
        found = (
            aliased
            if isinstance(column.parent, exp.Ordered)
            and column.parent.parent is scope.select.args.get("order")
            else None
        )
        level: Scope | None = scope
        all_known = True
        while level and not found:
            found = self._among([s for s in level.sources if alias in ("", s.alias.lower())], name) or aliased
            all_known = all_known and all(source.outputs for source in level.sources)
            level = level.parent
        if found:
            self._targets[id(column)] = found
        elif not current_dialect.get().is_lenient:
            self._resolve_further(column, scope)
        elif all_known and not alias and column.this.args.get("quoted") and name not in _ROWID_NAMES:
            literal = column.replace(exp.Literal.string(column.name))
            scope.nodes = own_nodes(scope.select)
            for output in scope.outputs:
                if output.expression is column:
                    output.expression = literal

    def _resolve_further(self, column: exp.Column, scope: Scope) -> None:
        """As a struct's field, which then gets a node of its own, or an earlier alias of the SELECT list."""
        *path, last = column.parts
        if path:
            whole = exp.Column(this=path[-1].copy(), table=path[-2].copy() if path[1:] else None)
            field = column.replace(exp.Dot(this=whole, expression=last.copy()))
            self._resolve(whole, scope)
            if id(whole) not in self._targets:
                field.replace(column)
                return
            scope.nodes = own_nodes(scope.select)
            for output in scope.outputs:
                if output.expression is column:
                    output.expression = field
            return
        for output in scope.outputs:
            if output.expression is None or any(node is column for node in output.expression.walk()):
                return
            if isinstance(output.expression, exp.Alias) and output.name.lower() == column.name.lower():
                self._targets[id(column)] = output

    def _among(self, sources: list[Source], name: str) -> Output | None:
        return next((output for source in sources if (output := source.find(name))), None)


def _knows_all_outputs(scope: Scope) -> bool:
    """COLUMNS(...) stands for any number of them, and so does the star of a table function or a struct."""
    if any(node.find(exp.Columns) for node in scope.select.expressions):
        return False
    stars = [node.text("table").lower() for node in scope.select.expressions if node.is_star]
    known = {source.alias.lower() for source in scope.sources if source.outputs}
    return not stars or (all(source.outputs for source in scope.sources) and known | {""} >= set(stars))


def _spell_out_group_by_all(scope: Scope) -> None:
    group = scope.select.args.get("group")
    if group is None or not group.args.get("all") or group.expressions:
        return
    terms: list[Node] = []
    aggregated: set[str] = set()
    known = {output.name.lower() for source in scope.sources for output in source.outputs}
    for place, output in enumerate(scope.outputs, 1):
        node = output.expression.unalias() if output.expression else exp.Null()
        parts = own_nodes(node)
        read = {part.name.lower() for part in parts if isinstance(part, exp.Column)}
        if read & aggregated or any(is_aggregate(part) or isinstance(part, exp.Window) for part in parts):
            aggregated |= {output.name.lower()} - known
        elif read:
            terms.append(node.copy() if isinstance(node, exp.Column) else exp.Literal.number(place))
    scope.select.set("group", exp.Group(expressions=terms) if terms else None)


def _spell_out_order_by_all(scope: Scope) -> None:
    order = scope.select.args.get("order")
    if order and (term := order.expressions[0]).this == exp.Var(this="ALL"):
        places = map(exp.Literal.number, range(1, len(scope.outputs) + 1))
        order.set("expressions", [exp.Ordered(**term.args | {"this": place}) for place in places])


def _alias_in(scope: Scope, name: str, column: Node) -> Output | None:
    """The SELECT list cannot use its own aliases; the other clauses can."""
    top = column
    while top.parent is not scope.select and top.parent is not None:
        top = top.parent
    if top.arg_key == "expressions":
        return None
    return next(
        (o for o in scope.outputs if isinstance(o.expression, exp.Alias) and o.name.lower() == name), None
    )


def base_columns(nodes: Sequence[Node | None], resolved: ResolvedQuery) -> list[Output]:
    """The columns of base tables that the expressions are made from."""
    found: dict[Output, None] = {}
    pending, seen = [node for node in nodes if node], set[int]()
    for node in pending:
        for column in node.find_all(exp.Column):
            origin = resolved.origin(column)
            if isinstance(origin, Output):
                found[origin] = None
            elif origin is not None and id(origin) not in seen:
                seen.add(id(origin))
                pending.append(origin)
    return list(found)
