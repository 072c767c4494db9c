"""When two results are the same."""

import json
from itertools import permutations

import pytest

from sqldojo import Database, GradingError, Problem
from zoo import ZOO, problem

pytestmark = pytest.mark.anyio

CASES = {
    "duplicates count": [
        ("SELECT DISTINCT species FROM animal", "SELECT species FROM animal", "too_many_rows"),
        ("SELECT species FROM animal", "SELECT DISTINCT species FROM animal", "too_few_rows"),
        ("SELECT DISTINCT species FROM animal", "SELECT species FROM animal GROUP BY 1", None),
        ("VALUES (1), (1), (2)", "VALUES (1), (2), (2)", "values"),
    ],
    "order counts only if the outermost query asks for it": [
        ("SELECT name FROM animal ORDER BY id", "SELECT name FROM animal ORDER BY id DESC", "order"),
        ("SELECT name FROM animal", "SELECT name FROM animal ORDER BY weight DESC", None),
        (
            "SELECT name FROM (SELECT name FROM animal ORDER BY age)",
            "SELECT name FROM animal ORDER BY id DESC",
            None,
        ),
        (
            "SELECT name, rank() OVER (ORDER BY id) FROM pen, (SELECT 'ORDER BY' AS name)",
            "SELECT * FROM (SELECT 'ORDER BY', rank() OVER (ORDER BY id) AS r FROM pen) ORDER BY r DESC",
            None,
        ),
        (
            "SELECT name FROM keeper UNION SELECT label FROM pen ORDER BY name DESC",
            "SELECT label FROM pen UNION SELECT name FROM keeper ORDER BY 1",
            "order",
        ),
    ],
    "columns pair by one permutation": [
        ("SELECT name, age FROM animal", "SELECT age, name FROM animal", None),
        ("SELECT name, age FROM animal", "SELECT age AS a, name AS b FROM animal", None),
        ("SELECT min(age), max(age) FROM animal", "SELECT max(age), min(age) FROM animal", None),
        (
            "SELECT min(age) AS low, max(age) AS high FROM animal",
            "SELECT max(age) AS HIGH, min(age) AS Low FROM animal",
            None,
        ),
        (
            "SELECT min(age) AS low, max(age) AS high FROM animal",
            "SELECT max(age) AS low, min(age) AS high FROM animal",
            "values",
        ),
        (
            "SELECT (SELECT count(*) FROM pen), (SELECT count(*) FROM meal)",
            "WITH n(a, b) AS (SELECT (SELECT count(*) FROM pen), (SELECT count(*) FROM meal)) SELECT min(a, b), max(a, b) FROM n",
            "hidden",
        ),
        ("VALUES (1, 2), (2, 3), (3, 1)", "VALUES (1, 1), (2, 2), (3, 3)", "values"),
        ("SELECT name FROM animal", "SELECT name, age FROM animal", "too_many_columns"),
        ("SELECT name, age FROM animal WHERE 0", "SELECT name FROM animal WHERE 0", "too_few_columns"),
    ],
    "values": [
        ("SELECT 1", "SELECT 1.0", None),
        ("SELECT 0.3", "SELECT 0.1 + 0.2", None),
        ("SELECT avg(weight) FROM animal", "SELECT sum(weight / 3) * 3 / count(weight) FROM animal", None),
        ("SELECT 0.3", "SELECT 0.300001", "values"),
        ("SELECT 10000000000000001", "SELECT 10000000000000002", "values"),
        ("SELECT 9e999", "SELECT 1e308 * 10", None),
        *(
            (f"SELECT {a}", f"SELECT {b}", "values")
            for a, b in permutations(["NULL", "0", "''", "'0'", "x'30'"], 2)
        ),
        ("SELECT CAST(x'f1' AS TEXT)", "SELECT CAST(x'f1' AS TEXT) || ''", None),
        ("SELECT CAST(x'f1' AS TEXT)", "SELECT CAST(x'f2' AS TEXT)", "values"),
        ("SELECT CAST(x'f1' AS TEXT)", "SELECT x'f1'", "values"),
    ],
    "the clock and random numbers are fixed": [
        ("SELECT datetime('now')", "SELECT '2025-06-15 12:00:00'", None),
        (
            "SELECT name FROM animal WHERE arrived > date('now', '-4 years')",
            "SELECT name FROM animal WHERE arrived > date(CURRENT_TIMESTAMP, 'localtime', '-48 months')",
            None,
        ),
        ("SELECT random(), randomblob(4)", "SELECT random() AS a, randomblob(4) AS b", None),
    ],
}


@pytest.mark.parametrize(
    ("reference", "candidate", "mismatch"),
    [pytest.param(*case, id=f"{kind} {n}") for kind, cases in CASES.items() for n, case in enumerate(cases)],
)
async def test_mismatch(judge, reference, candidate, mismatch):
    assert (await judge.compare(problem(reference), candidate)).mismatch == mismatch


async def test_a_task_can_ignore_duplicates(judge):
    task = problem("SELECT species FROM animal ORDER BY species", ignore_duplicates=True)
    assert (await judge.compare(task, "SELECT DISTINCT species FROM animal ORDER BY 1")).correct
    assert (await judge.compare(task, "SELECT species FROM animal, pen ORDER BY 1")).correct
    assert not (await judge.compare(task, "SELECT DISTINCT species FROM animal ORDER BY 1 DESC")).correct


async def test_one_of_several_references_must_match_everywhere(judge):
    pens, keepers = "SELECT count(*) FROM pen", "SELECT count(*) FROM keeper"
    task = Problem(Database(script=ZOO), (pens, keepers))
    assert (await judge.compare(task, pens)).correct
    assert (await judge.compare(task, keepers)).correct
    assert (await judge.compare(task, f"SELECT max(({pens}), ({keepers}))")).mismatch == "hidden"


async def test_many_alike_columns_pair_within_the_bound(judge):
    columns = [f"age + {n % 3}" for n in range(40)] + ["name"]
    task = problem(f"SELECT {', '.join(columns)} FROM animal")
    assert (await judge.compare(task, f"SELECT {', '.join(reversed(columns))} FROM animal")).correct


async def test_invalid_text_in_a_table_is_graded(judge):
    script = "CREATE TABLE t(word TEXT); INSERT INTO t VALUES ('ok'), (CAST(x'4ef1' AS TEXT)), ('ok');"
    task = problem("SELECT word FROM t ORDER BY word", script)
    assert (await judge.compare(task, "SELECT t.word FROM t ORDER BY 1")).correct
    assert not (await judge.compare(task, "SELECT CAST(word AS BLOB) FROM t ORDER BY 1")).correct


async def test_a_costly_reference_earns_its_candidates_a_larger_budget(judge):
    script = "CREATE TABLE t(n INT); WITH s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 3000) INSERT INTO t SELECT n FROM s;"
    quadratic = "SELECT n FROM t a WHERE (SELECT count(*) FROM t b WHERE b.n > a.n) = 0"
    assert (await judge.compare(problem(quadratic, script), quadratic)).correct
    cheap = problem("SELECT n FROM t WHERE n = (SELECT max(n) FROM t)", script)
    assert "steps" in (await judge.compare(cheap, quadratic)).reason


@pytest.mark.parametrize(
    "reference", ["SELECT nope FROM animal", "DELETE FROM animal", "", "SELECT abs(-9223372036854775808)"]
)
async def test_a_failing_reference_is_an_error_and_no_verdict(judge, reference):
    with pytest.raises(GradingError, match="reference"):
        await judge.compare(problem(reference), "SELECT 1")


async def test_the_reported_faults_of_other_graders(judge, shared):
    cases = [json.loads(line) for line in (shared / "cases/grading.jsonl").read_text().splitlines()]
    found = {
        case["kind"]: (
            await judge.compare(problem(case["reference"], case["setup_sql"]), case["candidate"])
        ).correct
        for case in cases
    }
    assert found == {case["kind"]: case["expected"] for case in cases}
