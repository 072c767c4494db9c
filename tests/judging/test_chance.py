"""What a reference leaves to chance never counts against a candidate, and nothing else is excused."""

import pytest

from zoo import problem

pytestmark = pytest.mark.anyio

RACE = """
CREATE TABLE run(id INTEGER PRIMARY KEY, who TEXT NOT NULL, club TEXT NOT NULL COLLATE NOCASE, points INT NOT NULL);
INSERT INTO run VALUES (1, 'Ann', 'red', 90), (2, 'Ann', 'Red', 70), (3, 'Max', 'blue', 70), (4, 'Ann', 'blue', 70),
  (5, 'Zoe', 'RED', 40), (6, 'Max', 'grey', 90);
"""
PLAIN = RACE.replace(" COLLATE NOCASE", "")

# Each reference, with the candidates that are right and those that are wrong.
CASES = {
    "ties in the order": (
        "SELECT who FROM run ORDER BY points",
        ["SELECT who FROM run ORDER BY points, id DESC", "SELECT who FROM run ORDER BY points, id % 2"],
        ["SELECT who FROM run ORDER BY points / 50, who"],
    ),
    "a tie under LIMIT": (
        "SELECT who FROM run ORDER BY points DESC LIMIT 1",
        [
            "SELECT who FROM run ORDER BY points DESC, id DESC LIMIT 1",
            "SELECT who FROM run WHERE points = (SELECT max(points) FROM run)",
        ],
        ["SELECT who FROM run ORDER BY points DESC LIMIT 2", "SELECT who FROM run ORDER BY id LIMIT 1"],
    ),
    "a differing row between the extremes of a tie": (
        "SELECT who FROM run ORDER BY points LIMIT 2",
        ["SELECT who FROM run ORDER BY points, id <> 3 LIMIT 2"],
        ["SELECT who FROM run ORDER BY points LIMIT 3"],
    ),
    "a tie under OFFSET": (
        "SELECT id FROM run ORDER BY points DESC LIMIT 2 OFFSET 1",
        ["SELECT id FROM run ORDER BY points DESC, id DESC LIMIT 1, 2"],
        ["SELECT id FROM run ORDER BY points DESC LIMIT 2 OFFSET 2"],
    ),
    "LIMIT with no order": (
        "SELECT id FROM run LIMIT 2",
        ["SELECT id FROM run ORDER BY id DESC LIMIT 2"],
        ["SELECT id FROM run", "SELECT id + 1 FROM run ORDER BY id LIMIT 2"],
    ),
    "ties between groups": (
        "SELECT points FROM run GROUP BY points ORDER BY count(DISTINCT who) DESC LIMIT 1",
        ["SELECT points FROM run GROUP BY 1 ORDER BY count(DISTINCT who) DESC, points DESC LIMIT 1"],
        ["SELECT points FROM run GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"],
    ),
    "a tie in a subquery": (
        "SELECT count(*) FROM run WHERE who = (SELECT who FROM run ORDER BY points DESC LIMIT 1)",
        ["SELECT count(*) FROM run WHERE who = (SELECT who FROM run ORDER BY points DESC, id DESC LIMIT 1)"],
        ["SELECT count(*) FROM run WHERE who = (SELECT who FROM run ORDER BY id LIMIT 1)"],
    ),
    "a tie in a CTE": (
        "WITH top AS (SELECT * FROM run ORDER BY points DESC LIMIT 3) SELECT sum(id) FROM top",
        ["SELECT sum(id) FROM (SELECT id FROM run ORDER BY points DESC, id DESC LIMIT 3)"],
        ["SELECT sum(id) FROM (SELECT id FROM run ORDER BY points DESC LIMIT 4)"],
    ),
    "a scalar subquery of many rows": (
        "SELECT (SELECT points FROM run WHERE who = 'Max')",
        ["SELECT max(points) FROM run WHERE who = 'Max'"],
        ["SELECT max(points) FROM run"],
    ),
    "a sorted subquery cut by its reader": (
        "SELECT who FROM (SELECT who FROM run ORDER BY points DESC) LIMIT 1",
        ["SELECT who FROM run ORDER BY points DESC, id DESC LIMIT 1"],
        ["SELECT who FROM run ORDER BY points LIMIT 1"],
    ),
    "a bare column": (
        "SELECT who, count(*) FROM run GROUP BY points",
        [
            "SELECT max(who), count(*) FROM run GROUP BY points",
            "SELECT min(who), count(*) FROM run GROUP BY points",
        ],
        ["SELECT 'Zoe', count(*) FROM run GROUP BY points", "SELECT who, count(*) FROM run GROUP BY who"],
    ),
    "a bare column beside max": (
        "SELECT who, max(points) FROM run",
        ["SELECT who, points FROM run ORDER BY points DESC, id DESC LIMIT 1"],
        ["SELECT min(who), max(points) FROM run"],
    ),
    "row_number over ties": (
        "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY club ORDER BY points) AS n FROM run) WHERE n = 1",
        [
            "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY club ORDER BY points, id DESC) AS n FROM run) WHERE n = 1"
        ],
        ["SELECT min(id) FROM run GROUP BY club"],
    ),
    "a long frame, with ties on the visible database": (
        "SELECT id, sum(id) OVER (ORDER BY points ROWS 20 PRECEDING) FROM run",
        ["SELECT id, sum(id) OVER (ORDER BY points, id DESC ROWS 20 PRECEDING) FROM run"],
        ["SELECT id, sum(id) OVER (ORDER BY points ROWS 21 PRECEDING) FROM run"],
    ),
    "the top ten of each group, with ties on the visible database": (
        "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY who ORDER BY points) AS n FROM run) WHERE n <= 10",
        [
            "SELECT id FROM run a WHERE (SELECT count(*) FROM run WHERE who = a.who AND points < a.points) < 10"
        ],
        [
            "SELECT id FROM run",
            "SELECT id FROM run a WHERE (SELECT count(*) FROM run WHERE who = a.who AND points < a.points) < 9",
        ],
    ),
    "a list in no stated order": (
        "SELECT who, group_concat(id) FROM run GROUP BY who",
        ["SELECT who, group_concat(id ORDER BY id DESC) FROM run GROUP BY who"],
        [
            "SELECT who, group_concat(id, ';') FROM run GROUP BY who",
            "SELECT who, group_concat(points) FROM run GROUP BY who",
        ],
    ),
    "a compound's ties": (
        "SELECT who, points FROM run UNION SELECT club, points FROM run ORDER BY points DESC LIMIT 3",
        ["SELECT club, points FROM run UNION SELECT who, points FROM run ORDER BY 2 DESC, 1 DESC LIMIT 3"],
        ["SELECT who, points FROM run ORDER BY 2 DESC LIMIT 3"],
    ),
    "DISTINCT sorted by a column that it hides": (
        "SELECT DISTINCT who FROM run ORDER BY points",
        [
            "SELECT who FROM run GROUP BY who ORDER BY min(points)",
            "SELECT who FROM run GROUP BY who ORDER BY max(points)",
        ],
        ["SELECT who FROM run GROUP BY who ORDER BY who DESC"],
    ),
    "rounding at a half": (
        "SELECT who, round(avg(points * 0.005), 2) FROM run GROUP BY who",
        ["SELECT who, round(sum(points) / 200.0 / count(*), 2) FROM run GROUP BY who"],
        ["SELECT who, round(avg(points * 0.005), 1) FROM run GROUP BY who"],
    ),
}


@pytest.mark.parametrize("kind", CASES)
async def test_chance(judge, kind):
    reference, right, wrong = CASES[kind]
    task = problem(reference, PLAIN)
    verdicts = {sql: (await judge.compare(task, sql)).correct for sql in [reference, *right, *wrong]}
    assert verdicts == {sql: sql not in wrong for sql in verdicts}


async def test_values_that_tie_under_a_collation(judge):
    task = problem("SELECT id FROM run ORDER BY club", RACE)
    assert (await judge.compare(task, "SELECT id FROM run ORDER BY lower(club), id DESC")).correct
    assert not (await judge.compare(task, "SELECT id FROM run ORDER BY club COLLATE BINARY")).correct
    grouped = problem("SELECT club, count(*) FROM run GROUP BY club", RACE)
    assert (
        await judge.compare(grouped, "SELECT max(club COLLATE BINARY), count(*) FROM run GROUP BY club")
    ).correct


async def test_a_reference_that_only_sqlite_can_read(judge):
    nested = "(" * 400 + "points" + ")" * 400
    task = problem(f"SELECT who FROM run WHERE {nested} > 50 ORDER BY points LIMIT 1", PLAIN)
    assert await judge.mutants(task) == []
    right = await judge.compare(
        task, "SELECT who FROM run WHERE points > 50 ORDER BY points, id <> 3 LIMIT 1"
    )
    assert right.correct and not right.weak
    assert (await judge.compare(task, "SELECT 'Ann'")).mismatch == "hidden"
