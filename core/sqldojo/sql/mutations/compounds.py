"""Mistakes in UNION, INTERSECT and EXCEPT."""

import re

from sqlglot import exp

from sqldojo.sql.mutations.ordering import order_and_limit
from sqldojo.sql.mutations.proofs import is_read_as_set
from sqldojo.sql.mutations.site import Mutation, Mutations
from sqldojo.sql.syntax import raw, text

_CONFUSED_WITH = {
    "UNION ALL": ("UNION",),
    "UNION": ("UNION ALL", "INTERSECT"),
    "INTERSECT": ("UNION", "EXCEPT"),
    "EXCEPT": ("INTERSECT", "UNION"),
}
# An edit cannot change a node's class, so the operator is changed in the text, just before this mark.
_MARK = "\0"
_MARKED_OPERATOR = re.compile(rf"(?:{'|'.join(_CONFUSED_WITH)}) {_MARK}")


def set_operations(compound: exp.SetOperation) -> Mutations:
    operator = compound.key.upper() + ("" if compound.args.get("distinct") else " ALL")
    for other in _CONFUSED_WITH.get(operator, ()):
        if not (operator[:5] == other[:5] and is_read_as_set(compound)):
            yield _with_operator(compound, operator, other)
    if operator == "EXCEPT":
        sides = [(compound, "this", compound.right), (compound, "expression", compound.left)]
        yield Mutation("wrong_set_operation", compound, list(sides), operator)
    yield from order_and_limit(compound)


def _with_operator(compound: exp.SetOperation, operator: str, other: str) -> Mutation:
    return Mutation(
        "union_for_union_all" if operator == "UNION ALL" else "wrong_set_operation",
        compound,
        [(compound, "expression", raw(_MARK + text(compound.right)))],
        other,
        lambda sql: _MARKED_OPERATOR.sub(f"{other} ", sql),
    )
