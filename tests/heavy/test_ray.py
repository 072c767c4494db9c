"""`grade --ray` on a cluster of two nodes that runs on this machine's loopback. It needs the `ray` extra."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from command_line import as_lines, sqldojo
from harness import PATIENCE, SQLDOJO
from pack_making import PETS, install_plugin, record, write_pack

# Grades as `exact` does, but while the file `hold` exists it keeps back lines marked late.
GATED_GRADER = """
import os, pathlib, anyio
from sqldojo import hookimpl
from sqldojo_packs.graders import Exact

class Gated(Exact):
    name = "gated"
    async def grade(self, attempt):
        folder = pathlib.Path(os.environ["GATE_FOLDER"])
        if "-- late" in attempt.sql:
            (folder / f"seen-{os.environ['NODE_NAME']}").touch()
            while (folder / "hold").exists():
                await anyio.sleep(0.1)
        return await super().grade(attempt)

@hookimpl
def sqldojo_graders():
    return [Gated()]
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, private_cache):
    home = tmp_path_factory.mktemp("home")
    install_plugin(home / "site", "gated_grader", GATED_GRADER)
    # Ray's sockets need a shorter path than pytest's.
    scratch = tempfile.mkdtemp(prefix="ray")
    variables = {
        "HOME": home,
        "GATE_FOLDER": home,
        "PYTHONPATH": home / "site",
        "RAY_TMPDIR": scratch,
        "RAY_USAGE_STATS_ENABLED": 0,
        "RAY_AUTH_MODE": "disabled",
        # On every system, this is the switch that keeps Ray's addresses on loopback.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, str(value))
        # Imported only now, since Ray reads its variables as it loads.
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with usage statistics off, the dashboard's process asks cloud metadata services where it runs.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        started = Cluster(enable_token_auth=False)
        try:
            for name in ("head", "doomed"):
                patch.setenv("NODE_NAME", name)
                started.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False)
            patch.setenv("NODE_NAME", "caller")
            yield started
        finally:
            started.shutdown()
            shutil.rmtree(scratch, ignore_errors=True)


def lines(count, note=""):
    for number in range(count):
        candidate = f"SELECT name FROM pet WHERE age > {number % 9} -- {note} {number}"
        yield [
            {"task_id": "pets/adults"},
            {"database": "pack/pets.sql", "reference": "SELECT name FROM pet WHERE age > 4"},
            {"setup_sql": PETS, "reference": "SELECT name FROM pet WHERE age > 2"},
            {"task_id": "pets/absent"},
        ][number % 4] | {"number": number, "candidate": candidate}


@pytest.fixture
def folder(tmp_path):
    write_pack(tmp_path / "pack", [record("adults", reference="SELECT name FROM pet WHERE age > 3")])
    return tmp_path


def test_the_cluster_listens_on_loopback_only(cluster):
    hosts = {
        connection.laddr.ip
        for process in psutil.Process().children(recursive=True)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_the_output_is_that_of_one_machine(cluster, folder):
    (folder / "in.jsonl").write_text(as_lines(lines(150)) + "not JSON\n")
    arguments = ["grade", folder / "in.jsonl", "--pack", "pack", "--explain"]
    alone = sqldojo(*arguments, cwd=folder, status=1)
    spread = sqldojo(*arguments, "--ray", cluster.address, cwd=folder, status=1)
    assert spread.stdout == alone.stdout and spread.stderr.endswith(alone.stderr)
    assert all(text in alone.stdout for text in ('"correct":true', '"counterexample":{', '"error":'))


def test_a_node_that_cannot_grade_stops_the_run_with_its_reason(cluster):
    done = sqldojo("grade", "-", "--grader", "exakt", "--ray", cluster.address, stdin="{}\n", status=1)
    assert done.stdout == "" and "cannot grade. Unknown grader 'exakt'" in done.stderr


def test_it_never_starts_a_cluster(cluster):
    assert "a running cluster's address" in sqldojo("grade", "-", "--ray", "local", status=1).stderr


def test_an_address_with_no_cluster_is_refused_and_not_retried(cluster):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = sqldojo("grade", "-", "--ray", f"127.0.0.1:{deaf.getsockname()[1]}", status=1)
    assert "Cannot join the Ray cluster" in done.stderr and "refused" in done.stderr


def test_losing_a_node_midway_changes_no_byte_of_the_output(cluster, folder):
    gate = Path(os.environ["GATE_FOLDER"])
    (folder / "in.jsonl").write_text(as_lines([*lines(640), *lines(3000, "late")]))
    arguments = ["grade", "in.jsonl", "--pack", "pack", "--grader", "gated"]
    expected = sqldojo(*arguments, cwd=folder, status=1).stdout
    (gate / "hold").touch()
    with (
        (folder / "out.jsonl").open("w") as output,
        subprocess.Popen(
            [*SQLDOJO, *arguments, "--ray", cluster.address],
            cwd=folder,
            stdout=output,
            stderr=subprocess.PIPE,
        ) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE
            while not ((gate / "seen-doomed").exists() and (folder / "out.jsonl").stat().st_size):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            # Some answers are written, and the node holds lines that it has not answered.
            (doomed,) = cluster.worker_nodes
            raylet = psutil.Process(doomed.all_processes["raylet"][0].process.pid)
            its_processes = raylet.children(recursive=True)
            cluster.remove_node(doomed, allow_graceful=False)
            for survivor in its_processes:
                with suppress(psutil.NoSuchProcess):
                    survivor.kill()
            (gate / "hold").unlink()
            messages = process.communicate(timeout=PATIENCE)[1].decode()
        finally:
            process.kill()
    assert "Lost a Ray actor" in messages and process.returncode == 1, messages
    assert (folder / "out.jsonl").read_text() == expected
