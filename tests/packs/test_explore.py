import pytest

from sqldojo import EpisodeOver
from trainers.answers import hard_coded

TASK = "sql_arena/basic_select_1"


@pytest.fixture
def episode(dojo):
    return dojo.reset(TASK, rules="sql_explore")


def run(episode, sql):
    return episode.step({"action_type": "run_query", "sql_query": sql})


def submit(episode, sql):
    return episode.step({"action_type": "submit_answer", "sql_query": sql})


@pytest.mark.parametrize("pack", ["sql_arena", "sql_tutor"])
def test_any_pack_with_questions_can_be_won(dojo, pack):
    episode = dojo.reset(pack=pack, rules="sql_explore", seed=3)
    result = submit(episode, dojo.task(episode.state.task_id).reference)
    assert (result.reward, result.done, result.observation.is_correct) == (1, True, True)
    assert (episode.state.score, episode.state.solved) == (1, True)


def test_running_the_right_query_says_no_more_than_running_a_wrong_one(dojo, episode):
    right = run(episode, dojo.task(TASK).reference)
    wrong = run(dojo.reset(TASK, rules="sql_explore"), "SELECT 1")
    assert (right.reward, right.done, episode.state.solved) == (0, False, False)
    differing = [
        field
        for field in right.observation.__struct_fields__
        if getattr(right.observation, field) != getattr(wrong.observation, field)
    ]
    assert differing == ["query_result"]


@pytest.mark.parametrize(
    "sql",
    [
        "PRAGMA table_info(employees)",
        "SELECT name FROM pragma_table_info('employees')",
        "SELECT group_concat(name) FROM pragma_table_info('employees')",
        "SELECT name FROM sqlite_master WHERE sql LIKE '%salary%' UNION SELECT 'salary'",
    ],
)
def test_schema_look_ups_work(episode, sql):
    assert "salary" in run(episode, sql).observation.query_result


@pytest.mark.parametrize("sql", ["DELETE FROM employees", "PRAGMA writable_schema = 1", "SELECT nope", ""])
def test_a_refused_query_uses_a_step_and_leaves_no_trace(episode, sql):
    before = run(episode, "SELECT count(*) FROM employees").observation
    refused = run(episode, sql).observation
    assert refused.error_message
    assert (refused.query_result, refused.steps_remaining) == (None, before.steps_remaining - 1)
    after = run(episode, "SELECT count(*) FROM employees").observation
    assert (after.query_result, after.error_message) == (before.query_result, None)


def test_copying_the_rows_that_were_seen_earns_nothing(dojo, episode):
    result = submit(episode, hard_coded(dojo, TASK))
    assert (result.reward, result.done, result.observation.error_message) == (0, True, None)


def test_there_is_one_submission(dojo, episode):
    result = submit(episode, "SELECT nope")
    assert (result.done, result.observation.feedback) == (True, "The query did not run.")
    with pytest.raises(EpisodeOver):
        submit(episode, dojo.task(TASK).reference)


@pytest.mark.parametrize("submits", [True, False])
def test_the_last_step_is_announced_and_can_still_win(dojo, episode, submits):
    while episode.observation.steps_remaining > 1:
        run(episode, "SELECT 1")
    assert "submit your answer now" in episode.observation.feedback
    result = (submit if submits else run)(episode, dojo.task(TASK).reference)
    assert (result.done, episode.state.score) == (True, float(submits))


@pytest.mark.parametrize(("tier", "attempts"), [("basic_select", 5), ("join_aggregate", 7)])
def test_a_tiers_attempts_do_not_limit_looking_around(dojo, tier, attempts):
    limits = [dojo.reset(tier, rules=rules).state.max_steps for rules in (None, "sql_arena", "sql_explore")]
    assert limits == [attempts, attempts, 10]
