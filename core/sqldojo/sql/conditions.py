"""Reads a reference's filters and joins as conditions on the columns of base tables."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

from sqlglot import exp

from sqldojo.sql.editing import replacing, text_with
from sqldojo.sql.scopes import Output, ResolvedQuery, Scope, base_columns
from sqldojo.sql.syntax import (
    COMPARISONS,
    Node,
    first_argument,
    function_name,
    is_aggregate,
    text,
)

Role = Literal["equal", "bound", "pattern", "indirect"]
"""How a constant meets a column. An `indirect` one meets a function of it."""

_PATTERNS = (exp.Like, exp.ILike, exp.Glob)
PREDICATES = (*COMPARISONS, exp.Between, exp.In, *_PATTERNS, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ)
_ONE_ROW_STANDS_FOR = frozenset(
    {"sum", "total", "avg", "min", "max", "median", "arg_max", "arg_min", "max_by", "min_by"}
)
_FROM_ANOTHER_ROW = frozenset({"lag", "lead", "first_value", "last_value", "min", "max"})
_TIDYING = frozenset({"trim", "ltrim", "rtrim", "lower", "upper"})
_TEXT, _NUMBER = re.compile(r"'([^']*)'"), re.compile(r"(?<![\w.:-])\d+(?:\.\d+)?(?![\w:-])")
_MAX_COLUMNS = 3
_MAX_CHARACTERS = 4000


@dataclass(eq=False)
class Test:
    """A condition on a few columns. In `sql`, column i is `placeholder(i)`."""

    columns: list[Output]
    sql: str = ""
    edges: list[str] = field(default_factory=list)
    """Conditions that hold exactly on its boundary."""
    turns: list[str] = field(default_factory=list)
    """For an equality, inequalities that turn where it holds."""
    constants: list[tuple[Role, Any]] = field(default_factory=list)
    computed: list[tuple[Role, str]] = field(default_factory=list)
    """Further constants, each as an expression without columns."""
    optional: bool = False
    """A row may matter whether or not it passes, as under CASE or inside a sum."""
    is_of_group: bool = False
    """It is on an aggregate, for which one row stands."""
    asks_for_null: bool = False
    is_indirect: bool = False

    @property
    def literals(self) -> list[str]:
        """All its texts and numbers, however deep in a call, an array or a path."""
        return list(dict.fromkeys([*_TEXT.findall(self.sql), *_NUMBER.findall(self.sql)]))

    @property
    def folds_case(self) -> bool:
        return "lower(" in self.sql.lower() or " ILIKE " in self.sql


@dataclass(eq=False)
class Link:
    left: Output
    right: Output
    is_join: bool
    """If not, the two only meet in a set operation."""

    @cached_property
    def is_of_one_column(self) -> bool:
        """It joins a table to itself, by the same column."""
        return (self.left.table_name, self.left.name) == (self.right.table_name, self.right.name)


@dataclass(eq=False)
class Junction:
    needs_all: bool
    parts: list["Condition"]


Condition = Test | Link | Junction


def placeholder(index: int) -> str:
    return f"sqldojo_operand_{index}"


def operands(predicate: Node) -> list[Node]:
    parts = [predicate.args.get(key) for key in ("this", "expression", "low", "high", "field", "query")]
    return [item for part in parts + predicate.expressions if isinstance(part, Node) for item in _items(part)]


def _is_quantified(operand: Node) -> bool:
    return isinstance(operand, exp.Any | exp.All) or function_name(operand) in ("all", "some")


def _items(operand: Node) -> list[Node]:
    """Under ANY, ALL or IN, a constant array or query stands for its items."""
    if (_is_quantified(operand) or operand.arg_key == "query") and not operand.find(exp.Column, exp.Table):
        if lists := list(operand.find_all(exp.Array, exp.Tuple)):
            return [item for each in lists for item in each.expressions]
        if literal := operand.find(exp.Literal):
            return [exp.Literal.string(item.strip(' "')) for item in literal.name.strip("{}").split(",")]
    return [operand]


def _compared_within(node: Node) -> list[tuple[Node, Node]]:
    """Expressions that the node compares without a comparison of their own."""
    if isinstance(node, exp.Case) and node.this:
        return [(node.this, branch.this) for branch in node.args["ifs"]]
    if function_name(node) in ("min", "max", "nullif"):
        return list(pairwise(node.expressions))
    if isinstance(node, COMPARISONS) and isinstance(node.this, exp.Tuple):
        return list(zip(node.this.expressions, node.expression.expressions, strict=False))
    return []


def _operand(column: Output, test: Test) -> str:
    if column not in test.columns:
        test.columns.append(column)
    return placeholder(test.columns.index(column))


class _Unreadable(Exception):
    pass


class Conditions:
    def __init__(self, resolved: ResolvedQuery) -> None:
        self.tests: list[Test] = []
        self.links: list[Link] = []
        self.all: list[Condition] = []
        self._resolved = resolved
        self._read_already: set[int] = set()
        self._twins: dict[int, Output] = {}
        for scope in resolved.scopes:
            self._read_scope(scope)
        for compound in resolved.compounds:
            for left, right in zip(
                resolved.outputs(compound.left), resolved.outputs(compound.right), strict=False
            ):
                self.all += self._link(left, right, is_join=False)

    def _read_scope(self, scope: Scope) -> None:
        clauses = [scope.select.args.get(key) for key in ("where", "having")]
        required = [clause.this for clause in clauses if clause]
        required += [join.args["on"] for join in scope.select.args.get("joins", ()) if join.args.get("on")]
        for condition in required:
            self.all += self._read(condition, negated=False)
        for left, right in scope.shared:
            self.all += self._link(left, right, is_join=True)
        for node in scope.nodes:
            if isinstance(node, PREDICATES) and id(node) not in self._read_already:
                self.all += self._test(node, negated=False, optional=True)
            for first, second in _compared_within(node):
                equality = exp.EQ()
                equality.args = {"this": first, "expression": second}
                self.all += self._test(equality, negated=False, optional=True)
            if isinstance(node, exp.AtTimeZone) or function_name(node) == "timezone":
                self.all += self._near_midnight(node)

    def _near_midnight(self, local_time: Node) -> list[Condition]:
        """There, another time zone or a fixed offset gives another day."""
        test = Test([], optional=True, is_indirect=True)
        try:
            hour = f"EXTRACT(HOUR FROM {self._reduced(local_time, test)})"
        except _Unreadable:
            return []
        test.sql, test.edges = f"({hour} IN (0, 23))", [f"{hour} = 0"]
        self.tests += [test] if test.columns else []
        return [test] if test.columns else []

    def _read(self, node: Node, *, negated: bool) -> list[Condition]:
        if isinstance(node, exp.Paren | exp.Not | exp.Escape) and not isinstance(node.this, exp.Like):
            return self._read(node.this, negated=negated != isinstance(node, exp.Not))
        if isinstance(node, exp.And | exp.Or):
            parts = [part for term in node.flatten() for part in self._read(term, negated=negated)]
            return [Junction(isinstance(node, exp.And) != negated, parts)] if parts else []
        self._read_already.add(id(node))
        if isinstance(node, exp.EQ | exp.In):
            right = node.args.get("query") or node.expression
            right = (
                right.this if isinstance(right, exp.Any) and isinstance(right.this, exp.Subquery) else right
            )
            lefts = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
            rights = self._resolved.outputs(right) if isinstance(right, exp.Subquery) else [right]
            pairs = zip(lefts, rights, strict=False)
            if links := [link for pair in pairs for link in self._link(*pair, is_join=True)]:
                return links + (self._against_count(node) if len(links) < len(lefts) else [])
        return self._test(node, negated=negated, optional=False)

    def _link(
        self, left: Node | Output | None, right: Node | Output | None, *, is_join: bool
    ) -> list[Condition]:
        first, second = self._joined_column(left), self._joined_column(right)
        if first is None or second is None or first is second:
            return []
        self.links.append(Link(first, second, is_join))
        return [self.links[-1]]

    def _joined_column(self, side: Node | Output | None) -> Output | None:
        """Also behind a function that only tidies it, since equal values stay equal."""
        origin = self._resolved.origin(side)
        while isinstance(origin, Node) and function_name(origin) in _TIDYING:
            origin = self._resolved.origin(origin.expressions[0])
        return origin if isinstance(origin, Output) else None

    def _test(self, node: Node, *, negated: bool, optional: bool) -> list[Condition]:
        test = Test([], optional=optional)
        predicate = node.this if isinstance(node, exp.Paren | exp.Not | exp.Escape) else node
        try:
            parts = operands(predicate) if isinstance(predicate, PREDICATES) else []
            sides = [self._reduced(part, test) for part in parts]
            is_made_up = predicate.parent is None
            test.sql = " = ".join(sides) if is_made_up else self._reduced(node, test)
        except _Unreadable:
            return self._against_count(predicate)
        if not test.columns:
            return []
        test.sql = f"{'NOT ' * negated}({test.sql})"
        test.asks_for_null = isinstance(predicate, exp.Is)
        varying = [side for side in sides if placeholder(0)[:-1] in side]
        role: Role = (
            "equal"
            if isinstance(predicate, exp.EQ | exp.NEQ | exp.In | exp.Is | exp.NullSafeEQ | exp.NullSafeNEQ)
            else "bound"
        )
        others = [
            side if _is_quantified(part) else f"({side})" for part, side in zip(parts, sides, strict=True)
        ][1:]
        if role == "bound" and not isinstance(predicate, _PATTERNS):
            test.edges = [f"({sides[0]}) = {other}" for other in others]
        if role == "equal" and not test.asks_for_null:
            test.turns = [f"({sides[0]}) >= {other}" for other in others[:3]]
        if isinstance(predicate, _PATTERNS):
            role = "pattern"
        elif any(side.strip("()") not in map(placeholder, range(_MAX_COLUMNS)) for side in varying):
            role, test.is_indirect = "indirect", True
        for part, side in zip(parts, sides, strict=True):
            if isinstance(part, exp.Literal) and (part.is_string or part.name.isdigit()):
                test.constants.append((role, part.name if part.is_string else int(part.name)))
            elif side not in varying and not isinstance(part, exp.Null):
                test.computed.append((role, side))
        if not parts:
            # Any other function or operator, such as OVERLAPS, && or a regular expression.
            test.is_indirect = not isinstance(predicate, exp.Column)
            texts = [part for part in node.find_all(exp.Literal) if part.is_string]
            test.constants += [("indirect", part.name) for part in texts]
            cells = [f"CAST({placeholder(index)} AS TEXT)" for index in range(len(test.columns))]
            test.edges = [f"{cell} = {text(part)}" for cell in cells for part in texts]
        self.tests.append(test)
        return [test]

    def _against_count(self, predicate: Node) -> list[Condition]:
        """A column that is compared with a count of rows needs values as small as hidden tables are."""
        origins = [self._resolved.origin(node) for node in predicate.find_all(exp.Column)]
        calls = [
            *predicate.find_all(exp.Anonymous),
            *(origin for origin in origins if isinstance(origin, Node)),
        ]
        if not any(function_name(call) == "count" for call in calls):
            return []
        sides = [
            part
            for side in operands(predicate)
            for part in (side.expressions if isinstance(side, exp.Tuple) else [side])
        ]
        tests = [
            Test([base], f"({placeholder(0)} <= 3)", constants=[("bound", 1), ("bound", 3)], optional=True)
            for side in sides
            if (base := self._resolved.base_column(side))
        ]
        self.tests += tests
        return list(tests)

    def _total_of(self, subquery: Node) -> Node | None:
        """What a scalar subquery adds up, unless that is the very column which it is compared with."""
        scope, outputs = self._resolved.scope_of(subquery.unnest()), self._resolved.outputs(subquery)
        if not (scope and scope.is_grouped and len(outputs) == 1 and outputs[0].expression):
            return None
        others = [self._resolved.base_column(side) for side in operands(subquery.parent or subquery)]
        names = {column.name for column in base_columns([outputs[0].expression], self._resolved)}
        return (
            None
            if any(other and other.name in names for other in others)
            else outputs[0].expression.unalias()
        )

    def _reduced(self, node: Node, test: Test) -> str:
        """The expression in terms of base columns. One row stands for a whole sum, average or extreme."""
        if isinstance(node, exp.Literal):
            return text(node)
        if isinstance(node, exp.Column):
            origin = self._resolved.origin(node)
            if isinstance(origin, Output):
                sql = _operand(origin, test)
            elif origin is not None:
                sql = f"({self._reduced(origin, test)})"
            else:
                raise _Unreadable
        elif is_aggregate(node) and function_name(node) in _ONE_ROW_STANDS_FOR:
            test.optional = test.is_of_group = True
            sql = f"({self._reduced(first_argument(node), test)})"
        elif is_aggregate(node) and function_name(node) == "count" and node.find_ancestor(exp.Div):
            sql = "1"
        elif isinstance(node, exp.Window) and function_name(node.this) in _FROM_ANOTHER_ROW:
            base = self._resolved.base_column(first_argument(node.this))
            if base is None:
                raise _Unreadable
            # The same column, as an operand of its own, so that pairs of its values are tried.
            sql = _operand(self._twins.setdefault(id(node), Output(base.name, base.source)), test)
            test.optional = True
        elif isinstance(node, exp.Window) and function_name(node.this) in ("sum", "avg"):
            test.optional = test.is_of_group = True
            sql = f"({self._reduced(first_argument(node.this), test)})"
        elif node.arg_key == "query" and not node.find(exp.Column, exp.Table):
            sql = text(node)
        elif isinstance(node, exp.Subquery) and (total := self._total_of(node)):
            sql = self._reduced(total, test)
        elif is_aggregate(node) or isinstance(node, exp.Query | exp.Window | exp.Filter):
            raise _Unreadable
        else:
            # A branch of a CASE cannot be written alone.
            parts = [
                part
                for child in node.iter_expressions()
                for part in (child.iter_expressions() if child.arg_key == "ifs" else [child])
            ]
            children = [part for part in parts if part.find(exp.Column, exp.Func, exp.Query)]
            sql = text_with(node, (replacing(child, self._reduced(child, test)) for child in children))
        if len(test.columns) > _MAX_COLUMNS or len(sql) > _MAX_CHARACTERS:
            raise _Unreadable
        return sql
