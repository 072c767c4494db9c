"""An answer that compiles to the reference's program is not run, and that changes no verdict."""

import pytest

from sqldojo import GradingError, Judge
from zoo import ZOO, problem

pytestmark = pytest.mark.anyio

OLD = "SELECT name, age FROM animal WHERE age > 10"
REFERENCES = [
    OLD,
    "SELECT id, label FROM pen ORDER BY id LIMIT 3",
    "SELECT k.name, count(*) AS n FROM keeper k JOIN animal a ON a.keeper_id = k.id GROUP BY k.id ORDER BY k.id",
    "SELECT name FROM keeper WHERE id IN (SELECT id FROM keeper ORDER BY id LIMIT 2)",
    "SELECT id, row_number() OVER (ORDER BY id) FROM animal WHERE weight >= 22.7",
]


async def test_another_spelling_needs_no_hidden_run(judge):
    task, sql = problem(OLD), 'select a.NAME, "age" as years from Animal a where (a.age>10); -- done'
    proved, run = [await judge.compare(task, sql, degrees=True, strength=wanted) for wanted in (False, True)]
    assert (proved.correct, proved.strength, proved.degrees) == (True, None, run.degrees)
    assert run.strength == 1


@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        ("SELECT id FROM animal ORDER BY id", "SELECT id FROM animal"),
        ("SELECT id FROM animal ORDER BY id LIMIT 2", "SELECT id FROM animal LIMIT 2"),
        ("SELECT id AS a, age AS b FROM animal", "SELECT id AS b, age AS a FROM animal"),
        ("SELECT name, x'0001' FROM animal", "SELECT name, x'0002' FROM animal"),
        ("SELECT name, 0.1 = 0.1 FROM animal", "SELECT name, 0.1 = 0.10000000000000002 FROM animal"),
        ("SELECT * FROM one", "SELECT * FROM two"),
    ],
)
async def test_what_a_program_does_not_show_still_counts(judge, reference, candidate):
    views = "CREATE VIEW one AS SELECT id, x'0001' FROM pen; CREATE VIEW two AS SELECT id, x'0002' FROM pen;"
    assert not (await judge.compare(problem(reference, ZOO + views), candidate, strength=False)).correct


@pytest.mark.parametrize(
    "candidate",
    [
        "SELECT a.name FROM animal a WHERE age > 10 ORDER BY a.`age` ASC -- oldest last",
        "SELECT nothing FROM animal",
    ],
)
async def test_neither_a_proved_nor_a_failing_answer_costs_more_than_running_the_reference(
    tmp_path, candidate
):
    task = problem("SELECT name FROM animal WHERE age > 10 ORDER BY age")
    async with Judge.open(workers=1, cache_dir=tmp_path) as judge:
        comparison = await judge.compare(task, candidate, strength=False)
    assert comparison.mismatch == ("error" if "nothing" in candidate else None)
    assert len([path for path in (tmp_path / "hidden").iterdir() if path.name != "ledger"]) == 1


async def test_a_recursion_that_only_the_real_rows_end_is_graded(judge):
    sql = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE (SELECT count(*) FROM pen WHERE id <= i) < 2)
    SELECT max(i) FROM n"""
    assert (await judge.compare(problem(sql), sql, strength=False)).correct


@pytest.mark.parametrize("sql", ["SELECT name FROM animal WHERE 0", "SELECT 7 FROM animal LIMIT 1"])
async def test_a_task_without_a_verdict_gives_none_to_its_own_reference(judge, sql):
    with pytest.raises(GradingError, match="no verdict"):
        await judge.compare(problem(sql), sql, strength=False)


@pytest.mark.parametrize("reference", REFERENCES)
async def test_every_mutant_gets_the_same_verdict_as_when_it_is_run(judge, reference):
    # Nothing is proved of a query that holds a blob.
    task, unproved = problem(reference), "WITH unused AS (SELECT x'00') "
    assert (await judge.compare(task, unproved + reference, strength=False)).strength is not None
    for sql in [reference, *(mutant.sql for mutant in await judge.mutants(task))]:
        quick, run = [
            await judge.compare(task, one, degrees=True, strength=False) for one in (sql, unproved + sql)
        ]
        assert (quick.mismatch, quick.degrees) == (run.mismatch, run.degrees), sql
