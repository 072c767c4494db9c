"""The SQL/JSON functions, which the task's clock must leave as they are on any other server."""

import json
import random
from itertools import count

import pytest

from sqldojo import QueryFailed

VALUES = [
    *("2020-01-02", "2020-01-02 03:04:05.678912", "2020-01-02T03:04:05+02", "03:04:05.55", "infinity"),
    *("", "x", "2020-02-30", "25:00", "{2020-01-01}", "{x}", None, 5, 20200102, True, {"d": 1}),
    *([], ["2020-01-02", "x"], ["2020-01-02", None], [["x"], ["a", "b"]]),
]
DOCUMENTS = json.dumps(
    [{}, *({"d": each, "list": [{"d": each}, {"d": "2021-01-01 10:00"}]} for each in VALUES)]
)
TYPES = [
    *("DATE", '"date"', "pg_catalog.date", "date[]", "timestamp", "timestamp (2) without time zone"),
    *("timestamptz(0)", "timestamp /**/ with time zone", "timestamp(1) ARRAY", "time", "timetz(1)", "text"),
]
PATHS = ["'$.d'", "'strict $.d'", "'$.list[*].d'", "'$.d.datetime()'", "'$.d.time_tz()'", r"E'$.\x64'"]
IN_BERLIN = "DO $$BEGIN SET TIME ZONE 'Europe/Berlin'; END$$;"
DAYS = """JSON_TABLE('["2020-01-02", "", "today"]', '$[*]' COLUMNS (day date PATH '$'))"""


@pytest.fixture(scope="module", autouse=True)
def has_the_functions(engine):
    if int(engine.version.split(".")[0]) < 17:
        pytest.skip("needs PostgreSQL 17")


@pytest.fixture(scope="module")
def empty(load):
    return load("CREATE EXTENSION tablefunc")


def result(connection, script):
    with connection.copy() as copy:
        return copy.run(script, 10_000).rows[0][0]


def random_query(pick):
    def behaviours():
        choices = ["NULL", "DEFAULT '2001-01-01 01:01:01.55'"]
        return "".join(pick(["", f" {pick(choices)} ON {event}"]) for event in ("EMPTY", "ERROR"))

    def column(depth):
        name = pick(["c{}", '"C ""{}"']).format(next(numbers))
        typed = f"{name} {pick(TYPES)} PATH {pick(PATHS)}"
        if depth and pick([True, False, False]):
            return f"NESTED {pick(['PATH', ''])} '$.list[*]' {columns(depth - 1)}"
        return pick([f"{name} FOR ORDINALITY", f"{typed} OMIT QUOTES", typed + behaviours(), typed])

    def columns(depth):
        return f"COLUMNS ({', '.join(column(depth) for _ in range(pick([1, 2, 3])))})"

    numbers = count()
    document = pick(["doc", "doc::json", "doc::text FORMAT JSON", "JSON_QUERY(doc, '$' || '')"])
    passing = pick(["", " PASSING ARRAY[1, 2] AS columns, 3 AS returning"])
    arguments = f"{document}, {pick(PATHS)}{passing} RETURNING {pick(TYPES).replace('[]', '')}"
    table = f"JSON_TABLE({document}, '$'{passing} {columns(2)})"
    source = f"jsonb_array_elements('{DOCUMENTS}') docs (doc)"
    return pick(
        [
            f"SELECT JSON_VALUE({arguments}{behaviours()}) FROM {source}",
            f"SELECT json_query /**/ ({arguments} {pick(['OMIT QUOTES', 'WITH WRAPPER'])}) FROM {source}",
            f"SELECT t.* FROM {source}, {table} t",
            f"SELECT json_table.* FROM {source} LEFT JOIN LATERAL {table} ON true",
        ]
    )


def test_dates_are_read_as_on_any_other_server(empty, server):
    import psycopg

    pick, compared = random.Random(0).choice, 0
    for _ in range(200):
        sql = f"SELECT json_agg(q)::text FROM ({random_query(pick)}) q"
        try:
            expected = server.value(sql)
        except psycopg.Error:
            continue
        assert empty.query(sql, 10_000).rows == [(expected,)], sql
        compared += 1
    assert compared > 150


@pytest.mark.parametrize(
    "script",
    [
        f"SELECT array_agg(day) FROM {DAYS}",
        f"CREATE TABLE t AS SELECT * FROM {DAYS}; SELECT array_agg(day) FROM t",
        f"""CREATE FUNCTION f() RETURNS TABLE (day date) LANGUAGE plpgsql
        AS $f$BEGIN RETURN QUERY SELECT t.day FROM {DAYS} t; END$f$; SELECT array_agg(day) FROM f()""",
        """CREATE TABLE t (doc jsonb, day date GENERATED ALWAYS AS (JSON_VALUE(doc, '$' RETURNING date)) STORED);
        CREATE INDEX ON t (JSON_VALUE(doc, '$.time' RETURNING time));
        INSERT INTO t VALUES ('"2020-01-02"'), ('""'), ('"today"'); SELECT array_agg(day) FROM t""",
    ],
)
def test_the_results_are_plain_dates_on_the_task_s_clock(empty, script):
    assert result(empty, script) == '["2020-01-02", null, "2021-03-04"]'


def test_an_error_that_is_asked_for_names_the_text(empty):
    with pytest.raises(QueryFailed, match=r'^invalid input syntax for type date: "x"$'):
        empty.query("""SELECT JSON_VALUE('"x"', '$' RETURNING date ERROR ON ERROR)""", 1000)


def test_a_view_is_shown_and_saved_without_our_names(load, tmp_path):
    connection = load(
        f"""CREATE VIEW v AS SELECT day, JSON_VALUE('"10:00:00"', '$.time_tz()' RETURNING timetz) FROM {DAYS}"""
    )
    connection.save(path := tmp_path / "copy.sql", {})
    assert "sqldojo" not in connection.schema.tables[0].sql + path.read_text()
    days = [(day, "10:00:00+00") for day in ("2020-01-02", None, "2021-03-04")]
    assert load(path.read_text()).query("TABLE v", 100).rows == days


@pytest.mark.parametrize(
    "expression",
    [
        """JSON_VALUE('"10:00:00"', '$.time_tz()')""",
        r"""JSON_QUERY('"10:00:00"', E'$.\\u0074ime_tz /**/ ()')""",
        """JSON_VALUE('"10:00:00"', '$.time' || '_tz()')""",
        """JSON_VALUE('"10:00:00"', '$.time' COLLATE "C" || '_tz()')""",
        """JSON_EXISTS('"10:00:00"', '$ ? (@.datetime() == "10:00:00+00".datetime())')""",
        """(SELECT t FROM JSON_TABLE('"10:00:00"', '$' COLUMNS (t text PATH '$.time_tz()')))""",
    ],
)
def test_a_path_gives_a_time_a_zone_only_in_utc(empty, expression):
    assert result(empty, f"SELECT {expression}::text").strip('"') in ("10:00:00+00", "10:00:00+00:00", "true")
    with pytest.raises(QueryFailed, match="real clock"):
        result(empty, f"{IN_BERLIN} SELECT {expression}")


def test_other_paths_work_in_any_zone(empty):
    query = """SELECT JSON_VALUE('{"time": "2020-07-01 10:00"}', '$.time' RETURNING timestamptz)::text"""
    assert result(empty, IN_BERLIN + query) == "2020-07-01 10:00:00+02"
