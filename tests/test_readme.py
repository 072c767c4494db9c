"""Runs the documented code as a reader would. tests/heavy/test_trl.py runs the part that needs torch."""

import ast
import os
import re
import subprocess
import sys
import sysconfig
from threading import Barrier

import pytest

from harness import PATIENCE, serve
from snippets import EXAMPLES, ROOT, snippets
from trainers.answers import fenced
from trainers.scripted_model import scripted_model

EXTRAS = {"mcp", "openai", "openenv", "ray", "skyrl_gym"}


@pytest.fixture(scope="module")
def server():
    with serve("--workers", 1) as started:
        yield started


def run_python(script, *arguments, cwd):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    ended = subprocess.run(
        [sys.executable, script, *arguments],
        cwd=cwd,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    missing = re.search(r"No module named '(\w+)'", ended.stderr)
    if missing and missing[1] in EXTRAS:
        pytest.skip(f"needs {missing[1]}")
    assert ended.returncode == 0, ended.stderr
    return ended.stdout.splitlines()


@pytest.mark.parametrize("snippet", [one for one in snippets() if not one.trains], ids=str)
def test_a_snippet_runs_and_prints_what_it_promises(snippet, tmp_path, request):
    code = snippet.aimed_at(request.getfixturevalue("server")) if snippet.needs_server else snippet.code
    (script := tmp_path / "snippet.py").write_text(code, encoding="utf-8")
    printed = iter(run_python(script, cwd=tmp_path))
    assert [line for line in snippet.promised if line not in printed] == []


@pytest.mark.parametrize("snippet", [one for one in snippets() if one.trains], ids=str)
def test_a_training_snippet_imports_only_names_that_exist(snippet):
    imports = [node for node in ast.parse(snippet.code).body if isinstance(node, ast.ImportFrom)]
    ours = [ast.unparse(node) for node in imports if node.module.startswith("sqldojo")]
    assert ours
    exec("\n".join(ours), {})


def test_the_agent_loop_plays_its_episodes_at_once(dojo, tmp_path):
    tasks = [dojo.task(info.id) for info in dojo.tasks("sql_tutor")]
    all_waiting = Barrier(4)

    def reply_to(messages):
        all_waiting.wait(PATIENCE)
        if len(messages) == 2:
            return "<request_hint/>"
        return next(
            fenced(task.reference) for task in tasks if task.broken_query.strip() in messages[1]["content"]
        )

    with scripted_model(reply_to) as url:
        arguments = ["sql_tutor", "--base-url", url, "--model", "scripted", "--episodes", "4"]
        printed = run_python(EXAMPLES / "agent_loop.py", *arguments, cwd=tmp_path)
    assert printed == ["4 episodes, mean score 0.900"]


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_some_test_names_each_example(example):
    assert any(example in path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))
