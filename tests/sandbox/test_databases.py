"""Database files and set-up scripts."""

import sqlite3
from contextlib import closing

import pytest

from sqldojo import Database, GradingError, Problem
from zoo import ZOO

pytestmark = pytest.mark.anyio


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("journal", ["delete", "wal"])
async def test_a_file_is_never_changed_and_gets_no_neighbours(judge, tmp_path, journal):
    path = tmp_path / "odd ?name#%20.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {journal}; {ZOO}")
    before, task = contents(tmp_path), Problem(Database.at(path), ("SELECT label FROM pen",))
    assert (await judge.compare(task, "SELECT label FROM pen")).correct
    for sql in (
        "WITH x AS (SELECT 1) DELETE FROM pen",
        f"VACUUM INTO '{tmp_path}/copy'",
        f"ATTACH '{tmp_path}/new' AS x",
    ):
        assert (await judge.compare(task, sql)).mismatch == "error"
    assert contents(tmp_path) == before


async def test_rows_still_in_a_write_ahead_log_are_seen(judge, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db")) as connection:
        connection.executescript(f"PRAGMA journal_mode = wal; {ZOO}")
        assert (await judge.query(Database.at(tmp_path / "live.db"), "SELECT count(*) FROM pen")).rows == [
            (4,)
        ]


async def test_a_script_may_be_saved_as_windows_saves_it(judge, tmp_path):
    dump = "PRAGMA foreign_keys=OFF;\nPRAGMA synchronous=0;\nBEGIN;" + ZOO + "COMMIT;\nVACUUM;"
    (tmp_path / "zoo.sql").write_text(dump, encoding="utf-8-sig", newline="\r\n")
    assert (await judge.query(Database.at(tmp_path / "zoo.sql"), "SELECT count(*) FROM pen")).rows == [(4,)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("ATTACH '{folder}/new' AS x", "other files"),
        ("CREATE TABLE t(n); VACUUM INTO '{folder}/copy'", "other files"),
        ("SELECT load_extension('x')", "not authorized"),
        ("CREATE TABLE", "incomplete input"),
        (
            "CREATE TABLE t AS WITH r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT zeroblob(99999) FROM r",
            "memory limit",
        ),
    ],
)
async def test_a_script_is_sandboxed(judge, tmp_path, script, message):
    with pytest.raises(GradingError, match=message):
        await judge.schema(Database(script=script.format(folder=tmp_path)))
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    "content", [None, b"\x00\x01binary", b"\xff\xfeS\x00", b"SQLite format 3\0" + b"x" * 200]
)
async def test_an_unreadable_file_is_an_error_that_names_it(judge, tmp_path, content):
    if content is not None:
        (tmp_path / "bad.db").write_bytes(content)
    with pytest.raises(GradingError, match=r"bad\.db"):
        await judge.compare(Problem(Database.at(tmp_path / "bad.db"), ("SELECT 1",)), "SELECT 1")
