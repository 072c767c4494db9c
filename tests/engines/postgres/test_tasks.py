"""PostgreSQL tasks, through the interfaces that users call."""

import json
import re
import tomllib
from pathlib import Path

import httpx
import pytest

from command_line import from_lines, sqldojo
from harness import PATIENCE, serve
from pack_making import record, write_pack
from snippets import snippets
from sqldojo import load_pack
from sqldojo_adapters.web import EPISODE_PREFIX
from sqldojo_adapters.web.api import KEY_HEADER

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
ANSWERS = {
    "sql_arena": {},
    "sql_tutor": {"action_type": "submit_fix"},
    "sql_explore": {"action_type": "submit_answer"},
}
TARGET = {"engine": "postgres", "setup_sql": CASES["setup_sql"]}


@pytest.mark.parametrize("name", CASES["case"])
def test_postgresql_s_own_syntax_and_types_are_judged(dojo, name):
    case = CASES["case"][name]
    assert dojo.grade(case["right"], reference=case["reference"], **TARGET).correct
    wrong = dojo.grade(case["wrong"], reference=case["reference"], **TARGET)
    assert not wrong.correct and re.search("other data|What the script defines", wrong.reason)


def test_each_field_of_a_composite_value_is_varied(dojo):
    target = {
        "engine": "postgres",
        "setup_sql": """CREATE TYPE place AS (zip int, city text); CREATE TABLE t (id int, home place);
        INSERT INTO t VALUES (1, (10115, 'Berlin')), (2, (75001, 'Paris, "XI"')), (3, (69002, NULL)), (4, NULL)""",
        "reference": "SELECT id FROM t WHERE (home).zip >= 75000",
    }
    assert dojo.grade("SELECT id FROM t WHERE (home).zip > 74999", **target).correct
    for wrong in ("(home).zip > 75000", "(home).city LIKE 'Paris%'"):
        assert "other data" in dojo.grade(f"SELECT id FROM t WHERE {wrong}", **target).reason


def test_the_shared_cases(dojo, shared):
    lines = from_lines((shared / "cases/postgres.jsonl").read_text())
    verdicts = [
        dojo.grade(line["candidate"], **{key: line[key] for key in (*TARGET, "reference")}) for line in lines
    ]
    assert [verdict.correct for verdict in verdicts] == [line["expected"] for line in lines]


@pytest.mark.parametrize("name", ["json_path", "update_from"])
def test_a_counterexample_s_script_shows_the_difference(dojo, name):
    case = CASES["case"][name]
    found = dojo.explain(case["wrong"], reference=case["reference"], **TARGET)
    target = {"engine": "postgres", "setup_sql": found.setup_sql, "reference": case["reference"]}
    on_it = dojo.grade(case["wrong"], **target)
    assert not on_it.correct and "other data" not in on_it.reason


def test_the_page_s_example():
    (example,) = snippets(pages=["docs/postgres.md"])
    exec(example.code, {})


def test_a_server_s_database_becomes_a_masked_pack_that_every_command_takes(server, tmp_path):
    questions, pack = tmp_path / "questions.jsonl", tmp_path / "pack"
    question = {"question": "Which orders are above 8?", "sql": "SELECT id FROM sales.orders WHERE total > 8"}
    questions.write_text(json.dumps(question))
    url = server.url.replace("sqldojo_admin", "sqldojo_admin:hunter2").replace("://", "+psycopg://")
    done = sqldojo("import", "table", questions, "--database", url, "--out", pack, "--workers=1")
    written = done.stdout + done.stderr + "".join(path.read_text() for path in pack.rglob("*.*"))
    assert "Zoë" not in written and "Ann@example.com" not in written and "hunter2" not in written
    loaded = load_pack(pack)
    (task,) = [loaded.task(each.id) for each in loaded.index()]
    assert (task.engine, Path(task.database.path).name) == ("postgres", "users_own.sql")

    sqldojo("check", pack, "--workers=1")
    sqldojo("bugs", pack, "--out", tmp_path / "bugs", "--workers=1")
    bugs = load_pack(tmp_path / "bugs")
    assert {bugs.task(each.id).engine for each in bugs.index(requires=["broken_query"])} == {"postgres"}


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("mysql://me:hunter2@/shop", "mysql:// address"),
        ("postgresql://me:hunter2%@/shop?host={folder}", "malformed"),
        ("postgresql://me:hunter2@/shop?host={folder}", "Cannot read the database"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(address, message, tmp_path):
    (questions := tmp_path / "q.csv").write_text("question,sql\nOne?,SELECT 1\n")
    address = address.format(folder=tmp_path)
    done = sqldojo("import", "table", questions, "--database", address, "--out", tmp_path / "pack", status=1)
    assert message in done.stderr and "hunter2" not in done.stderr


def test_every_rule_set_and_the_playground_play_it(tmp_path):
    case = CASES["case"]["grouped_by_key"]
    task = record(
        "t", engine="postgres", reference=case["reference"], broken_query=case["wrong"], hints=["Join."]
    )
    pack = write_pack(tmp_path, [task])
    (pack / "pets.sql").write_text(CASES["setup_sql"])
    episode = {"episode_id": f"{EPISODE_PREFIX}1"}
    with (
        serve("--pack", pack, "--workers=1") as server,
        httpx.Client(base_url=server.url, timeout=PATIENCE, headers={KEY_HEADER: server.key}) as client,
    ):
        for rules, action in ANSWERS.items():
            other = {"episode_id": rules}
            client.post("/reset", json={"task_id": "pets/t", "rules": rules, **other}).raise_for_status()
            step = client.post(
                "/step", json={"action": action | {"sql_query": case["right"]}, **other}
            ).json()
            assert step["done"] and step["reward"] > 0.5
        assert "billing.payments" in client.get("/web/api/database", params={"task_id": "pets/t"}).text
        first = client.post("/reset", json={"task_id": "pets/t", **episode}).text
        assert "PostgreSQL" in first and "CREATE TYPE plan AS ENUM" in first
        client.post("/web/api/give_up", json=episode).raise_for_status()
        found = client.post("/web/api/counterexample", json={"sql": case["wrong"], **episode}).json()
    assert [min(row[1]["number"] for row in found[side]["rows"]) for side in ("expected", "actual")] == [
        "0",
        "1",
    ]


@pytest.mark.parametrize(
    ("condition", "right", "wrong"),
    [
        ("days @> date '2023-06-01'", "{0} <= '2023-06-01' AND ({1} > '2023-06-01') IS NOT FALSE", "{0} <= '2023-06-01' AND ({1} >= '2023-06-01') IS NOT FALSE"),
        ("days && '[2023-01-01,2024-01-01)'", "NOT isempty(days * daterange('2023-01-01', '2024-01-01'))", "days <@ '[2023-01-01,2024-01-01)'"),
        ("fees @> 20.0", "lower(fees) <= 20 AND upper(fees) >= 20", "lower(fees) < 20 AND upper(fees) >= 20"),
        ("EXISTS (SELECT FROM t u WHERE u.id < t.id AND u.hours && t.hours)", "(SELECT bool_or(t.hours && u.hours) FROM t u WHERE u.id < t.id)", "EXISTS (SELECT FROM t u WHERE u.id < t.id AND (u.hours && t.hours OR u.hours -|- t.hours))"),
    ],
)  # fmt: skip
def test_the_bounds_of_a_range_are_varied(dojo, condition, right, wrong):
    setup = """CREATE TABLE t (id int PRIMARY KEY, days daterange NOT NULL, fees numrange NOT NULL, hours tstzrange NOT NULL);
    INSERT INTO t VALUES (1, '[2022-02-01,2022-06-01)', '[5,12.5]', '[2024-03-04 18:00,2024-03-04 20:00)'),
      (2, '[2023-03-10,2023-07-15)', '[10,30]', '[2024-03-04 19:00,2024-03-04 22:00)'),
      (3, '[2024-02-01,)', '[25,40]', '[2024-03-05 17:00,2024-03-05 21:30)')"""

    def grade(answer):
        where = answer.format("lower(days)", "upper(days)")
        reference = f"SELECT id FROM t WHERE {condition}"
        return dojo.grade(
            f"SELECT id FROM t WHERE {where}", reference=reference, engine="postgres", setup_sql=setup
        )

    assert grade(right).correct
    assert "other data" in grade(wrong).reason
