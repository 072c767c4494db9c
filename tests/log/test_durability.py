"""Real processes that are killed, or whose files may not grow."""

import sqlite3
from contextlib import closing

import pytest

from evaluation.quiz import right, write_quiz
from harness import PATIENCE, Stdio

resource = pytest.importorskip("resource")

AT_ONCE = 150


def start(stdio, name):
    stdio.send({"type": "reset", "episode_id": name, "data": {"task_id": "quiz/over-1"}})
    assert stdio.receive()["type"] == "observation"


def winning_step(name):
    return {"type": "step", "id": name, "episode_id": name, "data": {"sql_query": right(1)}}


def logged(path):
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [name for (name,) in connection.execute("SELECT episode_id FROM episodes WHERE solved")]


@pytest.fixture
def stdio(tmp_path):
    with Stdio(
        "--pack", write_quiz(tmp_path / "quiz"), "--log", tmp_path / "log.db", "--workers", 1
    ) as opened:
        yield opened


def test_every_episode_whose_end_was_sent_survives_sigkill(stdio, tmp_path):
    names = [f"e{number}" for number in range(AT_ONCE)]
    for name in names:
        start(stdio, name)
    stdio.send(*map(winning_step, names))
    replies = [stdio.receive() for _ in range(10)]
    stdio.process.kill()
    stdio.process.wait(PATIENCE)
    replies += iter(stdio.receive, None)
    assert all(reply["data"]["done"] for reply in replies)
    found = logged(tmp_path / "log.db")
    assert {reply["id"] for reply in replies} <= set(found)
    assert len(found) == len(set(found))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
def test_a_disk_with_no_room_is_an_error_and_the_step_can_be_taken_again(stdio, tmp_path):
    start(stdio, "before")
    assert stdio.ask(winning_step("before"))["data"]["done"]
    start(stdio, "full")
    size = (tmp_path / "log.db-wal").stat().st_size
    usual = resource.prlimit(stdio.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(stdio.process.pid, resource.RLIMIT_FSIZE, (size + 100, usual[1]))
    refusal = stdio.ask(winning_step("full"))
    assert refusal["type"] == "error"
    assert "Cannot write to the episode log" in refusal["data"]["message"]
    assert logged(tmp_path / "log.db") == ["before"]
    resource.prlimit(stdio.process.pid, resource.RLIMIT_FSIZE, usual)
    assert stdio.ask(winning_step("full"))["data"]["reward"] == 1
    assert logged(tmp_path / "log.db") == ["before", "full"]
