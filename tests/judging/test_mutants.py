import re

import pytest

from sqldojo import BUG_KINDS
from zoo import problem

pytestmark = pytest.mark.anyio

# Each reference, and a piece of the mutant that each kind makes of it.
CASES = {
    """SELECT k.name, count(a.id), round(coalesce(sum(a.age) * 1.0 / count(*), 0), 2) FROM keeper k
    LEFT JOIN animal a ON a.keeper_id = k.id AND a.age > 5 GROUP BY k.id HAVING max(a.weight) >= 9
    ORDER BY k.name DESC LIMIT 3""": {
        "wrong_join": "AS k INNER JOIN animal",
        "outer_join_undone": "= k.id WHERE a.age > 5",
        "wrong_join_key": "ON a.id = k.id",
        "missing_join_condition": "ON a.age > 5",
        "join_fan_out": "JOIN meal AS m ON m.animal_id = a.id",
        "off_by_one_filter": "a.age >= 5",
        "wrong_comparison": "a.age < 5",
        "wrong_constant": "a.age > 6",
        "missing_having": "WHERE a.weight >= 9",
        "wrong_aggregate": "AVG(a.age)",
        "count_star": "k.name, COUNT(*)",
        "count_column": "/ COUNT(a.id)",
        "extra_distinct": "SUM(DISTINCT a.age)",
        "integer_division": "SUM(a.age) / COUNT(*)",
        "wrong_arithmetic": "1.0 * COUNT(*)",
        "missing_coalesce": "ROUND(SUM(",
        "wrong_rounding": ", 0), 1)",
        "wrong_group_by": "GROUP BY a.id",
        "missing_group_by": "> 5 HAVING",
        "wrong_order_limit": "ORDER BY k.name LIMIT",
        "wrong_sort_key": "ORDER BY k.town DESC",
        "missing_order": ">= 9 LIMIT",
        "wrong_limit": "LIMIT 4",
        "wrong_column": "SELECT k.town",
        "misspelt_name": "a.keeperid",
    },
    """SELECT DISTINCT upper(k.name) FROM keeper k JOIN pen ON pen.id = k.id WHERE (town = 'Bern' OR label LIKE 'n%')
    AND boss_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM animal a WHERE a.keeper_id = k.id)""": {
        "missing_distinct": "SELECT UPPER",
        "wrong_function": "LOWER(k.name)",
        "outer_for_inner": "LEFT JOIN pen",
        "and_or_precedence": "WHERE town = 'Bern' OR",
        "and_for_or": "'Bern' AND label",
        "missing_filter": "'n%' ) AND NOT EXISTS",
        "wrong_pattern": "LIKE '%n%'",
        "equals_null": "boss_id <> NULL",
        "not_in_nulls": "k.id NOT IN ( SELECT a.keeper_id FROM animal AS a )",
    },
    """SELECT rank() OVER (PARTITION BY day ORDER BY grams), sum(grams) OVER (ORDER BY day rows 2 preceding) FROM meal
    EXCEPT SELECT 3, 4 UNION ALL SELECT 1, 2""": {
        "wrong_window_function": "DENSE_RANK()",
        "wrong_window_partition": "RANK() OVER (ORDER BY grams)",
        "wrong_window_frame": "ROWS BETWEEN 3 PRECEDING",
        "wrong_order": "ORDER BY grams DESC",
        "union_for_union_all": "4 UNION SELECT",
        "wrong_set_operation": "meal INTERSECT SELECT",
    },
}


@pytest.mark.parametrize("reference", CASES, ids=range(len(CASES)))
async def test_each_kind_makes_its_mistake(judge, reference):
    mutants = [
        (mutant.kind, re.sub(r"\s+", " ", mutant.sql)) for mutant in await judge.mutants(problem(reference))
    ]
    for kind, piece in CASES[reference].items():
        assert any(piece in sql for other, sql in mutants if other == kind), (kind, mutants)
    assert {kind for kind, _ in mutants} <= set(BUG_KINDS)


def test_every_kind_has_a_case():
    assert sorted(kind for kinds in CASES.values() for kind in kinds) == sorted(BUG_KINDS)
