"""Parses and writes the current dialect without translating it."""

from functools import cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ErrorLevel, SqlglotError
from sqlglot.generator import Generator
from sqlglot.tokenizer_core import Token, TokenType

from sqldojo.sql.dialect import current_dialect

Node = exp.Expr

_MARK = "sqldojo_as_written_"
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)


class Unreadable(Exception):
    """The query has a shape that the analysis does not cover. The message says which."""


def parse(statement: str) -> exp.Query | None:
    """The statement's tree, or None if sqlglot cannot read it.

    sqlglot normalises functions and types in ways that change results, as NUMERIC to REAL does. So
    their names are disguised while it parses, and every function comes out as `exp.Anonymous`.
    """
    try:
        reader = _sqlglot(current_dialect.get().sqlglot)
        tree, *_ = reader.parser().parse(_disguised(reader.tokenize(statement), statement), statement)
    except (SqlglotError, RecursionError):
        return None
    while isinstance(tree, exp.Subquery) and tree.is_wrapper:
        tree = tree.this.pop()
    if not isinstance(tree, exp.Select | exp.SetOperation):
        return None
    for node in list(tree.walk()):
        node.comments = None
        if isinstance(node, exp.Anonymous | exp.Identifier) and isinstance(node.this, str):
            node.set("this", node.this.removeprefix(_MARK))
        elif isinstance(node, exp.Cast) and (kind := node.to.args.get("kind")) is not None:
            node.to.set("kind", (kind if isinstance(kind, str) else kind.name).removeprefix(_MARK))
        elif isinstance(node, exp.IgnoreNulls) and isinstance(node.parent, exp.Anonymous):
            node.replace(_in_a_row(node.this, raw("IGNORE NULLS")))
        elif isinstance(node, exp.WithinGroup):
            node.replace(
                _in_a_row(node.this, _in_a_row(raw("WITHIN GROUP"), exp.Paren(this=node.expression)))
            )
        elif isinstance(node, exp.Distinct) and node.expressions[1:]:
            _separate_arguments(node)
        elif isinstance(node, exp.Fetch) and not node.args["limit_options"].args.get("with_ties"):
            node.replace(exp.Limit(expression=node.args.get("count") or exp.Literal.number(1)))
    return tree


def _separate_arguments(distinct: exp.Distinct) -> None:
    """sqlglot puts all of a call's arguments under its DISTINCT, and would write them as one."""
    first, *others = distinct.expressions
    order = distinct.parent if isinstance(distinct.parent, exp.Order) else None
    call = (order or distinct).parent
    if isinstance(call, exp.Anonymous):
        if order:
            others[-1] = exp.Order(this=others[-1], expressions=order.expressions)
        call.set("expressions", [exp.Distinct(expressions=[first]), *others])


def _in_a_row(first: Node, second: Node) -> Node:
    """For clauses of a call that sqlglot would drop or move. This node only writes its parts."""
    return exp.ColumnDef(this=first, kind=second)


def _disguised(tokens: list[Token], statement: str) -> list[Token]:
    functions = current_dialect.get().functions
    kept: list[Token] = []
    openers: list[str] = []
    type_starts, type_depth = None, 0
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        kind = token.token_type
        if type_starts is not None:
            type_depth += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
            if type_depth >= 0:
                continue
            kept.append(Token(TokenType.VAR, _MARK + statement[type_starts : token.start].strip().upper()))
            type_starts = None
        if kind is TokenType.L_PAREN:
            openers.append(kept[-1].text.lower() if kept else "")
        elif kind is TokenType.R_PAREN and openers:
            openers.pop()
        elif kind is TokenType.ALIAS and openers[-1:] == ["cast"]:
            type_starts, type_depth = token.end + 1, 0
        elif kind is TokenType.HEX_STRING and statement[token.start] == "0":
            token = Token(TokenType.NUMBER, statement[token.start : token.end + 1])
        elif following and following.token_type is TokenType.L_PAREN and token.text.lower() in functions:
            token = Token(TokenType.VAR, _MARK + token.text)
        kept.append(token)
    return kept


@cache
def _sqlglot(name: str) -> Dialect:
    return Dialect.get_or_raise(name)


@cache
def _writer(name: str) -> Generator:
    return _sqlglot(name).generator(unsupported_level=ErrorLevel.IGNORE, comments=False)


def text(node: Node) -> str:
    return _writer(current_dialect.get().sqlglot).generate(node, copy=False)


def raw(sql: str) -> Node:
    """A node that is written as this text."""
    return exp.Var(this=sql)


def present(statement: str) -> str | None:
    """The statement in one fixed layout, as a person would write it."""
    tree = parse(statement)
    if tree is None:
        return None
    for frame in tree.find_all(exp.WindowSpec):
        frame.args.update({key: word.upper() for key, word in frame.args.items() if isinstance(word, str)})
    for join in tree.find_all(exp.Join):
        # sqlglot writes a bare JOIN without ON as a comma. All get INNER, so that none stands out.
        if not join.side and not join.kind and (join.args.get("on") or join.args.get("using")):
            join.set("kind", "INNER")
        # sqlglot adds `ON TRUE` to a join that has no condition.
        if join.args.get("on") == exp.true():
            join.set("on", None)
    for node in reversed(list(tree.find_all(exp.Not))):
        # sqlglot would write `NOT x IN ...`, so the word is moved behind the operand.
        inner = node.this
        if isinstance(inner, exp.Is):
            inner.set("expression", exp.Not(this=inner.expression))
        elif isinstance(inner, exp.In | exp.Between | exp.Like | exp.Glob):
            inner.set("this", raw(f"{text(inner.this)} NOT"))
        else:
            continue
        node.replace(inner)
    writer = _sqlglot(current_dialect.get().sqlglot)
    return writer.generate(tree, pretty=True, max_text_width=100, unsupported_level=ErrorLevel.IGNORE)


def function_name(node: Node | None) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""


def is_aggregate(node: Node) -> bool:
    """An aggregate call that is not a window function."""
    name = function_name(node)
    if not name or name not in current_dialect.get().aggregates:
        return False
    if name in ("min", "max") and node.expressions[1:] and current_dialect.get().is_lenient:
        return False
    call = node.parent if isinstance(node.parent, exp.Filter) else node
    return not (isinstance(call.parent, exp.Window) and call.arg_key == "this")


def own_nodes(root: Node) -> list[Node]:
    """The nodes under `root`, without looking inside nested queries."""
    return list(root.dfs(prune=lambda node: node is not root and isinstance(node, exp.Query | exp.With)))


def conjuncts(condition: Node | None) -> list[Node]:
    if condition is None:
        return []
    inner = condition.unnest() if isinstance(condition, exp.Paren) else condition
    return conjuncts(inner.left) + conjuncts(inner.right) if isinstance(inner, exp.And) else [condition]


def whole_number(node: Node | None) -> int | None:
    return (
        int(node.name)
        if isinstance(node, exp.Literal) and not node.is_string and node.name.isdigit()
        else None
    )


def first_argument(call: Node) -> Node:
    """Of an aggregate, less DISTINCT and ORDER BY."""
    argument: Node = call.expressions[0] if call.expressions else exp.Star()
    if isinstance(argument, exp.Order):
        argument = argument.this
    return argument.expressions[0] if isinstance(argument, exp.Distinct) else argument
