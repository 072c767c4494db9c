"""What making hidden databases costs."""

import sqlite3
import statistics
from contextlib import closing

import anyio
import psutil

from benchmarks.bench import measure
from sqldojo import Database, Judge, Problem

BIG_DATABASE = """
PRAGMA journal_mode = off;
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer_id INT NOT NULL REFERENCES customer, day TEXT, amount REAL, note TEXT);
WITH s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 200000)
INSERT INTO customer SELECT n, 'Customer ' || n, char(65 + n % 26, 65 + n % 7) FROM s;
WITH s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 5000000)
INSERT INTO sale SELECT n, 1 + n * 7919 % 200000, date('2020-01-01', '+' || (n % 1500) || ' days'), n * 31 % 99991 / 100.0,
  hex(randomblob(80)) FROM s;
"""
BIG_REFERENCE = """
SELECT country, sum(amount) FROM sale JOIN customer c ON c.id = customer_id
WHERE day >= '2024-01-01' AND amount > 900 GROUP BY country ORDER BY 2 DESC LIMIT 3"""


def run(bench):
    anyio.run(on_spider, bench)
    path = bench.scratch / "big.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(BIG_DATABASE)
    line = bench.write_lines(
        "big", [{"database": str(path), "reference": BIG_REFERENCE, "candidate": BIG_REFERENCE}]
    )
    cold, warm = measure("grade", line), measure("grade", line)
    print(
        f"{path.stat().st_size / 1e9:.2f} GB database, a full scan, whole command: {cold[0]:.1f} s cold and "
        f"{warm[0]:.1f} s warm; {cold[1]:.0f} MB in all processes, {cold[2]:.0f} MB in the largest"
    )
    path.unlink()


async def on_spider(bench):
    seconds, counts = [], []
    async with Judge.open(workers=1, cache_dir=bench.scratch / "generation") as judge:
        await judge.query(Database(script=""), "SELECT 1")
        for database, reference in dict.fromkeys(
            (task["database"], task["reference"]) for task in bench.spider
        ):
            before = cpu_seconds(judge)
            counts.append(
                (await judge.compare(Problem(Database(database), (reference,)), reference)).hidden_databases
            )
            seconds.append(cpu_seconds(judge) - before)
    print(
        f"{len(seconds)} distinct Spider references, CPU each: median {statistics.median(seconds) * 1000:.0f} ms, "
        f"worst {max(seconds) * 1000:.0f} ms; {min(counts)} to {max(counts)} hidden databases"
    )


def cpu_seconds(judge):
    """Of the workers, those that have ended included."""
    alive = sum(sum(psutil.Process(worker).cpu_times()[:2]) for worker in judge.status().process_ids)
    return alive + sum(psutil.Process().cpu_times()[2:4])
