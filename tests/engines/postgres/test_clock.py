from datetime import UTC, datetime

import pytest

from sqldojo import Database, QueryFailed

DAY, MOMENT = "2021-03-04", "2021-03-04 05:06:07"


@pytest.fixture(scope="module")
def value(load):
    connection = load(
        """CREATE EXTENSION tablefunc;
        CREATE DOMAIN deadline AS date;
        CREATE TYPE span AS RANGE (subtype = date);
        CREATE TYPE pair AS (day date, word text);
        CREATE TABLE copied (day date, word text);
        COPY copied FROM stdin;\ntoday\ttoday\n\\.\n
        CREATE VIEW pivot AS SELECT * FROM crosstab('SELECT 1, 1, now()::date') AS (n int, day date);
        CREATE TYPE due AS ENUM ('today', 'later');
        CREATE TABLE t (word text, due due, day date DEFAULT ('now'::text)::date, at timestamp DEFAULT 'now', "localtime" int);
        INSERT INTO t (word, due, "localtime") VALUES ('today', 'today', 7);
        CREATE VIEW v AS SELECT date 'tomorrow' AS day, 'tomorrow' AS word;"""
    )
    tables = {each.name: each for each in connection.schema.tables}
    scratch = connection.scratch(tables)
    snapshot = scratch.build({name: connection.sample(tables[name], 9)[0] for name in ("t", "copied")})

    def value(expression):
        statement, rows = connection.query(f"SELECT {expression} FROM t", 1000)
        assert list(scratch.run_each(statement, [snapshot])) == [rows]
        return rows[0][0]

    return value


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        *((f"{name}()", MOMENT) for name in ("now", "pg_catalog.now", "clock_timestamp")),
        *((f"{name}_timestamp()", MOMENT) for name in ("transaction", "statement")),
        *((keyword, MOMENT) for keyword in ("CURRENT_TIMESTAMP", "current_timestamp (0)", "LocalTimestamp")),
        ("current_date", DAY),
        (f"{'/* ' * 7}{'*/ ' * 6}it's */ current_date", DAY),
        ("localtime", "05:06:07"),
        ("current_time(2)", "05:06:07+00"),
        ("timeofday()", "Thu Mar 04 05:06:07.000000 2021 UTC"),
        ("age(date '2020-01-01')", "1 year 2 mons 3 days"),
        ("age(timestamp '2021-03-01')", "3 days"),
        ("day", DAY),
        ("at", MOMENT),
        ("'now'::timestamptz", MOMENT),
        ("'now'::time", "05:06:07"),
        ("date ' Today '", DAY),
        ("$$yesterday$$::date", "2021-03-03"),
        (r"E'\x74oday'::date", DAY),
        (r"U&'\0074oday'::date", DAY),
        ("'to'\n'day'::date", DAY),
        ("CAST('tomorrow 10:00 Europe/Paris' AS timestamptz)", "2021-03-05 09:00:00"),
        ("'[today,tomorrow)'::daterange", "[2021-03-04,2021-03-05)"),
        ("('{today}'::date[])[1]", DAY),
        ("('to' || 'day')::date", DAY),
        ("date(word)", DAY),
        ("word::varchar::timestamp", DAY),
        ("word::char(9)::date", DAY),
        ("(ARRAY[word]::date[])[1]", DAY),
        ("(SELECT day || word FROM v)", "2021-03-05tomorrow"),
        ("day = 'today' AND word = 'today' AND due = 'today' AND day < 'tomorrow'", True),
        ("'current_date' || t.localtime AS current_date", "current_date7"),
        ("date('2020-01-02') + 1", "2020-01-03"),
        ("'today10:00'::timestamp", f"{DAY} 10:00:00"),
        ("'10:00 today'::timestamp", f"{DAY} 10:00:00"),
        ("'2020-01-01 10:00:00.6'::timestamp(0)", "2020-01-01 10:00:01"),
        ("word::deadline", DAY),
        ("('[' || word || ',)')::span", f"[{DAY},)"),
        ("'(today,today)'::pair", f"({DAY},today)"),
        ("('(' || word || ',)')::pair", f"({DAY},)"),
        ("array_in('{today}', 'date'::regtype, -1)::text", f"{{{DAY}}}"),
        ("(SELECT day || word FROM copied)", f"{DAY}today"),
        ("""(SELECT d FROM json_to_record('{"d": "today"}') AS (d date))""", DAY),
        ("jsonb_populate_record(NULL::pair, jsonb_build_object('day', word))", f"({DAY},)"),
        ("(SELECT d FROM xmltable('/a' PASSING '<a>now</a>' COLUMNS d timestamp PATH '.'))", MOMENT),
        ("(SELECT day FROM pivot)", DAY),
        ("to_date('03', 'MM')", "0001-03-01 BC"),
    ],
)
def test_every_spelling_gives_the_task_s_clock(value, expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "pg_sqldojo.now()",
        "pg_postmaster_start_time()",
        "date_in(textout(word))",
        "pg_sqldojo.date_in(textout(word))",
        "(SELECT bool_or(is_dst) FROM pg_timezone_names)",
        "(SELECT count(*) FROM pg_timezone_abbrevs)",
        "(SELECT d FROM crosstab('SELECT 1, 1, current_' || 'date') AS (n int, d date))",
    ],
)
def test_other_spellings_are_refused(value, expression):
    with pytest.raises(QueryFailed, match=r"permission denied|real clock|date_in\(cstring\) does not exist"):
        value(expression)


def test_a_bad_date_is_named(value):
    with pytest.raises(QueryFailed, match=r'^invalid input syntax for type date: "someday"$'):
        value("'someday'::date")


def test_later_versions_spellings(engine, value):
    if int(engine.version.split(".")[0]) < 17:
        pytest.skip("needs PostgreSQL 17")
    assert value("json_value(to_jsonb(word), '$' RETURNING date)") == DAY
    assert value("timetz '10:00+02' AT LOCAL") == "08:00:00+00"
    assert value("pg_input_is_valid(word, 'date') AND NOT pg_input_is_valid('2021-02-30', 'date')")
    assert value("(pg_input_error_info('x', 'date')).sql_error_code") == "22007"


@pytest.fixture(scope="module")
def notes(engine):
    """At a time when Moscow was an hour further from UTC than it has been since 2014."""
    now = datetime(2012, 3, 4, 5, 6, 7, 600_000, tzinfo=UTC)
    return engine.open(Database(script="CREATE TABLE notes (note text)", engine="postgres", now=now))


def result(connection, script):
    with connection.copy() as copy:
        return copy.run(script, 10_000).rows[0][0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("timetz '10:00+00' AT TIME ZONE 'Europe/Moscow'", "14:00:00+04"),
        ("time '10:00' AT TIME ZONE 'UTC'", "06:00:00+00"),
        ("time '10:00'::timetz", "10:00:00+04"),
        *((f"timetz '{text}'", "10:00:00+04") for text in ("10:00", "1000", "T100000", "10:00 MSK")),
        ("timetz '2020-01-01 10:00'", "10:00:00+03"),
        ("timetz '100030.5'", "10:00:30.5+04"),
        ("timetz '10:00 PM'", "22:00:00+04"),
        ("timetz 'now'", "09:06:07.6+04"),
        ("timetz '10:00-02'", "10:00:00-02"),
        ("(SELECT utc_offset FROM pg_timezone_names WHERE name = 'Europe/Moscow')", "04:00:00"),
        ("localtime(0)", "09:06:08"),
    ],
)
def test_a_zone_has_the_offset_of_the_task_s_day(notes, expression, expected):
    script = f"DO $$BEGIN SET TIME ZONE 'Europe/Moscow'; END$$; SELECT {expression}"
    assert result(notes, script) == expected


@pytest.mark.parametrize(
    "statements",
    [
        "d := 'today';",
        "d := date 'tomorrow' - 1;",
        "d := 'to' || 'day';",
        "/* it's /* nested */ ' */ PERFORM $q$'$q$; d := current_date; -- it's",
        "EXECUTE 'SELECT current_date' INTO d;",
        "EXECUTE format('SELECT %s_date + $1', 'CURRENT') -- why\n USING 0 INTO STRICT d;",
        "EXECUTE string_agg(w, '') FROM unnest('{SELECT localtime,stamp(0)::date}'::text[]) w INTO d;",
        "IF true THEN EXECUTE'SELECT ''today''::date'INTO d; END IF;",
        "FOR d IN EXECUTE 'SELECT current_date' LOOP END LOOP;",
        "FOR n IN 1..current_date - date '2012-03-01' LOOP d := date '2012-03-01' + n; END LOOP;",
        "CREATE TABLE u (at information_schema.time_stamp); INSERT INTO u DEFAULT VALUES RETURNING at INTO d;",
        "OPEN c FOR EXECUTE 'SELECT current_date'; FETCH c INTO d;",
        "RETURN QUERY EXECUTE 'SELECT current_date';",
        "EXECUTE $q$SELECT current_date WHERE 'current_date' = 'current' || '_date'$q$ INTO d;",
        "EXECUTE $q$DO $r$BEGIN EXECUTE 'INSERT INTO notes VALUES (current_date)'; END$r$ $q$; d := (TABLE notes);",
        r"EXECUTE $q$CREATE FUNCTION g() RETURNS date AS E'SELECT \x63urrent_date' LANGUAGE sql$q$; d := g();",
    ],
)
def test_a_function_has_the_task_s_clock(notes, statements):
    body = f"DECLARE d date; c refcursor; BEGIN {statements}\n RETURN NEXT d; END"
    script = f"CREATE FUNCTION f() RETURNS SETOF date LANGUAGE plpgsql AS $${body}$$; SELECT f()"
    assert result(notes, script) == "2012-03-04"


@pytest.mark.parametrize(
    "statement",
    [
        "DO 'BEGIN EXECUTE ''INSERT INTO notes VALUES (current_date)''; END' LANGUAGE plpgsql",
        "DO LANGUAGE 'plpgsql' $$BEGIN INSERT INTO notes VALUES (current_date); END$$",
        r"DO E'BEGIN INSERT INTO notes VALUES (\x63urrent_date); END'",
        r"DO U&'BEGIN INSERT INTO notes VALUES (\0063urrent_date); END'",
        "DO 'BEGIN INSERT INTO notes VALUES (current' -- it's split\n '_date); END'",
        "CREATE /**/ PROCEDURE p() AS 'INSERT INTO notes VALUES (current_date)' LANGUAGE sql; CALL p()",
        "CREATE PROCEDURE p() BEGIN ATOMIC INSERT INTO notes VALUES (current_date); END; CALL p()",
    ],
)
def test_a_body_may_be_quoted_in_any_way(notes, statement):
    assert result(notes, f"{statement}; TABLE notes") == "2012-03-04"


@pytest.mark.parametrize(
    "script",
    [
        "DO U&'BEGIN PERFORM !0063urrent_date; END' UESCAPE '!'; SELECT 1",
        r"DO $$BEGIN SET standard_conforming_strings = off; END$$; SELECT '\'' || current_date --'",
    ],
)
def test_other_ways_to_escape_are_refused(notes, script):
    with pytest.raises(QueryFailed, match="real clock"):
        result(notes, script)


def test_a_json_path_takes_a_zone_s_offset_only_in_utc(notes):
    query = """SELECT jsonb_path_query_tz('"10:00:00"', '$.datetime() == "10:00:00+00".datetime()')::text"""
    assert result(notes, query) == "true"
    with pytest.raises(QueryFailed, match="real clock"):
        result(notes, f"DO $$BEGIN SET TIME ZONE 'Europe/Berlin'; END$$; {query}")


def test_an_extension_that_a_script_adds_has_no_real_clock(notes):
    script = 'CREATE EXTENSION "uuid-ossp"; SELECT uuid_generate_v1()'
    assert result(notes, script) == result(notes, script)


def test_definitions_are_shown_and_saved_as_written(load, tmp_path):
    body = """BEGIN
      EXECUTE format('INSERT INTO %I VALUES (current_date, $1)', 'log') USING 'execute';
      GRANT EXECUTE ON FUNCTION note() TO PUBLIC;
      EXECUTE 'CREATE OR REPLACE TRIGGER other AFTER DELETE ON log FOR EACH ROW EXECUTE FUNCTION note()';
      RETURN NULL;
    END"""
    connection = load(
        f"""CREATE EXTENSION tablefunc; CREATE TABLE t (n int); CREATE TABLE log (day date, word text);
        CREATE VIEW pivot AS SELECT * FROM crosstab('SELECT 1, 1, ' || 2) AS (n int, m int);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $${body}$$;
        CREATE TRIGGER noting AFTER INSERT ON t EXECUTE FUNCTION note();"""
    )
    connection.save(path := tmp_path / "copy.sql", {})
    script = connection.scratch_for_writes(["t", "log", "pivot"]).script({})
    for text in (path.read_text(), script, connection.schema.tables[0].triggers[0]):
        assert body in text and "sqldojo_" not in text
    saved = load(path.read_text())
    assert (
        result(saved, "INSERT INTO t VALUES (1); SELECT day || word || m FROM log, pivot") == f"{DAY}execute2"
    )
