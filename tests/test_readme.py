"""Runs the documented code. tests/heavy/test_trl.py runs the part that needs torch."""

import ast
import os
import runpy
import sys
import sysconfig
from contextlib import redirect_stdout
from io import StringIO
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


@pytest.fixture
def run_script(monkeypatch, tmp_path):
    """Gives the lines printed. It runs in this process, as importing openenv anew takes seconds."""
    monkeypatch.chdir(tmp_path)
    # The MCP SDK hands its server HOME but not SQLDOJO_CACHE_DIR.
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [str(script), *arguments])
        try:
            with redirect_stdout(StringIO()) as output:
                runpy.run_path(str(script), run_name="__main__")
        except ModuleNotFoundError as error:
            if error.name in EXTRAS:
                pytest.skip(f"needs {error.name}")
            raise
        return output.getvalue().splitlines()

    return run


@pytest.mark.parametrize("snippet", [one for one in snippets() if not one.trains], ids=str)
def test_a_snippet_runs_and_prints_what_it_promises(snippet, run_script, tmp_path, request):
    code = snippet.aimed_at(request.getfixturevalue("server")) if snippet.needs_server else snippet.code
    (script := tmp_path / "snippet.py").write_text(code, encoding="utf-8")
    printed = iter(run_script(script))
    assert [line for line in snippet.promised if line not in printed] == []


@pytest.mark.parametrize("snippet", [one for one in snippets() if one.trains], ids=str)
def test_a_training_snippet_imports_only_names_that_exist(snippet):
    imports = [node for node in ast.parse(snippet.code).body if isinstance(node, ast.ImportFrom)]
    ours = [ast.unparse(node) for node in imports if node.module.startswith("sqldojo")]
    assert ours
    exec("\n".join(ours), {})


def test_the_agent_loop_plays_its_episodes_at_once(dojo, run_script):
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
        printed = run_script(EXAMPLES / "agent_loop.py", *arguments)
    assert printed == ["4 episodes, mean score 0.900"]


@pytest.mark.parametrize("example", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_some_test_names_each_example(example):
    assert any(example in path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))
