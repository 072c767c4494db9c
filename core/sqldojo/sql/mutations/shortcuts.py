"""Rewrites that hold on some data only. Models make them, but they would be odd as bugs to fix."""

from itertools import filterfalse

from sqlglot import exp

from sqldojo.sql.editing import Edit, replacing
from sqldojo.sql.lexing import quote_value
from sqldojo.sql.mutations.filters import and_also
from sqldojo.sql.mutations.kinds import SHORTCUT
from sqldojo.sql.mutations.site import Mutation, Mutations, Site, name_sql, swap, without
from sqldojo.sql.scopes import ResolvedQuery, Source
from sqldojo.sql.syntax import (
    Node,
    conjuncts,
    first_argument,
    function_name,
    own_nodes,
    raw,
    text,
)

_MAX_COLUMNS = 6


def _identity(source: Source) -> str:
    key = source.table.primary_key if source.table else ()
    return f"{name_sql(source.alias)}.{name_sql(key[0]) if len(key) == 1 else 'rowid'}"


def one_match_only(site: Site) -> Mutations:
    """As when `= (SELECT ...)` stands for a join, or for IN."""
    where = site.select.args.get("where")
    for term in conjuncts(where.this) if where and len(site.scope.sources) > 1 else ():
        sources = {site.source_of(node) for node in own_nodes(term) if isinstance(node, exp.Column)}
        if len(sources) == 1 and (source := sources.pop()) and source.table and not _is_by_key(site, term):
            first = f"(SELECT {_identity(source)} FROM {text(source.node)} WHERE {text(term)})"
            yield swap(SHORTCUT, term, f"{_identity(source)} = {first}")
    for test in site.each(exp.In):
        if query := test.args.get("query"):
            yield swap(SHORTCUT, test, f"{text(test.this)} = {text(query)}")
    for equality in site.each(exp.EQ):
        if isinstance(equality.right, exp.Subquery):
            yield swap(SHORTCUT, equality, f"{text(equality.left)} IN {text(equality.right)}")
        elif equality.right.is_string and _may_be_part(site, equality.left, equality.right.name):
            yield swap(
                SHORTCUT, equality, f"{text(equality.left)} LIKE {quote_value(f'%{equality.right.name}%')}"
            )


def _is_by_key(site: Site, term: Node) -> bool:
    column = site.resolved.target(term.this) if isinstance(term, exp.EQ) else None
    table = column.source.table if column and column.source else None
    return bool(column and table and (column.name,) in site.facts.unique_keys(table))


def _may_be_part(site: Site, column: Node, constant: str) -> bool:
    """Of another value of the column."""
    base = site.resolved.base_column(column)
    codes = site.facts.codes(base) if base else None
    return not constant.isdigit() and (
        codes is None or any(code != constant and constant.lower() in str(code).lower() for code in codes)
    )


def fewer_tables(site: Site) -> Mutations:
    """But for those whose columns are named elsewhere, without which it would not run."""
    needed = {
        source
        for column in site.each(exp.Column)
        if column.table and (source := site.source_of(column))
        if source.node.parent is not column.find_ancestor(exp.Join)
    }
    for join in site.each(exp.Join):
        if not any(source.node is join.this for source in needed):
            yield Mutation(SHORTCUT, join, [without(join)])


def without_nulls(site: Site) -> Mutations:
    seen = {site.resolved.target(column): column for column in site.each(exp.Column)}
    for target, column in seen.items():
        base = site.resolved.base_column(target)
        if base and site.facts.may_be_null(base) and not site.proofs.is_never_null(column):
            yield Mutation(SHORTCUT, column, [and_also(site.select, f"{text(column)} IS NOT NULL")])


def counts_of_distinct(site: Site) -> Mutations:
    columns = [(source, output) for source in reversed(site.scope.sources) for output in source.outputs]
    for call in site.each(exp.Anonymous):
        if function_name(call) == "count" and isinstance(first_argument(call), exp.Star):
            for source, output in columns[:_MAX_COLUMNS]:
                if not (site.proofs.is_never_null(output) and site.proofs.differs_in_group(output)):
                    argument = raw(f"DISTINCT {name_sql(source.alias)}.{name_sql(output.name)}")
                    yield Mutation(SHORTCUT, call, [(call, "expressions", [argument])])


def each_row_once(site: Site) -> Mutations:
    """As when IN stands for a join."""
    if len(site.scope.sources) > 1 and not site.scope.is_grouped:
        for source in filterfalse(site.proofs.needs_one_row_for, site.scope.sources):
            edits: list[Edit] = [(site.select, "group", exp.Group(expressions=[raw(_identity(source))]))]
            yield Mutation(SHORTCUT, source.node, [*edits, (site.select, "distinct", None)])


def numbers_as_text(site: Site) -> Mutations:
    """As when the cast of a document's field is forgotten."""
    for test in site.each(exp.GT, exp.GTE, exp.LT, exp.LTE):
        cast, bound = test.left, test.right
        if (
            isinstance(cast, exp.Cast)
            and cast.find(exp.JSONExtractScalar, exp.JSONBExtractScalar)
            and bound.is_number
        ):
            edits = [replacing(cast, f"({text(cast.this)})"), replacing(bound, quote_value(text(bound)))]
            yield Mutation(SHORTCUT, test, edits)


def compound_by_row(resolved: ResolvedQuery) -> Mutations:
    """As when OR, IN or NOT IN stands for a set operation, so that rows count and not their values."""
    root = resolved.tree
    if not isinstance(root, exp.SetOperation):
        return
    edits: list[Edit] = []
    for side in (root.left, root.right):
        first: Node | None = side.expressions[0] if isinstance(side, exp.Select) else None
        target = resolved.target(first.unalias()) if first else None
        if target is None or target.source is None or target.source.table is None:
            return
        edits.append(
            replacing(side.expressions[-1], f"{text(side.expressions[-1])}, {_identity(target.source)}")
        )
    names = ", ".join(f"c{index}" for index in range(len(resolved.outputs(root))))
    yield Mutation(
        SHORTCUT, root, edits, finish=lambda sql: f"WITH r({names}, k) AS ({sql}) SELECT {names} FROM r"
    )
    yield Mutation(
        SHORTCUT,
        root,
        edits,
        finish=lambda sql: f"WITH r({names}, k) AS ({sql}) SELECT DISTINCT {names} FROM r",
    )


RULES = (one_match_only, fewer_tables, without_nulls, counts_of_distinct, each_row_once, numbers_as_text)
