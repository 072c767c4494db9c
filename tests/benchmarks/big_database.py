"""New references on a big database: `sqldojo grade` with an empty cache, against skyrl-gym's scorer."""

import os
import sqlite3
import time
from contextlib import closing

from skyrl_gym.envs.sql.utils import compute_score_single

from benchmarks.bench import measure, unlike_any_other

ANSWERS = 16
SHOP = """
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL, joined TEXT NOT NULL);
CREATE TABLE product(id INTEGER PRIMARY KEY, title TEXT NOT NULL, category TEXT NOT NULL, price REAL NOT NULL);
CREATE TABLE sale(
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customer, product_id INTEGER NOT NULL REFERENCES product,
    quantity INTEGER NOT NULL, status TEXT NOT NULL, day TEXT NOT NULL, discount REAL
);
CREATE TEMP TABLE n AS WITH RECURSIVE r(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM r LIMIT 500000)
    SELECT x, x * x * 7919 % 1000003 AS a, (x * x * 104729 + x) % 999983 AS b FROM r;
INSERT INTO customer SELECT x, 'Customer ' || x, substr('DEFRUSJPBRINGBNG', a % 8 * 2 + 1, 2), date('2020-01-01', (b % 1000) || ' days') FROM n LIMIT 20000;
INSERT INTO product SELECT x, 'Product ' || x, 'category ' || (a % 12), 1 + b % 20000 / 100.0 FROM n LIMIT 1000;
INSERT INTO sale SELECT x, 1 + a % 19000, 1 + b % 1000, 1 + (a + b) % 9, iif(a % 11, iif(b % 7, 'paid', 'open'), 'returned'),
    date('2023-01-01', ((a + x) % 730) || ' days'), iif(b % 5, NULL, a % 30 / 100.0) FROM n;
"""
# Each reference, and the edit that makes it wrong.
REFERENCES = [
    ("SELECT count(*) FROM sale WHERE status = 'returned' AND quantity > 5", ">", ">="),
    ("SELECT status, sum(quantity) FROM sale GROUP BY status", "sum", "avg"),
    ("SELECT avg(discount) FROM sale WHERE day >= '2024-06-01'", ">=", "<"),
    ("SELECT id, day FROM sale WHERE customer_id = 77 ORDER BY day, id", "77", "78"),
    ("SELECT count(DISTINCT customer_id) FROM sale WHERE day LIKE '2023-03%'", "DISTINCT", ""),
    ("SELECT p.category, sum(s.quantity * p.price) FROM sale s JOIN product p ON p.id = s.product_id WHERE s.status = 'open' GROUP BY 1", "open", "paid"),
    ("SELECT c.name FROM sale s JOIN customer c ON c.id = s.customer_id WHERE s.product_id = 5 AND c.country = 'JP'", "JP", "DE"),
    ("SELECT product_id, count(*) FROM sale WHERE quantity = 9 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5", "DESC", "ASC"),
    ("SELECT count(*) FROM customer WHERE id NOT IN (SELECT customer_id FROM sale WHERE discount > 0.2)", "NOT", ""),
    ("SELECT max(day), min(day) FROM sale WHERE product_id BETWEEN 10 AND 20 AND discount IS NOT NULL", "max", "count"),
]  # fmt: skip
# For each, a right answer that compiles to another program.
OTHER_SOLUTIONS = [
    "SELECT count(id) FROM sale WHERE quantity >= 6 AND status = 'returned'",
    "SELECT sum(quantity), status FROM sale GROUP BY 2",
    "SELECT sum(discount) / count(discount) FROM sale WHERE day > '2024-05-31'",
    "SELECT day, id FROM sale WHERE customer_id = 77 ORDER BY 1, 2",
    "SELECT count(*) FROM (SELECT customer_id FROM sale WHERE substr(day, 1, 7) = '2023-03' GROUP BY 1)",
    "SELECT category, sum(price * quantity) FROM product JOIN sale ON product_id = product.id AND status = 'open' GROUP BY 1",
    "SELECT name FROM customer JOIN sale ON customer.id = customer_id WHERE product_id BETWEEN 5 AND 5 AND country = 'JP'",
    "SELECT product_id, count(id) FROM sale WHERE quantity = 9 GROUP BY 1 ORDER BY -count(id), 1 LIMIT 5",
    "SELECT count(*) FROM (SELECT id FROM customer EXCEPT SELECT customer_id FROM sale WHERE discount > 0.2)",
    "SELECT max(day), min(day) FROM sale WHERE discount NOTNULL AND product_id > 9 AND product_id < 21",
]  # fmt: skip


def score(line):
    reply = f"<think></think><solution>{line['candidate']}</solution>"
    return compute_score_single(reply, line["reference"], line["database"])


def run(bench):
    path = bench.scratch / "shop.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SHOP)
    print(f"521,000 rows, {len(REFERENCES)} references, {ANSWERS} answers each, a quarter of them wrong")
    # Half of DAIL-SQL's answers compile as their references do.
    for label, alike in (("half compile as the reference does", 2), ("none does", 0)):
        lines = [
            {"database": str(path), "reference": reference, "candidate": unlike_any_other(answers[n % 4], n)}
            for (reference, right, wrong), other in zip(REFERENCES, OTHER_SOLUTIONS, strict=True)
            for answers in [
                [reference.replace(right, wrong, 1), *[other] * (3 - alike), *[reference] * alike]
            ]
            for n in range(ANSWERS)
        ]
        start = time.perf_counter()
        paid = sum(map(score, lines)) / len(lines)
        peer = time.perf_counter() - start
        print(f"{label}: skyrl-gym's scorer {peer:.2f} s (mean reward {paid:.2f})")
        environment = os.environ | {"SQLDOJO_CACHE_DIR": str(bench.scratch / f"big_database{alike}")}
        for cache in ("cold", "warm"):
            seconds, total, _ = measure("grade", bench.write_lines("answers", lines), env=environment)
            print(f"  sqldojo grade, {cache}: {seconds:.2f} s, {peer / seconds:.2f} x, in {total:.0f} MB")
