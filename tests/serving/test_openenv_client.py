"""OpenEnv's own clients and validators against a real server."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from serving.players import ARENA, ARENA_ANSWER, ARENA_TASKS, HINT, TUTOR, TUTOR_FIX, TUTOR_TASKS, WRONG

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module", autouse=True)
def openenv():
    """Imported by the tests that use it, since that takes seconds which every xdist worker would pay."""
    return pytest.importorskip("openenv", reason="needs the openenv extra")


@pytest.fixture(scope="module")
def answers(dojo):
    return {task_id: {"sql_query": dojo.task(task_id).reference} for task_id in TUTOR_TASKS + ARENA_TASKS}


async def test_the_async_client_wins_all_14_tasks(openenv, server, answers):
    async with openenv.GenericEnvClient(base_url=server.url) as env:
        for task_id, answer in answers.items():
            assert (await env.reset(task_id=task_id)).reward is None
            result = await env.step(answer)
            assert (result.reward, result.done, result.observation["is_correct"]) == (1, True, True)
    assert len(answers) == 14


def test_the_sync_client_wins_all_14_tasks(openenv, server, answers):
    with openenv.GenericEnvClient(base_url=server.url).sync() as env:
        for task_id, answer in answers.items():
            env.reset(task_id=task_id)
            assert env.step(answer).reward == env.state()["score"] == 1


async def test_an_error_reaches_the_client_with_its_details(openenv, server):
    async with openenv.GenericEnvClient(base_url=server.url) as env:
        with pytest.raises(RuntimeError, match="Did you mean 'sql_tutor/wrong_join'"):
            await env.reset(task_id="wrong_joyn")
        await env.reset(task_id=TUTOR)
        assert (await env.step(TUTOR_FIX)).reward == 1


@pytest.mark.parametrize("path", ["", "/sql_tutor"])
async def test_the_typed_tutor_client(server, answers, path):
    from sqldojo_packs.sql_tutor.client import SQLAction, SQLTutorEnv

    async with SQLTutorEnv(base_url=server.url + path) as env:
        for seed in range(6):
            assert (await env.reset(seed=seed)).observation.task_id.startswith("sql_tutor/")
        for task_id in TUTOR_TASKS:
            await env.reset(task_id=task_id.removeprefix("sql_tutor/"))
            assert (await env.step(SQLAction(action_type="request_hint"))).observation.hint
            result = await env.step(SQLAction(**answers[task_id]))
            assert (result.observation.is_correct, result.reward, result.done) == (True, 0.9, True)
        assert (await env.state()).step_count == 2


def test_the_typed_clients_work_without_a_loop(server, answers):
    from sqldojo_packs.sql_arena.client import SQLArenaAction, SQLArenaEnv
    from sqldojo_packs.sql_tutor.client import SQLAction, SQLTutorEnv

    with SQLArenaEnv(base_url=server.url).sync() as env:
        assert env.reset(difficulty="hard").observation.task_id.startswith("sql_arena/")
        for task_id in ARENA_TASKS:
            assert env.reset(task_id=task_id).observation.expected_columns
            result = env.step(SQLArenaAction(**answers[task_id]))
            assert (result.observation.is_correct, result.reward, env.state().score) == (True, 1, 1)
        assert env.reset(task_id=TUTOR).observation.attempts_remaining == 5
    with SQLTutorEnv(base_url=server.url) as env:
        env.reset(task_id=TUTOR)
        assert env.step(SQLAction(**TUTOR_FIX)).observation.is_correct


async def test_the_mcp_client_finishes_an_episode(server):
    from openenv.core.env_server.mcp_types import CallToolAction, ListToolsAction
    from openenv.core.mcp_client import MCPToolClient

    async with MCPToolClient(base_url=f"{server.url}/sql_tutor") as env:
        assert [tool.name for tool in await env.list_tools()] == ["submit_fix", "request_hint"]
        assert (await env.reset(task_id=TUTOR)).observation.broken_query
        assert len((await env.step(ListToolsAction())).observation.tools) == 2
        assert (await env.step(CallToolAction(tool_name="request_hint", arguments={}))).reward == -0.1
        with pytest.raises(RuntimeError, match="sql_query"):
            await env.call_tool("submit_fix", sql="SELECT 1")
        result = await env.call_tool("submit_fix", **TUTOR_FIX)
        assert (result["reward"], result["done"], result["observation"]["is_correct"]) == (0.9, True, True)
        assert (await env.state()).step_count == 2


def validate(*arguments):
    """The `openenv` command, in this process so that its imports are paid for once."""
    from openenv.cli.__main__ import app
    from typer.testing import CliRunner

    return CliRunner().invoke(app, ["validate", *map(str, arguments)])


@pytest.mark.parametrize("path", ["", "/sql_tutor", "/sql_arena"])
def test_validate_passes_the_server(server, path):
    result = validate("--url", server.url + path, "--json")
    assert result.exit_code == 0, result.output
    assert [check["passed"] for check in json.loads(result.stdout)["criteria"]] == [True] * 6


def test_validate_passes_the_manifest(tmp_path):
    # It reads every file, and other tests write to the caches meanwhile.
    skipped = shutil.ignore_patterns(".git", ".venv", ".hypothesis", ".*_cache", "__pycache__")
    result = validate(
        shutil.copytree(ROOT, tmp_path / "copy", symlinks=True, ignore=skipped), "--level", "static"
    )
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "Verdict: PASS")


@pytest.mark.parametrize(
    ("path", "task_id", "actions"),
    [
        ("", TUTOR, [HINT, {"sql_query": "?"}, WRONG, TUTOR_FIX]),
        ("/sql_arena", ARENA, [{"sql_query": "?"}, WRONG, ARENA_ANSWER]),
    ],
)
def test_the_three_runtime_checks_pass(server, path, task_id, actions):
    from openenv.validation.graders.runtime import basic
    from openenv.validation.parsers.openenv_yaml import OpenEnvYamlParser
    from openenv.validation.runtime.collector import collect_runtime_evidence
    from openenv.validation.runtime.contracts import RuntimePlan

    reset = {"episode_id": "validated", "seed": 1, "options": {"task_id": task_id}}
    plan = RuntimePlan(plan_schema_version="1", reset=reset, actions=actions)
    subject = SimpleNamespace(
        manifest=OpenEnvYamlParser().parse(ROOT),
        runtime_evidence=collect_runtime_evidence(server.url + path, plan, episode_timeout_s=120),
    )
    for grader in (basic.RewardWellFormedGrader, basic.StateContractGrader, basic.ObservationSchemaGrader):
        result = grader().run(subject)
        assert result.status.value == "pass", result.evidence
