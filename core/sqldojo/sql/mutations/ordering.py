"""Mistakes in ORDER BY, LIMIT and windows."""

from sqlglot import exp

from sqldojo.sql.mutations.site import Mutation, Mutations, Site, swap, without
from sqldojo.sql.syntax import COMPARISONS, Node, function_name, raw, text, whole_number

_CONFUSED_WITH = {
    "rank": ("dense_rank", "row_number"),
    "dense_rank": ("rank", "row_number"),
    "row_number": ("rank",),
    "lag": ("lead",),
    "lead": ("lag",),
    "first_value": ("last_value",),
    "last_value": ("first_value",),
    "percent_rank": ("cume_dist",),
    "cume_dist": ("percent_rank",),
}


def _reversed(term: Node) -> str:
    return text(term.this) + ("" if term.args.get("desc") else " DESC")


def _deciding(site: Site, terms: list[Node], window: exp.Window | None = None) -> list[Node]:
    """The sort keys up to the one that leaves no ties."""
    return terms[
        : next(
            (count for count in range(len(terms)) if site.proofs.leave_no_ties(terms[:count], window)), None
        )
    ]


def order_and_limit(query: Node, site: Site | None = None) -> Mutations:
    """Of a SELECT or a compound."""
    order, limit = query.args.get("order"), query.args.get("limit")
    terms = order.expressions if order else []
    deciding = _deciding(site, terms) if site else terms
    for term in deciding:
        kind = "wrong_order_limit" if limit and term is terms[0] else "wrong_order"
        yield swap(kind, term, _reversed(term))
    if order and deciding:
        yield Mutation("missing_order", order, [(query, "order", None)])
        if len(terms) == len(deciding) > 1:
            yield Mutation("missing_order", terms[-1], [without(terms[-1])])
            yield Mutation(
                "wrong_sort_key", order, [(order, "expressions", [terms[1], terms[0], *terms[2:]])]
            )
    if isinstance(query.parent, exp.Subquery) and isinstance(query.parent.parent, COMPARISONS):
        # Of further rows SQLite takes no notice, and the other engines refuse them.
        limit = None
    if limit:
        yield Mutation("wrong_limit", limit, [(query, "limit", None), (query, "offset", None)])
    for bound in filter(None, (limit, query.args.get("offset"))):
        if (number := whole_number(bound.expression)) is not None:
            for other in (number + 1, number - 1):
                if other >= (1 if bound is limit else 0):
                    yield swap("wrong_limit", bound.expression, str(other))


def sorting(site: Site) -> Mutations:
    yield from order_and_limit(site.select, site)
    orders = [
        (order, order.parent if isinstance(order.parent, exp.Window) else None)
        for order in site.each(exp.Order)
    ]
    for term in (term for order, window in orders for term in _deciding(site, order.expressions, window)):
        for sibling in site.siblings(term.this):
            yield swap("wrong_sort_key", term.this, site.column_sql(sibling, term.this))


def windows(site: Site) -> Mutations:
    for window in site.each(exp.Window):
        order, name = window.args.get("order"), function_name(window.this)
        terms = order.expressions if order else []
        has_no_ties = site.proofs.leave_no_ties(terms, window)
        for other in (
            ()
            if has_no_ties and name in ("rank", "dense_rank", "row_number")
            else _CONFUSED_WITH.get(name, ())
        ):
            yield Mutation("wrong_window_function", window, [(window.this, "this", other)])
        keys = window.args.get("partition_by") or []
        for key in keys:
            yield Mutation("wrong_window_partition", key, [without(key)])
            for sibling in site.siblings(key)[:1]:
                yield swap("wrong_window_partition", key, site.column_sql(sibling, key))
        for term in _deciding(site, terms, window):
            yield swap("wrong_order", term, _reversed(term))
            if not keys and term is terms[0]:
                yield Mutation(
                    "wrong_window_partition", window, [(window, "partition_by", [raw(text(term.this))])]
                )
        yield from _frames(window, has_no_ties=has_no_ties)


def _frames(window: exp.Window, *, has_no_ties: bool) -> Mutations:
    frame = window.args.get("spec")
    if frame is None:
        if window.args.get("order") and function_name(window.this) not in _CONFUSED_WITH:
            yield Mutation("wrong_window_frame", window, [(window, "order", None)])
        return
    is_default = frame.text("start").upper() == "UNBOUNDED" and frame.text("end").upper() in (
        "",
        "CURRENT ROW",
    )
    yield Mutation(
        "wrong_window_frame", window, [(window, "spec", None)], is_equivalent=is_default and has_no_ties
    )
    for end in ("start", "end"):
        bound = frame.args.get(end)
        if isinstance(bound, exp.Literal) and (number := whole_number(bound)) is not None:
            yield swap("wrong_window_frame", bound, str(number + 1))


RULES = (sorting, windows)
