"""What a query may do, and what it is told when it may not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo import quote_value
from zoo import plain_sqlite, problem

pytestmark = pytest.mark.anyio

TASK = problem("SELECT label FROM pen")
ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r)"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT label FROM pen;",
        "/* first */ -- second\n select label from pen ; ; -- done",
        "\ufeffSELECT label FROM pen /* never closed",
        "SELECT label AS \"a;b\" FROM pen WHERE label <> '; DROP TABLE pen; --'",
        "SELECT label FROM pen, json_each('[1]')",
    ],
)
async def test_one_select_is_accepted_however_it_is_wrapped(judge, sql):
    assert (await judge.compare(TASK, sql)).correct


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("", "empty"),
        ("-- nothing", "empty"),
        ("DELETE FROM pen", "read-only SELECT"),
        ("WITH x AS (SELECT 1) DELETE FROM pen", "read-only SELECT"),
        ("DROP TABLE IF EXISTS nothing", "read-only SELECT"),
        ("EXPLAIN SELECT 1", "read-only SELECT"),
        ("PRAGMA table_info(pen)", "read-only SELECT"),
        ("SELECT * FROM pragma_database_list", "read-only SELECT"),
        ("SELECT 1; SELECT 2", "first semicolon"),
        ("SELECT load_extension('x')", "not authorized"),
        ("SELECT sqldojo_chance(1)", "sqldojo_chance"),
        ("SELECT * FROM dbstat", "no such table"),
        ("SELECT ?", "parameter"),
        ("SELECT '\0'", "NUL"),
        ("SELECT '\ud800'", "surrogate"),
        ("SELECT 1" + " " * 20_000, "20,000"),
        (f"{ENDLESS} SELECT count(*) FROM r", "steps"),
        (f"{ENDLESS} SELECT n FROM r", "rows"),
        (f"{ENDLESS} SELECT zeroblob(900000) FROM r", "MB"),
        (f"{ENDLESS} SELECT zeroblob(60000) || n FROM r ORDER BY n DESC", "memory limit"),
        ("SELECT zeroblob(2000000)", "bytes"),
        ("SELECT randomblob(1e12)", "bytes"),
        (f"SELECT {', '.join(['1'] * 1001)}", "1,000 columns"),
    ],
    ids=lambda value: ascii(value)[:40],
)
async def test_a_refused_query_is_told_why(judge, sql, message):
    comparison = await judge.compare(TASK, sql)
    assert comparison.mismatch == "error" and message in comparison.reason
    assert (await judge.compare(TASK, "SELECT label FROM pen")).correct


async def test_a_call_that_sqlite_cannot_interrupt_is_killed(judge):
    trim = "length(ltrim(printf('%.*c', 400000, 'a'), printf('%.*c', 50000, 'b') || 'a'))"
    comparison = await judge.compare(TASK, f"SELECT {' + '.join([trim] * 20)}")
    assert comparison.mismatch == "error" and "CPU time" in comparison.reason
    assert (await judge.compare(TASK, "SELECT label FROM pen")).correct


async def test_a_query_that_runs_away_only_on_hidden_data_is_wrong(judge):
    sql = f"{ENDLESS} SELECT label FROM pen WHERE iif((SELECT sum(id) FROM pen) = 100, 1, (SELECT count(*) FROM r))"
    assert (await judge.compare(TASK, sql)).mismatch == "hidden"


async def test_exploring_allows_schema_look_ups_and_no_other_pragma(judge):
    assert (await judge.query(TASK.database, "PRAGMA table_info(pen)")).row_count == 3
    assert "refused" in (await judge.query(TASK.database, "PRAGMA hard_heap_limit = 1")).error


async def test_a_preview_is_bounded_in_every_direction(judge):
    cells = ", ".join(["printf('%.*c', 2000, 'x')"] * 150)
    result = await judge.query(TASK.database, f"SELECT {cells} FROM animal", preview_rows=2)
    assert (result.row_count, len(result.rows), len(result.rows[0]), len(result.rows[0][0])) == (
        6,
        2,
        101,
        503,
    )
    assert "(50 more columns)" in result.as_table() and "(first 2 of 6 rows)" in result.as_table()


@given(st.none() | st.integers(-(2**63) + 1, 2**63 - 1) | st.text() | st.binary())
def test_a_quoted_value_reads_back_as_itself(value):
    assert plain_sqlite("").execute(f"SELECT {quote_value(value)}").fetchone() == (value,)
