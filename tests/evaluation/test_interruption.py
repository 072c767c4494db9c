"""Real `sqldojo eval` processes, stopped while they play."""

import itertools
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

from evaluation.quiz import asked_age, knows_all, rows
from evaluation.scripted import STALL, endpoint
from harness import PATIENCE, SQLDOJO

SAMPLES, AT_ONCE = 15, 4
EVERY_EPISODE = [(f"quiz/over-{age}", sample, 1) for age in range(1, 5) for sample in range(SAMPLES)]
EPISODES = "SELECT task_id, sample, solved FROM episodes ORDER BY 1, 2"


def start(server, quiz, log):
    options = ["--base-url", server.url, "--model", "m", "--log", log, "--samples", SAMPLES, "--json"]
    line = [*SQLDOJO, "eval", quiz, *options, "--concurrency", AT_ONCE, "--workers", 1]
    return subprocess.Popen(list(map(str, line)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stop_at_request(server, process_with, number, stop):
    """Other episodes are then being graded and written."""
    counter, reached = itertools.count(1), threading.Event()
    server.script = lambda request: knows_all(request) if next(counter) < number else reached.set() or STALL
    with process_with() as process:
        try:
            assert reached.wait(PATIENCE)
            process.send_signal(stop)
            return process.communicate(timeout=PATIENCE)[1], process.returncode
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_killed_evaluation_resumes_with_every_episode_exactly_once(quiz, log, command, ask):
    with endpoint(None) as server:
        logged = []
        for stop in (signal.SIGKILL, signal.SIGINT):
            errors, status = stop_at_request(server, lambda: start(server, quiz, log), 15, stop)
            assert status != 0
            assert "Traceback" not in errors
            report = command("report", log, "--json").json
            # A new request shows that the episode before it was logged.
            assert len(logged) + 15 - AT_ONCE <= report["episodes"] == 60 - report["unplayed"] < 60
            earlier, logged = logged, rows(log, "SELECT * FROM episodes ORDER BY number")
            assert logged[: len(earlier)] == earlier
        missing = set(EVERY_EPISODE) - set(rows(log, EPISODES))
        server.script, server.requests = knows_all, []
        done = ask(server, "--samples", SAMPLES)
    assert done.json["solved"] == 60
    assert rows(log, EPISODES) == EVERY_EPISODE
    assert rows(log, "SELECT * FROM episodes ORDER BY number")[: len(logged)] == logged
    assert Counter(map(asked_age, server.requests)) == Counter(int(task[-1]) for task, _, _ in missing)
    assert [path.name for path in log.parent.iterdir()] == [log.name]
