"""Scripts and dumps, their structure, their cells and their hidden databases."""

import random
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sqldojo import Database, ForeignKey, GradingError, QueryFailed, RowsRefused

EVERYTHING = Path(__file__).with_name("everything.sql").read_text()
TABLES = ("People", "sales.orders", "date")


@pytest.fixture(scope="module")
def everything(load):
    return load(EVERYTHING)


@pytest.fixture(scope="module")
def scratch(everything):
    return everything.scratch([table.name for table in everything.schema.tables])


def rows(connection, sql):
    return connection.query(sql, 10_000).rows


def table(connection, name):
    return next(each for each in connection.schema.tables if each.name == name)


def contents_of(connection):
    def stored(each, row):
        return tuple(cell for cell, column in zip(row, each.columns, strict=True) if not column.generated)

    tables = [table(connection, name) for name in TABLES]
    return {each.name: [stored(each, row) for row in connection.sample(each, 100)[0]] for each in tables}


def test_the_schema(everything):
    kinds = {each.name: each.kind for each in everything.schema.tables}
    assert kinds == dict.fromkeys(TABLES, "table") | {"recent": "view", "totals": "view"}
    people, orders = table(everything, "People"), table(everything, "sales.orders")
    columns = {column.name: column for column in people.columns + orders.columns}
    assert (columns["mood"].kind, columns["mood"].choices) == ("text", ("sad", "so-so", "glad"))
    assert (columns["total"].kind, columns["total"].scale) == ("real", 2)
    assert columns["full name"].max_length == 12
    assert [name for name, column in columns.items() if column.generated] == ["twice"]
    assert people.unique_keys == (("id",), ("email",))
    assert table(everything, "date").unique_keys == ()
    assert (orders.sql_name, orders.primary_key) == ('"sales"."orders"', ("id", "day"))
    assert orders.foreign_keys == (ForeignKey(("person",), "People", ("id",)),)
    for text in ("CREATE TYPE mood AS ENUM ('sad'", "-- ISO 3166, in capitals\n", "(CURRENT_DATE - 30)"):
        assert text in everything.schema.description


def test_cells(everything):
    (row,) = rows(everything, "SELECT * FROM \"People\" WHERE email = 'ann@EXAMPLE.com'")
    assert row[:12] == (
        *(1, "Ann@example.com", "Zoë 'Z'\t\\", "GB", "so-so", '["sad", "glad"]'),
        *('["a \\"b\\"", null, "c,d;", "NULL"]', "[[1, 2], [3, 4]]", "(1,2)", '{"a": "é", "b": [1.5, null]}'),
        *(b"\x00\xff", True),
    )
    assert row[13:] == (
        *("10.0.0.1", "[2020-01-01,2020-02-01)", "07:30:00", "1 mon 1 day 02:00:00", 1234.5, 1.7),
        *("2021-03-04 05:06:07", 1, 2),
    )


@pytest.mark.parametrize(
    "spellings",
    [
        "date '2020-01-01', date_trunc('month', date '2020-01-09'), timestamp '2020-01-01'",
        "timestamptz '2020-01-01 12:00+02', timestamp '2020-01-01 10:00'",
        "interval '36 hours', interval '1.5 days', interval '2 days -12 hours'",
        "interval '-1 day', interval '-24 hours'",
        "json_build_object('b', 1.0, 'a', 2), jsonb_build_object('a', 2, 'b', 1)",
        "ARRAY[1.0, 2.50], ARRAY[1, 2.5]::float8[], json_build_array(1, 2.5)",
        "ARRAY[date '2020-01-01'], ARRAY[timestamp '2020-01-01']",
        "'a'::char(4), 'a'::text",
        "'NaN'::numeric, 'NaN'::float8",
        "9007199254740993::bigint, 9007199254740993::numeric, 9007199254740993.00",
    ],
)
def test_equal_values_give_equal_cells(everything, spellings):
    (row,) = rows(everything, f"SELECT {spellings}")
    assert all(cell == row[0] for cell in row)


def test_different_values_give_different_cells(everything):
    intervals = ("1 mon", "1 day", "1 day 0.5 s", "-1 day", "-1 s", "1 s", "0 s", "1 year", "-1 year")
    (row,) = rows(everything, "SELECT " + ", ".join(f"interval '{each}'" for each in intervals))
    assert len(set(row)) == len(intervals)


def test_text_sorts_by_code_point_and_knows_all_cases(everything):
    sql = "SELECT string_agg(x, '' ORDER BY x), upper('é'), 'É' ILIKE 'é' FROM unnest('{a,é,B,_}'::text[]) x"
    assert rows(everything, sql) == [("B_aé", "É", True)]


def test_names_are_only_those_that_the_query_gives(everything):
    sql = """SELECT email, count(*), max(id) AS max, joined::date, CAST(1 AS text), CASE WHEN true THEN 1 END,
             current_date, 1 + 1 "Two" FROM "People" GROUP BY 1, 4"""
    assert everything.check(sql, 1000).names == ("email", None, "max", None, None, None, None, "Two")


def test_tables_are_found_through_views_and_partitions(everything):
    assert everything.check("SELECT * FROM recent", 100).tables == {"recent", "sales.orders"}
    assert everything.check("SELECT * FROM totals", 100).tables == {"totals", "sales.orders"}
    assert everything.check("SELECT * FROM sales.old_orders", 100).tables == {"sales.orders"}


def test_a_hidden_database_of_the_real_rows_gives_the_real_results(everything, scratch):
    snapshot = scratch.build(contents_of(everything))
    for each in everything.schema.tables:
        statement, visible = everything.query(f"SELECT * FROM {each.sql_name} ORDER BY 1", 100)
        assert visible
        assert list(scratch.run_each(statement, [snapshot])) == [visible]


def test_a_hidden_database_s_script_and_literals_give_its_rows(engine, load, everything, scratch):
    contents = contents_of(everything)
    assert contents_of(load(scratch.script(contents))) == contents
    people = table(everything, "People")
    cells = zip(everything.sample(people, 1)[0][0], people.columns, strict=True)
    equal = " AND ".join(
        f'"{column.name}" = {engine.dialect.literal(cell, column)}' for cell, column in cells
    )
    assert rows(everything, f'SELECT id FROM "People" WHERE {equal}') == [(1,)]


def test_every_refused_row_is_named(scratch):
    orders = [
        (1, 1, 5, "2020-01-01"),
        (2, 1, -5, "2020-01-01"),
        (1, 1, 5, "2020-01-01"),
        (3, 1, 5, "2020-02-30"),
    ]
    notes = [("a\0b", None), ("Hi", "2020-01-01"), ("\ud800", None), ("hi", "2020-01-02"), ("hi", None)]
    with pytest.raises(RowsRefused) as refusal:
        scratch.build({"sales.orders": orders, "date": notes})
    assert refusal.value.rows == {"sales.orders": [1, 2, 3], "date": [0, 2, 3]}


@given(st.lists(st.none() | st.text("a\"'\\,(){} \né", max_size=6), max_size=5))
def test_any_text_survives_a_hidden_database(everything, scratch, notes):
    snapshot = scratch.build({"date": [(note, None) for note in notes]})
    (found,) = scratch.run_each(everything.check("SELECT note FROM date", 100), [snapshot])
    assert found == [(note,) for note in notes]


def test_rolled_back_rows_do_not_gather(everything, scratch):
    snapshot = scratch.build({"date": [("x" * 500, None)] * 10})
    page = everything.check("SELECT max((ctid::text::point)[0]) FROM date", 100)
    assert max(found[0][0] for found in scratch.run_each(page, [snapshot] * 200)) < 10


def test_stored_hidden_databases_keep_apart_and_in_order(load, monkeypatch):
    monkeypatch.setattr("sqldojo_packs.postgres.store._MAX_BYTES", 50_000)
    connection = load(
        """CREATE SCHEMA s; CREATE TABLE s.t (id int PRIMARY KEY, note text); CREATE VIEW v AS TABLE s.t;
        CREATE FUNCTION counted() RETURNS bigint RETURN (SELECT count(*) FROM s.t);"""
    )
    scratch = connection.scratch(["s.t", "v"])
    tables = [[(9 - row, "x" * ((37 * n + 191 * row) % 700)) for row in range(n % 7)] for n in range(200)]
    snapshots = [scratch.build({"s.t": each}) for each in tables]

    def results(sql):
        return list(scratch.run_each(connection.check(sql, 200), snapshots))

    assert results("TABLE v") == results("SELECT id, note FROM s.t TABLESAMPLE SYSTEM (100)") == tables
    assert results("SELECT counted()") == [[(len(each),)] for each in tables]
    assert results("SELECT id, note FROM s.t GROUP BY id ORDER BY id DESC") == tables
    assert {type(each) for each in results("SELECT set_config('role', 'sqldojo', true)")} == {QueryFailed}


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "; CREATE MATERIALIZED VIEW m AS TABLE t",
        "PARTITION BY LIST (id); CREATE TABLE a PARTITION OF t FOR VALUES IN (0); CREATE TABLE b PARTITION OF t DEFAULT",
    ],
)
def test_unsorted_rows_do_not_depend_on_what_ran_before(load, ending):
    columns = "id int PRIMARY KEY, note text, size int GENERATED ALWAYS AS (length(note)) STORED"
    connection = load(f"CREATE TABLE t ({columns}) {ending}")
    scratch, rng = connection.scratch(["t"]), random.Random(0)
    tables = [[(n, "x" * rng.randrange(900)) for n in range(size)] for size in (3, 8, 8, 40, 8, 300) * 4]
    snapshots = [scratch.build({"t": each}) for each in tables]

    def results(sql, step=1):
        return list(scratch.run_each(connection.check(sql, 200), snapshots[::step]))[::step]

    assert results("SELECT id, note FROM t") == tables
    union = "SELECT id FROM t UNION SELECT size FROM t"
    assert results(union) == results(union, -1)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT current_setting('work_mem')",
        "SELECT pg_catalog.current_setting('SQLdojo' || '.rows', true)",
        "SELECT pg_sqldojo.current_setting('work_mem')",
        "TABLE pg_settings",
    ],
)
def test_the_server_s_settings_cannot_be_read(everything, sql):
    with pytest.raises(QueryFailed, match="was refused"):
        rows(everything, sql)


def test_the_settings_that_a_database_s_own_code_needs_can_be_read(everything):
    sql = "SELECT current_setting('app.tenant', true), current_setting('TimeZone')"
    assert rows(everything, sql) == [(None, "UTC")]


def test_a_big_table_is_sampled_all_over(load):
    connection = load("CREATE TABLE t AS SELECT n, repeat('x', 200) FROM generate_series(1, 20000) n")
    sample, is_whole = connection.sample(table(connection, "t"), 2000)
    assert not is_whole and 1000 < len(sample) <= 4000
    assert sample[0][0] < 5000 and sample[-1][0] > 15000


def test_a_sample_shortens_very_long_values(load):
    connection = load("CREATE TABLE t AS SELECT x, x::bytea b, to_jsonb(x) j FROM repeat('x', 99999) x")
    assert connection.sample(table(connection, "t"), 9)[0] == [("x" * 4000, b"x" * 4000, "[]")]


def test_a_script_gives_the_same_rows_each_time(load, everything):
    assert contents_of(load(EVERYTHING)) == contents_of(everything)


@pytest.mark.parametrize("options", [[], ["--column-inserts", "--create", "--clean", "--if-exists"]])
def test_a_dump_loads(engine, server, options, tmp_path):
    dump = subprocess.check_output([engine._programs / "pg_dump", *options, server.url], text=True)
    # With a byte order mark and Windows' line ends, and an extension that needs privileges.
    path = tmp_path / "dump.sql"
    path.write_text(f"CREATE EXTENSION file_fdw;\n{dump}", encoding="utf-8-sig", newline="\r\n")
    loaded = engine.open(Database(path=str(path), engine="postgres"))
    for name in ('"People"', "sales.orders", "date", "totals"):
        sql = f"SELECT string_agg(t::text, ' ' ORDER BY t::text) FROM {name} t"
        assert rows(loaded, sql) == [(server.value(sql),)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (
            "CREATE TABLE t (a int);\nINSERT INTO t VALUES (1);\nINSERT INTO t VALUES ('x');",
            "line 3, invalid input",
        ),
        ("CREATE TABLE t (a int);\nCOPY t FROM stdin;\nx\n\\.\n", "line 2, invalid input"),
        ("SELECT 1;\n\\! true", "line 2, only psql"),
        ("COPY (SELECT 1) TO PROGRAM 'true'", "line 1, .*(superuser|permission denied)"),
        ("COPY (SELECT 1) TO STDOUT", "line 1, .*COPY"),
        ("CREATE EXTENSION absent; CREATE TABLE t (a absent);", 'extension "absent" is not available'),
        ("PGDMP\0", "--format=plain"),
    ],
)
def test_a_bad_script_is_explained(load, script, message):
    with pytest.raises(GradingError, match=message):
        load(script)


def test_an_error_carries_the_server_s_hint(everything):
    with pytest.raises(QueryFailed, match=r'"emai" does not exist\. Perhaps you meant .*People\.email'):
        rows(everything, 'SELECT emai FROM "People"')


def test_the_path_that_a_script_ends_with_is_the_database_s(load):
    script = """CREATE SCHEMA "my app" AUTHORIZATION absent; CREATE TABLE "my app".t AS SELECT 1 AS a;
    CREATE TABLE u AS SELECT 2 AS b; ALTER DATABASE shop SET search_path TO 'my app';"""
    connection = load(script)
    statement, found = connection.query("SELECT * FROM t, u", 100)
    assert (statement.tables, found) == ({"t", "u"}, [(1, 2)])
    scratch, contents = connection.scratch(["t", "u"]), {"t": [(3,)], "u": [(4,)]}
    assert list(scratch.run_each(statement, [scratch.build(contents)])) == [[(3, 4)]]
    assert rows(load(scratch.script(contents)), statement.sql) == [(3, 4)]


def test_a_copy_has_the_replaced_cells_and_all_else(load, everything, tmp_path):
    people, path = table(everything, "People"), tmp_path / "copy.sql"
    assert list(everything.scan(people, ["email", "country"])) == [("Ann@example.com", "GB"), ("today", None)]
    replacements = {("People", "full name"): lambda name: name[::-1], ("People", "tags"): lambda _: '["x"]'}
    replacements["People", "home"] = lambda home: home.replace('"y":2', '"y":null')
    everything.save(path, replacements | {("sales.orders", "total"): lambda total: total + 1})
    assert "Zoë" not in path.read_text()
    copy = load(path.read_text())
    assert rows(copy, 'SELECT "full name", tags FROM "People"') == [("\\\t'Z' ëoZ", '["x"]'), (None, None)]
    assert rows(copy, 'SELECT home FROM "People"') == [("(1,)",), (None,)]
    assert rows(copy, "SELECT total FROM totals ORDER BY person") == [(31.99,), (6,)]
    assert contents_of(copy)["date"] == contents_of(everything)["date"]
    assert table(copy, "recent").sql == table(everything, "recent").sql
    with pytest.raises(QueryFailed, match="unique index"):
        everything.save(path, {("People", "email"): lambda _: "same"})


def test_a_role_that_only_reads_tables_can_download(engine, load, server, tmp_path):
    engine._cluster.administer(
        "users_own",
        "CREATE ROLE analyst LOGIN BYPASSRLS; GRANT USAGE ON SCHEMA sales TO analyst",
        "GRANT SELECT ON ALL TABLES IN SCHEMA public, sales TO analyst",
        "ALTER ROLE analyst SET search_path = sales, public",
    )
    engine.download(server.url.replace("sqldojo_admin", "analyst:secret"), path := tmp_path / "copy.sql")
    assert "analyst" not in path.read_text()
    copy = load(path.read_text())
    assert rows(copy, "SELECT count(*), (SELECT last_value FROM orders_id_seq) FROM orders") == [(3, 3)]
