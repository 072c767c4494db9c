"""Each scenario checks its own results, and must read the same through every adapter as in-process."""

import json

import pytest

from serving.players import (
    ARENA,
    ARENA_ANSWER,
    ARENA_TASKS,
    HINT,
    TUTOR,
    TUTOR_FIX,
    TUTOR_TASKS,
    WRONG,
    Frames,
    Http,
    InProcess,
    Refused,
    socket_player,
)


class Recorded:
    """A player that writes down all that it is told, with the episode's random id taken out."""

    def __init__(self, player):
        self._player = player
        self._id = "no id yet"
        self.transcript = []

    def reset(self, **options):
        return self._record(lambda: self._player.reset(**{"seed": 0, **options}))

    def step(self, action):
        return self._record(lambda: self._player.step(action))

    def state(self):
        return self._record(self._player.state)

    def _record(self, call):
        try:
            reply = call()
            self._id = reply["episode_id"]
        except Refused as error:
            reply = {"refused": str(error)}
        self.transcript.append(json.loads(json.dumps(reply).replace(self._id, "ID")))
        return reply


def tutor_is_won_at_once(player, dojo):
    first = player.reset(task_id="wrong_aggregate")
    assert (first["reward"], first["done"], first["observation"]["steps_remaining"]) == (None, False, 5)
    last = player.step(TUTOR_FIX)
    assert (last["reward"], last["done"], last["observation"]["is_correct"]) == (1, True, True)
    assert player.state()["score"] == 1


def tutor_is_won_the_hard_way(player, dojo):
    player.reset(task_id=TUTOR)
    actions = [HINT, {"sql_query": "SELEC"}, WRONG, {"action_type": "submit_fix", **TUTOR_FIX}]
    assert [player.step(action)["reward"] for action in actions] == [-0.1, -0.1, -0.05, 0.8]
    state = player.state()
    assert (state["step_count"], state["score"], state["total_reward"]) == (4, 0.8, 0.55)


def tutor_runs_out_of_steps(player, dojo):
    player.reset(task_id=TUTOR)
    steps = [player.step(WRONG) for _ in range(5)]
    assert [(step["reward"], step["done"]) for step in steps] == [(-0.05, False)] * 4 + [(0, True)]
    assert "is over" in player.step(TUTOR_FIX)["refused"]
    assert (player.state()["step_count"], player.state()["score"]) == (5, 0)


def arena_pays_only_gains(player, dojo):
    player.reset(task_id=ARENA)
    unordered = {"sql_query": "SELECT name, salary FROM employees WHERE salary > 80000"}
    first, again, last = map(player.step, [unordered, unordered, ARENA_ANSWER])
    assert 0.5 <= first["reward"] == first["observation"]["score"] == again["observation"]["score"] <= 0.75
    assert again["reward"] == 0
    assert last["done"] and last["reward"] == pytest.approx(1 - first["reward"])
    assert player.state()["total_reward"] == player.state()["score"] == 1


def explore_looks_and_submits(player, dojo):
    player.reset(task_id=ARENA, rules="sql_explore")
    looked = player.step({"action_type": "run_query", "sql_query": "PRAGMA table_info(employees)"})
    assert "salary" in looked["observation"]["query_result"]
    assert player.step({"action_type": "submit_answer", **ARENA_ANSWER})["reward"] == 1


def every_first_task_is_won(player, dojo):
    for task_id in TUTOR_TASKS + ARENA_TASKS:
        player.reset(task_id=task_id)
        last = player.step({"sql_query": dojo.task(task_id).reference})
        assert (last["reward"], last["done"]) == (1, True), task_id


def a_seed_picks_the_task(player, dojo):
    def picks(**options):
        return [player.reset(seed=seed, **options)["observation"]["task_id"] for seed in range(5)]

    in_tier = picks(task_id="join_aggregate")
    assert in_tier == picks(task_id="join_aggregate")
    assert len(set(in_tier)) > 1
    assert all(task_id.startswith("sql_arena/join_aggregate_") for task_id in in_tier)
    assert {dojo.task(task_id).difficulty for task_id in picks(difficulty="hard")} == {"hard"}
    assert {dojo.task(task_id).split for task_id in picks(pack="sql_arena", split="train")} == {"train"}


def a_chosen_episode_id_is_kept(player, dojo):
    assert player.reset(task_id=TUTOR, episode_id="rollout 7/é")["episode_id"] == "rollout 7/é"
    assert player.step(TUTOR_FIX)["episode_id"] == player.state()["episode_id"] == "rollout 7/é"


def bad_actions_use_no_step(player, dojo):
    player.reset(task_id=TUTOR)
    for action, detail in [
        ({}, "missing required field `sql_query`"),
        ({"sql": "SELECT 1"}, "unknown field `sql`"),
        ({"sql_query": 7}, "Expected `str`, got `int`"),
        ({"sql_query": None}, "Expected `str`, got `null`"),
        ({"action_type": "request_hnt"}, "Did you mean 'request_hint'?"),
        ({"action_type": ["submit_fix"]}, "Unknown action_type"),
    ]:
        assert detail in player.step(action)["refused"]
    assert player.state()["step_count"] == 0
    assert player.step({**TUTOR_FIX, "metadata": {"from": "openenv"}})["reward"] == 1


def bad_resets_leave_the_episode_open(player, dojo):
    player.reset(task_id=TUTOR)
    for options, detail in [
        ({"task_id": "wrong_agregate"}, "Did you mean 'sql_tutor/wrong_aggregate'?"),
        ({"task_id": "basic_selct"}, "Did you mean 'sql_arena/basic_select'?"),
        ({"task_id": "sql_arena"}, "is a pack"),
        ({"pack": "sql_tuter"}, "Did you mean 'sql_tutor'?"),
        ({"pack": "../packs/sqldojo_packs/sql_tutor"}, "Unknown pack"),
        ({"rules": "sql_arina"}, "Did you mean 'sql_arena'?"),
        ({"difficulty": "esay"}, "Did you mean 'easy'?"),
        ({"split": "tarin"}, "Did you mean 'train'?"),
        ({"task_id": ARENA, "rules": "sql_tutor"}, "need broken_query"),
        ({"task_id": ARENA, "difficulty": "hard"}, "has difficulty 'easy'"),
        ({"seed": -1}, "`$.seed`"),
        ({"seed": "7"}, "`$.seed`"),
        ({"taskid": TUTOR}, "unknown field `taskid`"),
    ]:
        assert detail in player.reset(**options)["refused"]
    assert player.step(TUTOR_FIX)["reward"] == 1


def forbidden_queries_are_failed_attempts(player, dojo):
    for sql, detail in [
        ("DELETE FROM orders", "read-only"),
        ("SELECT 1; SELECT 2", "semicolon"),
        ("  -- nothing", "empty"),
        ("SELECT amont FROM orders", "no such column: amont"),
        ("SELECT 1" + " " * 20_000, "the limit is 20,000"),
        ("SELECT zeroblob(900000000)", "limit"),
    ]:
        player.reset(task_id=TUTOR)
        failed = player.step({"sql_query": sql})
        assert (failed["reward"], failed["observation"]["steps_remaining"]) == (-0.1, 4)
        assert detail in failed["observation"]["error_message"]
        assert player.step(TUTOR_FIX)["reward"] == 0.95


def comments_and_semicolons_are_fine(player, dojo):
    for form in ("{};", "{} -- done", "{}; -- done; really\n", "/* é; */\r\n{} ;; /* the end */"):
        player.reset(task_id=ARENA)
        assert player.step({"sql_query": form.format(ARENA_ANSWER["sql_query"])})["reward"] == 1


def odd_values_are_shown(player, dojo):
    player.reset(task_id=ARENA)
    sql = "SELECT '日本😀', x'00ff', CAST(x'ff' AS TEXT), 9e999, NULL, char(10, 8232, 0)"
    shown = player.step({"sql_query": sql})["observation"]["query_result"].splitlines()[2]
    assert [cell.strip() for cell in shown.split("|")][:5] == ["日本😀", "x'00ff'", "\ufffd", "inf", "NULL"]


SCENARIOS = [
    tutor_is_won_at_once,
    tutor_is_won_the_hard_way,
    tutor_runs_out_of_steps,
    arena_pays_only_gains,
    explore_looks_and_submits,
    every_first_task_is_won,
    a_seed_picks_the_task,
    a_chosen_episode_id_is_kept,
    bad_actions_use_no_step,
    bad_resets_leave_the_episode_open,
    forbidden_queries_are_failed_attempts,
    comments_and_semicolons_are_fine,
    odd_values_are_shown,
]


def play(scenario, player, dojo):
    recorded = Recorded(player)
    scenario(recorded, dojo)
    return recorded.transcript


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_every_adapter_gives_the_same_results(scenario, dojo, server, http, stdio):
    in_process = play(scenario, InProcess(dojo), dojo)
    with socket_player(server) as socket:
        assert play(scenario, socket, dojo) == in_process
    assert play(scenario, Http(http), dojo) == in_process
    assert play(scenario, Frames(stdio), dojo) == in_process
