"""Mistakes in joins."""

from collections.abc import Iterator

from sqlglot import exp

from sqldojo.sql.mutations.filters import and_also
from sqldojo.sql.mutations.site import Mutation, Mutations, Site, name_sql, swap, without
from sqldojo.sql.schema import ForeignKey, Table
from sqldojo.sql.scopes import Source
from sqldojo.sql.syntax import conjuncts, raw, text

_MAX_CHILDREN = 2


def join_types(site: Site) -> Mutations:
    for join in site.each(exp.Join):
        if join.parent is not site.select or site.proofs.needs_a_match(join):
            continue
        if join.side:
            yield Mutation("wrong_join", join, [(join, "side", None), (join, "kind", None)])
            for term in conjuncts(join.args.get("on")):
                if not site.is_link(term) and term.parent is not join:
                    moved = [without(term), and_also(site.select, text(term))]
                    yield Mutation("outer_join_undone", term, moved, "WHERE")
        elif join.is_semi_or_anti_join:
            yield Mutation("wrong_join", join, [(join, "kind", None)])
        elif join.kind != "CROSS" and not site.proofs.ignores_unmatched(join):
            yield Mutation("outer_for_inner", join, [(join, "side", "LEFT"), (join, "kind", None)])


def join_keys(site: Site) -> Mutations:
    for link in site.each(exp.EQ):
        for column in (link.left, link.right) if site.is_link(link) else ():
            for sibling in site.siblings(column):
                if site.is_key(sibling):
                    yield swap("wrong_join_key", column, site.column_sql(sibling, column))


def _unread_children(site: Site) -> Iterator[tuple[Source, Table, ForeignKey]]:
    """Tables that refer to one of this SELECT's, and that it does not read."""
    read = [source.table for source in site.scope.sources]
    for source in site.scope.sources:
        found = [
            (source, child, key)
            for child in site.resolved.schema.tables
            for key in child.foreign_keys
            if source.table and key.parent == source.table.name and not any(child is table for table in read)
        ]
        yield from found[:_MAX_CHILDREN]


def _key_match(key: ForeignKey, child: str, parent: str) -> str:
    pairs = zip(key.columns, key.parent_columns, strict=True)
    return " AND ".join(
        f"{name_sql(child)}.{name_sql(own)} = {name_sql(parent)}.{name_sql(other)}" for own, other in pairs
    )


def fan_out(site: Site) -> Mutations:
    taken = {source.alias.lower() for scope in site.resolved.scopes for source in scope.sources}
    for source, child, key in _unread_children(site):
        item, alias = (
            child.sql_name if child.namespace else name_sql(child.name),
            child.name.removeprefix(f"{child.namespace}."),
        )
        if source.node.alias:
            alias = _alias_like(source.alias, child.name, taken)
            item += f" AS {name_sql(alias)}"
        join = exp.Join(this=raw(item), on=raw(_key_match(key, alias, source.alias)))
        joins = [*site.select.args.get("joins", ()), join]
        yield Mutation("join_fan_out", source.node, [(site.select, "joins", joins)], "FROM")


def _alias_like(model: str, table: str, taken: set[str]) -> str:
    stem = model.rstrip("0123456789")
    initials = "".join(word[:1] for word in table.lower().split("_"))
    options = (
        [f"{stem}{number}" for number in range(1, 99)] if stem != model else [initials, table[:2].lower()]
    )
    return next((alias for alias in options if alias.lower() not in taken), table)


RULES = (join_types, join_keys, fan_out)
