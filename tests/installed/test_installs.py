"""sqldojo and plugins, installed in clean environments away from the checkout. It needs a package index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from uv import find_uv_bin

from command_line import as_lines, from_lines, sqldojo
from harness import PATIENCE, serve

ROOT = Path(__file__).resolve().parents[2]
FIX = (
    "SELECT customer_id, SUM(amount) AS total_amount FROM orders "
    "WHERE status = 'completed' GROUP BY customer_id ORDER BY customer_id;"
)
# Empty means unset. The second lets each new process reuse the bytecode of the first.
ISOLATED = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}

_IN_PROCESS = """
import json, sys, msgspec
from sqldojo_adapters import SyncDojo
task_id, actions = json.load(sys.stdin)
with SyncDojo(workers=1) as dojo:
    episode = dojo.reset(task_id)
    print(msgspec.json.encode([episode.step(action) for action in actions]).decode())
"""


def run(*command, cwd=None, stdin=None):
    done = subprocess.run(
        command, cwd=cwd, input=stdin, env=os.environ | ISOLATED, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Environment:
    def __init__(self, folder):
        self.folder = folder
        self.python, self.command = folder / "bin/python", [folder / "bin/sqldojo"]
        run(find_uv_bin(), "venv", "--python", sys.executable, folder, cwd=folder)

    def install(self, *requirements):
        run(find_uv_bin(), "pip", "install", "--python", self.python, *requirements, cwd=self.folder)

    def sqldojo(self, *arguments, **keywords):
        return sqldojo(*arguments, command=self.command, cwd=self.folder, env=ISOLATED, **keywords)

    def in_process(self, task_id, actions):
        return json.loads(
            run(self.python, "-c", _IN_PROCESS, cwd=self.folder, stdin=json.dumps([task_id, actions]))
        )

    def over_stdio(self, task_id, actions):
        frames = [{"type": "reset", "data": {"task_id": task_id}}]
        frames += [{"type": "step", "data": action} for action in actions]
        replies = from_lines(self.sqldojo("stdio", "--workers", "1", stdin=as_lines(frames)).stdout)
        return [reply["data"] for reply in replies[1:]]

    def over_http(self, task_id, actions):
        command = [*self.command, "serve", "--port", "0", "--workers", "1"]
        with (
            serve(command=command, cwd=self.folder, env=ISOLATED) as server,
            httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False) as client,
        ):
            assert "<html" in client.get("/web/", follow_redirects=True).text
            pack = task_id.partition("/")[0]
            client.post(f"/{pack}/reset", json={"task_id": task_id}).raise_for_status()
            return [client.post(f"/{pack}/step", json={"action": action}).json() for action in actions]


def outcomes(results):
    return [(result["observation"], result["reward"], result["done"]) for result in results]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    for name in ("core", "packs", "adapters"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.invalid", "-C", copy]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "--no-gpg-sign", "-m", "Source"]):
        run(*git, *arguments)
    return copy


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    built = tmp_path_factory.mktemp("dist")
    # The wheel is built from the source distribution, so this tests both.
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", built, cwd=source)
    environment = Environment(tmp_path_factory.mktemp("from_wheel"))
    environment.install(*built.glob("*.whl"))
    return environment


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("from_git"))
    environment.install(f"git+{source.as_uri()}")
    return environment


@pytest.mark.parametrize("origin", ["from_wheel", "from_git"])
def test_an_install_serves_and_plays(request, origin):
    environment = request.getfixturevalue(origin)
    where = run(environment.python, "-c", "import sqldojo; print(sqldojo.__file__)", cwd=environment.folder)
    assert Path(where).is_relative_to(environment.folder)
    (result,) = environment.over_http("sql_tutor/wrong_aggregate", [{"sql_query": FIX}])
    assert (result["observation"]["is_correct"], result["reward"], result["done"]) == (True, 1, True)
    assert "Solved in 1 step." in environment.sqldojo("play", "wrong_aggregate", stdin=FIX).stdout


def test_help_lists_every_documented_command_with_no_extra_installed(from_wheel):
    commands = from_wheel.sqldojo("--help").stdout.partition("Commands:\n")[2].splitlines()
    rows = [row for row in (ROOT / "docs/cli.md").read_text().splitlines() if row.startswith("| `sqldojo ")]
    assert {line.split()[0] for line in commands} == {row.split()[2].strip("`") for row in rows}
    assert 'pip install ".[ray]"' in from_wheel.sqldojo("grade", "-", "--ray", "local", status=1).stderr


def test_the_example_plugin_plays_alike_through_all_three_adapters(from_wheel):
    from_wheel.install(ROOT / "docs/examples/sqldojo-golf")
    listing = from_wheel.sqldojo("list").stdout
    assert "golf 1.0.0: 3 tasks" in listing and "brevity" in listing and "Broken" not in listing
    actions = [
        {"action_type": "peek", "table": "species", "rows": 1},
        {"sql_query": "SELECT name FROM species WHERE wingspan_cm > 150"},
        {"sql_query": "SELECT name FROM species WHERE NOT wingspan_cm <= 100"},
    ]
    peek, lucky, right = played = outcomes(from_wheel.in_process("golf/big_birds", actions))
    assert "Grey heron" in peek[0]["query_result"] and "Wren" not in peek[0]["query_result"]
    assert "Osprey" in lucky[0]["query_result"] and lucky[1:] == (0, False)
    assert right[0]["feedback"] == "Correct in 45 characters. Par is 41." and right[1:] == (0.9556, True)
    assert outcomes(from_wheel.over_stdio("golf/big_birds", actions)) == played
    assert outcomes(from_wheel.over_http("golf/big_birds", actions)) == played
    at_a_terminal = from_wheel.sqldojo("play", "big_birds", stdin=".peek species\n2\n").stdout
    assert "Wren" in at_a_terminal and "Osprey" not in at_a_terminal


def test_a_new_pack_installs_with_no_code_and_plays_once_its_folder_is_gone(from_git, tmp_path):
    folder = tmp_path / "Music school"
    from_git.sqldojo("new", folder)
    (folder / ".gitignore").write_text("*.sql\n")
    from_git.install(folder)
    shutil.rmtree(folder)
    (installed,) = from_git.folder.glob("lib/*/site-packages/sqldojo_pack_music_school")
    assert (installed / "pack.toml").is_file() and not list(installed.rglob("*.py"))
    answer = {"sql_query": "SELECT pupil, minutes FROM lessons WHERE NOT minutes < 45"}
    (result,) = from_git.over_stdio("Music_school/long_lessons", [answer])
    assert (result["reward"], result["done"]) == (1, True)
