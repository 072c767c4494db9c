"""Made-up values reach every boundary, and still look like the column's own."""

import pytest

from zoo import problem

pytestmark = pytest.mark.anyio

VISITS = """
CREATE TABLE visit(
  id INTEGER PRIMARY KEY, email TEXT, us_day TEXT, packed INT, period TEXT, opens TEXT, seen TEXT, unix INT, month INT,
  facts TEXT, tag TEXT COLLATE NOCASE, deleted INT, state TEXT, first TEXT, last TEXT, fee INT, tip INT, paid AS (fee + tip)
);
INSERT INTO visit VALUES
  (1, 'al@one.org', '03/15/2021', 20210315, '2021-03', '08:15', '2021-03-15T08:15:00Z', 1615800000, 3, '{"k":"a"}', 'e', 0, 'open', 'Al', 'Reed', 10, 4),
  (2, 'bea@two.com', '11/20/2022', 20221120, '2022-11', '13:30', '2022-11-20T13:30:10Z', 1668950000, 11, '{"k":"bb"}', 'K', 0, 'open', 'Bea', 'Stone', 300, 70),
  (3, 'cyd@two.com', '12/04/2022', 20221204, '2022-12', '17:45', '2022-12-04T17:45:59Z', 1670170000, 12, '{"k":"c"}', 'Q', 0, 'open', 'Cyd', 'Stone', 30, 9);
"""


async def verdict(judge, reference, candidate):
    task = problem(f"SELECT id FROM visit WHERE {reference}", VISITS)
    return (await judge.compare(task, f"SELECT id FROM visit WHERE {candidate}")).mismatch


@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        ("email LIKE '%@two.com'", "substr(email, instr(email, '@') + 1) = 'two.com'"),
        ("us_day LIKE '%/2021'", "substr(us_day, 7, 4) = '2021'"),
        ("opens LIKE '08:%'", "strftime('%H', opens) = '08'"),
        ("""facts LIKE '%"k":"a"%'""", "facts ->> 'k' = 'a'"),
        ("packed BETWEEN 20220101 AND 20221231", "packed / 10000 = 2022"),
        ("period BETWEEN '2022-01' AND '2022-12'", "period LIKE '2022%'"),
        ("month BETWEEN 10 AND 12", "month >= 10"),
        ("date(unix, 'unixepoch') >= '2022-01-01'", "unix >= 1640995200"),
        ("first LIKE 'bea'", "first = 'Bea'"),
        ("deleted = 0", "deleted <> 1"),
        ("1", "id IN (SELECT min(id) FROM visit GROUP BY tag)"),
    ],
)
async def test_no_malformed_value_punishes_a_right_query(judge, reference, candidate):
    assert await verdict(judge, reference, candidate) is None


@pytest.mark.parametrize(
    ("reference", "candidate"),
    [
        ("fee * 12 > 240", "fee * 12 >= 240"),
        ("abs(fee - 40) <= 15", "fee BETWEEN 25 AND 54"),
        ("fee * tip > 5000", "fee * tip > 5100"),
        ("paid > 200", "paid >= 200"),
        ("date(unix, 'unixepoch') >= '2022-01-01'", "date(unix, 'unixepoch') > '2022-01-01'"),
        ("time(seen) < '09:00:00'", "time(seen) <= '09:00:00'"),
        ("packed <= 20221231", "packed <= 20230101"),
        ("length(first) > 20", "length(first) >= 20"),
        ("first || ' ' || last = 'Al Reed'", "last = 'Reed'"),
        ("(fee, tip) > (30, 5)", "(fee, tip) > (30, 4)"),
        ("max(fee, 5) = fee", "1"),
        ("NOT deleted", "1"),
        ("state = 'open'", "1"),
        ("fee > 20", "fee > 20 LIMIT 100"),
    ],
)
async def test_a_boundary_behind_an_expression_is_reached(judge, reference, candidate):
    assert await verdict(judge, reference, candidate) == "hidden"
