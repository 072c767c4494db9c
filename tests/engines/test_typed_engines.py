"""Judging in the SQL that PostgreSQL and DuckDB share, and SQLite mostly lacks."""

from datetime import datetime, timedelta
from random import Random

import pytest

from sqldojo import Registry

SETUP = """
CREATE TYPE place AS {record} (city text, is_capital boolean);
CREATE TABLE station (
  id int PRIMARY KEY, code text NOT NULL, region text, opened date, home place NOT NULL, extra json NOT NULL,
  note text NOT NULL, depths int[] NOT NULL
);
CREATE TABLE reading (
  station_id int REFERENCES station (id), taken timestamp, level int NOT NULL, PRIMARY KEY (station_id, taken)
);
CREATE TABLE repair (
  id int PRIMARY KEY, station_id int NOT NULL REFERENCES station (id), asked timestamp NOT NULL, done timestamp NOT NULL,
  cost int NOT NULL, part text, took interval NOT NULL
);
INSERT INTO station VALUES
  (1, 'N-7', 'north', '2024-02-01', ROW('Oslo', true), '{{"kind": "tide", "depth": 12}}', 'the pump is loud', ARRAY[4, 9]),
  (2, 'N-12', 'north', '2024-03-11', ROW('Bodo', false), '{{"kind": "wind", "depth": 38}}', 'a new pump came', ARRAY[12]),
  (3, 'old', 'south', '2024-06-20', ROW('Rome', true), '{{"kind": "tide", "depth": 64}}', 'all is well here', ARRAY[2, 30, 5]);
INSERT INTO reading VALUES
  (1, '2024-07-01 08:00', 5), (1, '2024-07-01 09:00', 3), (2, '2024-07-01 08:00', 4), (2, '2024-07-02 07:00', 9);
INSERT INTO repair VALUES
  (1, 1, '2024-07-01 08:00', '2024-07-01 08:04', 30, 'seal', '4 minutes'), (2, 1, '2024-07-03 09:10', '2024-07-08 12:00', 50, 'pump', '45 minutes'),
  (3, 2, '2024-07-05 14:30', '2024-07-06 10:00', 50, 'seal', '20 minutes'), (4, 3, '2024-07-09 11:00', '2024-07-15 16:45', 20, NULL, '12 minutes');
"""
EARLIER = "SELECT a.id, sum(b.cost) FROM repair a JOIN repair b ON {} GROUP BY a.id"
RUNNING = "SELECT id, sum(cost) OVER (ORDER BY asked{}) FROM repair"
RECENT = "SELECT station_id, taken, count(*) OVER (PARTITION BY station_id ORDER BY taken {}) FROM reading"
WEEKS = "SELECT extract({} FROM opened), extract(week FROM opened) FROM station"

# A reference, a right answer, and a wrong one that gives the same rows here.
CASES = {
    "coalesce says that there are NULLs": (
        "SELECT coalesce(region, 'none') FROM station",
        "SELECT CASE WHEN region IS NULL THEN 'none' ELSE region END FROM station",
        "SELECT region FROM station",
    ),
    "so does IS DISTINCT FROM": (
        "SELECT id FROM station WHERE region IS DISTINCT FROM 'south'",
        "SELECT id FROM station WHERE region != 'south' OR region IS NULL",
        "SELECT id FROM station WHERE region != 'south'",
    ),
    "so does a place for them": (
        "SELECT id FROM station ORDER BY opened NULLS FIRST, id",
        "SELECT id FROM station ORDER BY opened IS NOT NULL, opened, id",
        "SELECT id FROM station ORDER BY opened, id",
    ),
    "a key may be missing": (
        "SELECT coalesce(extra ->> 'kind', 'none') FROM station",
        "SELECT CASE WHEN (extra ->> 'kind') IS NULL THEN 'none' ELSE extra ->> 'kind' END FROM station",
        "SELECT extra ->> 'kind' FROM station",
    ),
    "a number in JSON gains a digit": (
        "SELECT id FROM station ORDER BY (extra ->> 'depth')::int DESC, id LIMIT 1",
        "SELECT id FROM station ORDER BY -(extra ->> 'depth')::numeric, id LIMIT 1",
        "SELECT id FROM station ORDER BY extra ->> 'depth' DESC, id LIMIT 1",
    ),
    "a field may be NULL": (
        "SELECT id FROM station WHERE (home).is_capital IS NOT TRUE",
        "SELECT id FROM station WHERE NOT coalesce((home).is_capital, false)",
        "SELECT id FROM station WHERE NOT (home).is_capital",
    ),
    "a tie that an OR breaks": (
        EARLIER.format("b.asked < a.asked OR (b.asked = a.asked AND b.id <= a.id)"),
        RUNNING.format(", id"),
        RUNNING.format(""),
    ),
    "a tie that a tuple breaks": (
        EARLIER.format("(b.asked, b.id) <= (a.asked, a.id)"),
        RUNNING.format(", id"),
        RUNNING.format(""),
    ),
    "times in a key leave their real span": (
        RECENT.format("RANGE INTERVAL '5 days' PRECEDING"),
        RECENT.format("RANGE BETWEEN INTERVAL '120 hours' PRECEDING AND CURRENT ROW"),
        RECENT.format(""),
    ),
    "times have seconds": (
        "SELECT id, done - asked FROM repair",
        "SELECT id, -(asked - done) FROM repair",
        "SELECT id, date_trunc('minute', done) - date_trunc('minute', asked) FROM repair",
    ),
    "intervals tie": (
        "SELECT id, rank() OVER (ORDER BY took) FROM repair",
        "SELECT id, 1 + (SELECT count(*) FROM repair r WHERE r.took < repair.took) FROM repair",
        "SELECT id, count(*) OVER (ORDER BY took) FROM repair",
    ),
    "an interval passes an hour": (
        "SELECT station_id, sum(extract(epoch FROM took)) / 60 FROM repair GROUP BY 1",
        "SELECT station_id, sum(extract(epoch FROM took) / 60) FROM repair GROUP BY 1",
        "SELECT station_id, sum(extract(minute FROM took)) FROM repair GROUP BY 1",
    ),
    "a week spans two years": (
        WEEKS.format("isoyear"),
        "SELECT extract(year FROM date_trunc('week', opened) + INTERVAL '3 days'), extract(week FROM opened) FROM station",
        WEEKS.format("year"),
    ),
    "an array lists the values": (
        "SELECT id FROM repair WHERE cost = ANY (ARRAY[30, 777])",
        "SELECT id FROM repair WHERE cost IN (777, 30)",
        "SELECT id FROM repair WHERE cost = 30",
    ),
    "or those to leave out": (
        "SELECT id FROM repair WHERE cost <> ALL (ARRAY[30, 777])",
        "SELECT id FROM repair WHERE cost NOT IN (777, 30)",
        "SELECT id FROM repair WHERE cost <> 30",
    ),
    "so does a query of constants": (
        "SELECT id FROM repair WHERE cost IN (SELECT unnest(ARRAY[30, 777]))",
        "SELECT id FROM repair WHERE cost IN (777, 30)",
        "SELECT id FROM repair WHERE cost = 30",
    ),
    "an array holds a number": (
        "SELECT id FROM station WHERE depths && ARRAY[4, 777]",
        "SELECT id FROM station WHERE 4 = ANY (depths) OR 777 = ANY (depths)",
        "SELECT id FROM station WHERE depths && ARRAY[4]",
    ),
    "an array has just that length": (
        "SELECT id FROM station WHERE array_length(depths, 1) < 7",
        "SELECT id FROM station WHERE array_length(depths, 1) <= 6",
        "SELECT id FROM station WHERE array_length(depths, 1) <= 7",
    ),
    "a pattern has choices": (
        "SELECT id FROM station WHERE note SIMILAR TO '(all is well here|flooded)'",
        "SELECT id FROM station WHERE note IN ('all is well here', 'flooded')",
        "SELECT id FROM station WHERE note = 'all is well here'",
    ),
    "DISTINCT ON asks for no order": (
        "SELECT DISTINCT ON (station_id) station_id, cost FROM repair ORDER BY station_id, cost DESC",
        "SELECT station_id, max(cost) FROM repair GROUP BY 1 ORDER BY 1 DESC",
        "SELECT DISTINCT ON (station_id) station_id, cost FROM repair ORDER BY station_id, id DESC",
    ),
    "unless it turns that round": (
        "SELECT DISTINCT ON (station_id) station_id, cost FROM repair ORDER BY station_id DESC, cost DESC",
        "SELECT station_id, max(cost) FROM repair GROUP BY 1 ORDER BY 1 DESC",
        "SELECT station_id, max(cost) FROM repair GROUP BY 1 ORDER BY least(station_id, 3) DESC",
    ),
    "a pattern counts digits": (
        "SELECT id FROM station WHERE regexp_replace(code, '^N-[0-9]+$', '') = ''",
        r"SELECT id FROM station WHERE regexp_replace(code, '^N-\d+$', '') = ''",
        "SELECT id FROM station WHERE regexp_replace(code, '^N-[0-9]{1,2}$', '') = ''",
    ),
    "ILIKE says that a word may open a sentence": (
        "SELECT id FROM station WHERE note ILIKE '%pump%'",
        "SELECT id FROM station WHERE lower(note) LIKE '%pump%'",
        "SELECT id FROM station WHERE note LIKE '%pump%'",
    ),
    "FETCH is a LIMIT": (
        "SELECT id FROM repair ORDER BY id FETCH FIRST 40 ROWS ONLY",
        "(SELECT id FROM repair ORDER BY id LIMIT 40)",
        "SELECT id FROM repair ORDER BY id",
    ),
    "a frame takes in peers": (
        "SELECT id, count(*) OVER (ORDER BY cost) FROM repair",
        "SELECT id, array_length(array_agg(id) OVER (ORDER BY cost), 1) FROM repair",
        "SELECT id, (SELECT count(*) FROM repair r WHERE r.cost < repair.cost + 2) FROM repair",
    ),
    "a frame counts groups": (
        "SELECT id, (SELECT min(cost) FROM repair r WHERE r.cost > repair.cost) FROM repair",
        "SELECT id, first_value(cost) OVER (ORDER BY cost GROUPS BETWEEN 1 FOLLOWING AND 1 FOLLOWING) FROM repair",
        "SELECT id, (SELECT min(cost) FROM repair r WHERE r.cost > repair.cost + 1) FROM repair",
    ),
    "a list of distinct items has no order": (
        "SELECT string_agg(DISTINCT part, '; ') FROM repair",
        "SELECT string_agg(DISTINCT part, '; ' ORDER BY part DESC) FROM repair",
        "SELECT string_agg(DISTINCT part, '; ') FROM repair WHERE cost > 20",
    ),
    "two lists keep in step": (
        "SELECT id, cost FROM repair",
        "SELECT unnest(ids), unnest(costs) FROM (SELECT array_agg(id) AS ids, array_agg(cost) AS costs FROM repair) t",
        "SELECT unnest(ids), unnest(costs) FROM (SELECT array_agg(id ORDER BY id) AS ids, array_agg(cost) AS costs FROM repair) t",
    ),
    "a string holds keywords": (
        "SELECT id, ' limit 1' FROM repair ORDER BY id",
        "SELECT id, $a$ limit 1$a$ FROM repair ORDER BY 1",
        "SELECT id, (ARRAY[lower((ARRAY[' limit 1'])[1])])[1] FROM repair ORDER BY id > 9999",
    ),
}


def grader(dojo, engine, setup=SETUP):
    if unavailable := Registry().get_engine(engine).unavailable:
        pytest.skip(unavailable)
    setup = setup.format(record="STRUCT" * (engine == "duckdb"))
    return lambda answer, reference: dojo.grade(answer, reference=reference, engine=engine, setup_sql=setup)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_only_the_right_answer_is_paid(dojo, engine, name):
    grade, (reference, right, wrong) = grader(dojo, engine), CASES[name]
    assert grade(right, reference).correct
    assert "other data" in grade(wrong, reference).reason


@pytest.mark.parametrize("form", ["{}", "SELECT * FROM ({}) t"])
def test_a_limit_that_keeps_ties_leaves_nothing_to_chance(dojo, form):
    grade = grader(dojo, "postgres")
    fetched = form.format("SELECT id FROM repair ORDER BY cost DESC FETCH FIRST ROW WITH TIES")
    plain = "SELECT id FROM repair WHERE cost = (SELECT max(cost) FROM repair)"
    assert grade(fetched, plain).correct and grade(plain, fetched).correct
    assert not grade(f"{plain} LIMIT 2", fetched).correct


def test_duckdb_s_max_of_several_is_an_aggregate(dojo):
    grade = grader(dojo, "duckdb")
    reference = "SELECT station_id, max(cost, 2) FROM repair GROUP BY ALL ORDER BY count(*) DESC"
    right = (
        "SELECT station_id, list(cost ORDER BY cost DESC)[:2] FROM repair GROUP BY 1 ORDER BY count(*) DESC"
    )
    paid = grade(right, reference)
    assert paid.correct and paid.strength == 1
    assert "other data" in grade(right.replace("[:2]", ""), reference).reason


def test_a_few_ordered_rows_give_way_to_a_reference_that_expects_others(dojo):
    setup = """CREATE TABLE shift (id int PRIMARY KEY, start_time time NOT NULL, end_time time NOT NULL);
    INSERT INTO shift VALUES (1, '08:00', '16:00'), (2, '09:00', '17:00'), (3, '12:00', '20:00'), (4, '07:00', '13:00')"""
    reference = "SELECT id, CASE WHEN start_time <= end_time THEN 'day' ELSE 'night' END FROM shift"
    assert "other data" in grader(dojo, "postgres", setup)("SELECT id, 'day' FROM shift", reference).reason


@pytest.mark.parametrize("seed", range(8))
def test_a_comparison_of_three_columns_is_tried_within_one_day(dojo, seed):
    dice, rows = Random(seed), []
    for n in range(8):
        asked, days = datetime(2024, 1, 1) + timedelta(minutes=dice.randrange(400_000)), dice.randint(1, 6)
        done = asked + timedelta(days + dice.choice([-1, 2, 4]), minutes=dice.randint(1, 20))
        rows.append(f"({n}, '{asked}', '{done}', '{days} days')")
    setup = f"""CREATE TABLE repair (id int PRIMARY KEY, asked timestamp NOT NULL, done timestamp, allowed interval NOT NULL);
    INSERT INTO repair VALUES {", ".join(rows)}, (99, '2024-03-03 10:00', NULL, '36 hours')"""
    late = "SELECT id FROM repair WHERE done{0} > (asked + allowed){0}"
    assert "other data" in grader(dojo, "postgres", setup)(late.format("::date"), late.format("")).reason
