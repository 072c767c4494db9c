"""The documented recipe, through `vf-eval`. Needs verifiers[openenv] and uv, and not our openenv extra."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

from harness import serve
from snippets import snippets
from trainers.answers import hard_coded
from trainers.scripted_model import scripted_model

SCRIPTS = Path(sysconfig.get_path("scripts"))
ARENA, EXPLORE = "sql_arena/basic_select_1", "sql_arena/join_aggregate_1"


def test_the_bridge_finishes_episodes_and_its_sum_is_the_score(dojo, tmp_path):
    submission = {"action_type": "submit_answer", "sql_query": dojo.task(EXPLORE).reference}
    replies = {
        ARENA: ["I do not know.", hard_coded(dojo, ARENA), f"```sql\n{dojo.task(ARENA).reference}\n```"],
        EXPLORE: ["SELECT name FROM sqlite_master", json.dumps(submission)],
    }

    def reply_to(messages):
        shown = json.loads(messages[-1]["content"])
        assert "submit_answer" in shown["action_schema"]["properties"]["action_type"]["enum"]
        return replies[shown["observation"]["task_id"]].pop(0)

    (recipe,) = snippets("toml", ["docs/training.md"])
    with serve("--workers", 1) as server, scripted_model(reply_to) as model_url:
        settings = recipe.aimed_at(server).replace("http://localhost:8000/v1", model_url)
        assert model_url in settings
        (tmp_path / "sqldojo.toml").write_text(settings)
        ended = subprocess.run(
            [SCRIPTS / "vf-eval", "@", "sqldojo.toml", "--no-rich"],
            cwd=tmp_path,
            env=os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}", "OPENAI_API_KEY": "none"},
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert ended.returncode == 0, ended.stderr
    assert replies == {ARENA: [], EXPLORE: []}, ended.stderr
    (results,) = tmp_path.glob("outputs/*/traces.jsonl")
    traces = [trace for line in results.read_text().splitlines() for trace in json.loads(line)["traces"]]
    assert [trace["rewards"]["openenv_reward"]["score"] for trace in traces] == [1, 1]
