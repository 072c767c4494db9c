"""Spider's four levels, which its files do not store but its paper defines on the parsed query."""

from typing import Any

_NOT, _OPERATOR, _OPERANDS = 0, 1, slice(3, 5)
_LIKE = 9


def spider_hardness(parsed: Any) -> str | None:
    """The level of an entry's `sql` field, or None if that is absent or has another shape."""
    try:
        clauses, nested, extras = _counts(parsed)
    except (LookupError, TypeError):
        return None
    if nested == 0:
        if clauses <= 1 and extras == 0:
            return "easy"
        if (clauses <= 1 and extras <= 2) or (clauses <= 2 and extras <= 1):
            return "medium"
        return "hard" if (clauses <= 2 and extras > 2) or (clauses == 3 and extras <= 2) else "extra"
    return "hard" if nested == 1 and clauses <= 1 and extras == 0 else "extra"


def _counts(query: Any) -> tuple[int, int, int]:
    # Each of these lists alternates conditions with the words "and" and "or".
    lists = query["from"]["conds"], query["where"], query["having"]
    conditions = [condition for items in lists for condition in items[::2]]
    clauses = (
        sum(bool(query[clause]) for clause in ("where", "groupBy", "orderBy"))
        + (query["limit"] is not None)
        + max(len(query["from"]["table_units"]) - 1, 0)
        + sum(items[1::2].count("or") for items in lists)
        + sum(condition[_OPERATOR] == _LIKE for condition in conditions)
    )
    nested = sum(isinstance(operand, dict) for condition in conditions for operand in condition[_OPERANDS])
    nested += sum(query[operation] is not None for operation in ("intersect", "except", "union"))
    selected = query["select"][1]
    sorted_by = [unit for key in (query["orderBy"] or [None, []])[1] for unit in key[1:] if unit]
    # Spider's evaluator takes each item's first field for its aggregate, though in a condition that is
    # the NOT flag. The published counts of each level depend on it.
    items = [*selected, *query["where"][::2], *query["groupBy"], *sorted_by, *query["having"]]
    aggregates = sum(bool(item[_NOT]) for item in items)
    extras = sum(
        count > 1 for count in (aggregates, len(selected), len(query["where"]), len(query["groupBy"]))
    )
    return clauses, nested, extras
