"""Databases and helpers that the judging tests share."""

import sqlite3

from sqldojo import Database, Problem

ZOO = """
CREATE TABLE keeper(id INTEGER PRIMARY KEY, name TEXT NOT NULL, town TEXT NOT NULL, boss_id INT REFERENCES keeper);
CREATE TABLE pen(id INTEGER PRIMARY KEY, label TEXT NOT NULL UNIQUE, open INT NOT NULL);
CREATE TABLE animal(
  id INTEGER PRIMARY KEY, name TEXT, species TEXT, age INT, weight REAL, arrived TEXT, left_on TEXT,
  keeper_id INT REFERENCES keeper, pen_id INT
);
CREATE TABLE meal(animal_id INT NOT NULL REFERENCES animal, day TEXT NOT NULL, grams INT NOT NULL);
INSERT INTO keeper VALUES (1, 'Ida', 'Bern', NULL), (2, 'Omar', 'Graz', 1), (3, 'Wen', 'Bern', 1), (4, 'Lars', 'Linz', 2);
INSERT INTO pen VALUES (10, 'north', 1), (20, 'pond', 0), (30, 'hill', 1), (40, 'barn', 1);
INSERT INTO animal VALUES
  (1, 'Bolt', 'goat', 3, 41.5, '2020-02-11', NULL, 1, 10),
  (2, 'Mira', 'goat', 12, 38.1, '2018-07-01', '2023-05-30', 2, 10),
  (3, 'Quack', 'duck', 3, 1.2, '2021-11-23', NULL, 2, 20),
  (4, 'Sable', 'lynx', 25, 22.7, '2016-03-09', '2019-01-15', NULL, 30),
  (5, 'Pip', 'duck', 17, NULL, '2022-06-17', NULL, 3, 20),
  (6, 'Tor', 'goat', 25, 55.0, '2020-02-11', '2024-08-02', 1, 30);
INSERT INTO meal VALUES (1, '2024-01-01', 300), (1, '2024-01-02', 450), (2, '2024-01-01', 300), (3, '2024-01-03', 80),
  (6, '2024-01-02', 700), (1, '2024-01-03', 120);
"""


def problem(reference, script=ZOO, **options):
    return Problem(Database(script=script), (reference,), **options)


def plain_sqlite(script):
    connection = sqlite3.connect(":memory:")
    connection.executescript(script)
    return connection


async def hidden_databases(judge, task):
    scripts = await judge.hidden_scripts(task)
    assert scripts
    return [plain_sqlite(script) for script in scripts]


def values(databases, sql):
    return {row[0] for database in databases for row in database.execute(sql)}
