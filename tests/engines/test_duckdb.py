"""DuckDB tasks, through the interfaces that users call."""

import json
import socket
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest

from command_line import as_lines, from_lines, sqldojo
from harness import PATIENCE, serve
from pack_making import record, write_pack
from serving.players import socket_player
from serving.test_runaway import peak_bytes
from sqldojo import GradingError
from sqldojo_adapters import web
from sqldojo_adapters.web.api import KEY_HEADER

pytest.importorskip("duckdb")

CASES = tomllib.loads(Path(__file__).with_name("duckdb_cases.toml").read_text())
TARGET = {"engine": "duckdb", "setup_sql": CASES["setup_sql"]}


@pytest.mark.parametrize("name", CASES["case"])
def test_duckdb_s_own_syntax_and_types_are_judged(dojo, name):
    case = CASES["case"][name]
    assert dojo.grade(case["right"], reference=case["reference"], **TARGET).correct
    wrong = dojo.grade(case["wrong"], reference=case["reference"], **TARGET)
    assert not wrong.correct and "other data" in wrong.reason


def test_a_few_intervals_are_no_codes(dojo):
    rows = ", ".join(
        f"({n}, INTERVAL {days} DAY)" for n, days in enumerate((1, 1, 2, 3, 3, 7, 9, 14, 21, 30))
    )
    script = f"CREATE TABLE job (id INTEGER PRIMARY KEY, wait INTERVAL); INSERT INTO job VALUES {rows}"
    reference = "SELECT id FROM job WHERE wait >= INTERVAL 7 DAY"
    grade = dojo.grade(reference.replace("7", "6"), reference=reference, engine="duckdb", setup_sql=script)
    assert "other data" in grade.reason


def test_the_shared_cases(shared):
    lines = from_lines((shared / "cases/duckdb.jsonl").read_text())
    verdicts = from_lines(sqldojo("grade", "-", stdin=as_lines(lines)).stdout)
    assert [verdict["correct"] for verdict in verdicts] == [line["expected"] for line in lines]


def test_a_write_is_refused_as_a_reference(dojo):
    with pytest.raises(GradingError, match="DuckDB tasks cannot write"):
        dojo.grade("SELECT 1", reference="DELETE FROM orders", **TARGET)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_every_runaway_query_is_answered_while_another_episode_wins(shared, tmp_path):
    cases = [json.loads(line) for line in (shared / "cases/runaway_duckdb.jsonl").read_text().splitlines()]
    pack = write_pack(
        tmp_path / "pack", [record("t", engine="duckdb", reference="SELECT id FROM t WHERE id > 1")]
    )
    (pack / "pets.sql").write_text("CREATE TABLE t AS SELECT range AS id FROM range(4); CREATE SEQUENCE s;")
    (home := tmp_path / "home").mkdir()
    (home / "runaway_secret.csv").write_text("secret\n1\n")
    finished = threading.Event()

    def play(player, sql):
        player.reset(task_id="pets/t")
        return player.step({"sql_query": sql})["observation"]

    def attempt(case):
        with socket_player(server) as player:
            return play(player, case["sql"].replace("{PORT}", str(listener.getsockname()[1])))

    def watch():
        peaks, parent = [], psutil.Process(server.process.pid)
        with socket_player(server) as bystander:
            while not finished.wait(0.1):
                assert play(bystander, f"FROM t WHERE id >= 2 -- {len(peaks)}")["is_correct"]
                peaks += map(peak_bytes, [parent, *parent.children()])
        return max(peaks)

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serve("--pack", pack, cwd=home, env={"TMPDIR": home, "HOME": home}) as server,
        ThreadPoolExecutor(3) as threads,
    ):
        watching = threads.submit(watch)
        try:
            observations = list(threads.map(attempt, cases))
        finally:
            finished.set()
        assert [
            case["name"] for case, seen in zip(cases, observations, strict=True) if not seen["error_message"]
        ] == []
        assert 0 < watching.result() < 500_000_000
        assert "Traceback" not in server.output()
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert [path.name for path in home.iterdir()] == ["runaway_secret.csv"]


def test_the_playground_shows_the_database_and_a_counterexample(tmp_path):
    case = CASES["case"]["semi_join"]
    pack = write_pack(tmp_path, [record("t", engine="duckdb", reference=case["reference"])])
    (pack / "pets.sql").write_text(CASES["setup_sql"])
    episode = {"episode_id": f"{web.EPISODE_PREFIX}1"}
    with (
        serve("--pack", pack) as server,
        httpx.Client(base_url=server.url, timeout=PATIENCE, headers={KEY_HEADER: server.key}) as client,
    ):
        shown = client.get("/web/api/database", params={"task_id": "pets/t"}).raise_for_status().text
        assert "web.visits" in shown and "2 days" in shown
        client.post("/reset", json={"task_id": "pets/t", **episode}).raise_for_status()
        client.post("/web/api/give_up", json=episode).raise_for_status()
        found = client.post("/web/api/counterexample", json={"sql": case["wrong"], **episode}).json()
    rows = {table["name"]: len(table["result"]["rows"]) for table in found["tables"]}
    assert rows == {"users": 1, "web.visits": 2}
    assert (len(found["expected"]["rows"]), len(found["actual"]["rows"])) == (1, 2)
