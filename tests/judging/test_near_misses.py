"""Mistakes that only one particular row shows. Each is tried on many small databases, so luck cannot pass."""

from random import Random

import pytest

from zoo import problem

pytestmark = pytest.mark.anyio

SEEDS = range(12)
JOIN = "FROM club c JOIN game g ON g.club_id = c.id"

# Each reference, a part of it, and a mistake there that the visible rows do not show.
WRONG = {
    "the chosen parent has no child": (f"SELECT g.goals {JOIN} WHERE c.name = 'club 2'", "JOIN", "LEFT JOIN"),
    "every year so far passes": ("SELECT id FROM game WHERE season >= 2014", "season >= 2014", "1"),
    "every code so far is listed": ("SELECT id FROM game WHERE place = 'home' OR place = 'away'", "place = 'away'", "1"),
    "a value is the mean": ("SELECT id FROM game WHERE crowd > (SELECT avg(crowd) FROM game)", ">", ">="),
    "no row passes": ("SELECT min(season) FROM game WHERE crowd > 200", "crowd > 200", "1"),
    "a gap between two bands": (
        "SELECT id, CASE WHEN takings >= 1000 THEN 2 WHEN takings >= 500 THEN 1 ELSE 0 END FROM game",
        ">= 500",
        "BETWEEN 500 AND 999",
    ),
    "a CASE is on the boundary": (
        "SELECT id FROM game WHERE CASE WHEN goals > 2 THEN crowd * 3 ELSE crowd END > 9999",
        "> 9999",
        ">= 9999",
    ),
    "just so many rows meet a sum's condition": (
        "SELECT club_id FROM game GROUP BY club_id HAVING sum(CASE WHEN place = 'home' THEN 1 ELSE 0 END) < 6",
        "< 6",
        "<= 6",
    ),
    "a window's sum is on the boundary": (
        "SELECT id FROM (SELECT id, sum(crowd) OVER (PARTITION BY club_id) AS total FROM game) WHERE total < 77777",
        "< 77777",
        "<= 77777",
    ),
    "only the sum passes": ("SELECT club_id FROM game GROUP BY club_id HAVING sum(crowd) > 90000", "sum", "max"),
}  # fmt: skip


def league(seed):
    dice = Random(seed)
    clubs = [(n, f"club {n}") for n in range(1, 5)]
    games = [
        (
            n,
            n % 4 + 1,
            str(2014 + n % 2),
            ("home", "away")[n % 3 % 2],
            dice.randrange(6),
            crowd,
            crowd / 4 + 0.1,
        )
        for n, crowd in enumerate(dice.sample(range(300, 3900), 9), 1)
    ]
    return f"""
    CREATE TABLE club (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE game (
      id INTEGER PRIMARY KEY, club_id INT NOT NULL REFERENCES club, season TEXT, place TEXT, goals INT, crowd INT, takings REAL
    );
    INSERT INTO club VALUES {str(clubs)[1:-1]};
    INSERT INTO game VALUES {str(games)[1:-1]};"""


@pytest.mark.parametrize("kind", WRONG)
async def test_it_is_caught_whatever_the_visible_rows(judge, kind):
    reference, right, wrong = WRONG[kind]
    candidate = reference.replace(right, wrong)
    found = [(await judge.compare(problem(reference, league(seed)), candidate)).mismatch for seed in SEEDS]
    assert found == ["hidden"] * len(SEEDS)


@pytest.mark.parametrize(
    "reference",
    [
        f"SELECT c.name {JOIN} GROUP BY c.id HAVING count(*) > 2",
        f"SELECT sum(g.goals) {JOIN} WHERE c.name = 'club 2'",
        "SELECT id FROM game WHERE club_id = (SELECT id FROM club ORDER BY name LIMIT 1)",
        "SELECT id FROM club WHERE id IN (SELECT goals FROM game UNION SELECT club_id FROM game WHERE goals > 2)",
    ],
)
async def test_a_mutant_that_means_the_same_is_no_gap(judge, reference):
    assert (await judge.compare(problem(reference, league(0)), reference)).strength == 1
