import json
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness import serve
from serving.players import TUTOR, TUTOR_FIX, socket_player, wins


def peak_bytes(process):
    """The kernel's own high-water mark, which also holds what happened between two looks."""
    with suppress(FileNotFoundError, ProcessLookupError):
        if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text()):
            return int(found[1]) * 1024
    return 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_every_runaway_query_is_answered_while_another_episode_wins(shared, tmp_path):
    cases = [json.loads(line) for line in (shared / "cases/runaway.jsonl").read_text().splitlines()]
    finished = threading.Event()

    def attempt(case):
        with socket_player(server) as player:
            player.reset(task_id=TUTOR)
            failed = player.step({"sql_query": case["sql"]})
            assert failed["reward"] in ({-0.1} if case["expect"] == "refused" else {-0.1, -0.05}), case[
                "name"
            ]
            assert bool(failed["observation"]["error_message"]) == (failed["reward"] == -0.1)
            assert player.step(TUTOR_FIX)["reward"] == 0.95, case["name"]

    def watch():
        peaks, parent = [], psutil.Process(server.process.pid)
        with socket_player(server) as bystander:
            while not finished.wait(0.1):
                assert wins(bystander)
                peaks += map(peak_bytes, [parent, *parent.children()])
        return max(peaks)

    places = {"TMPDIR": tmp_path, "SQLITE_TMPDIR": tmp_path}
    with serve(cwd=tmp_path, env=places) as server, ThreadPoolExecutor(3) as threads:
        watching = threads.submit(watch)
        try:
            assert len(list(threads.map(attempt, cases))) == 59
        finally:
            finished.set()
        assert 0 < watching.result() < 300_000_000
        assert "Traceback" not in server.output()
    assert list(tmp_path.iterdir()) == []
