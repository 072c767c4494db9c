"""The episode kernel, under asyncio and trio."""

import sys
import threading
from contextlib import contextmanager

import anyio
import pytest
from msgspec import Struct

from sqldojo import (
    Action,
    Database,
    EpisodeOver,
    Grader,
    GradingError,
    InvalidRequest,
    Kernel,
    Pack,
    PluginError,
    ResetOptions,
    Rules,
    Task,
    Turn,
    hookimpl,
)

pytestmark = pytest.mark.anyio

NUMBERS = Database(script="CREATE TABLE t (n INTEGER NOT NULL); INSERT INTO t VALUES (1), (2), (3), (5);")
RIGHT = {"sql_query": "SELECT n FROM t WHERE n > 1"}
WRONG = {"sql_query": "SELECT n FROM t"}
SLOW = {
    "sql_query": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 300000) "
    "SELECT count(*) FROM r"
}


class Misbehave(Action, frozen=True, tag="misbehave"):
    how: str


class Nothing(Struct):
    pass


class Faulty(Rules):
    name = "faulty"
    actions = (Misbehave,)
    observation = Nothing
    grader = "exact"

    async def start(self, context):
        return Turn(observation=Nothing())

    async def step(self, context, memory, action):
        return {
            "raise": lambda: 1 / 0,
            "exit": sys.exit,
            "no turn": lambda: None,
            "another observation": lambda: Turn(observation=action),
            "NaN reward": lambda: Turn(observation=Nothing(), reward=float("nan")),
            "score above 1": lambda: Turn(observation=Nothing(), score=2),
        }[action.how]()


class Crashing(Grader):
    name = "crashing"

    async def grade(self, attempt):
        raise KeyError("on purpose")


class Plugin:
    @hookimpl
    def sqldojo_rules(self):
        return [Faulty()]

    @hookimpl
    def sqldojo_graders(self):
        return [Crashing()]


class Log(list):
    is_full = False

    async def record(self, episode):
        if self.is_full:
            raise OSError("The disk is full.")
        self.append(episode)

    def of(self, episode):
        return [record for record in self if record.state.episode_id == episode.id]


@pytest.fixture(scope="module", params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


@pytest.fixture(scope="module")
def log():
    return Log()


@pytest.fixture(scope="module")
async def kernel(anyio_backend, private_cache, log):
    task = Task(id="big", database=NUMBERS, question="Which are above 1?", reference=RIGHT["sql_query"])
    packs = [
        Pack("numbers", [task], rules="sql_arena"),
        Pack("crash", [task], rules="sql_arena", grader="crashing"),
    ]
    async with Kernel.open(packs=packs, plugins=[Plugin()], workers=1, recorder=log.record) as opened:
        yield opened


@pytest.fixture
async def episode(kernel):
    return await kernel.reset(ResetOptions(pack="numbers"))


async def test_the_kernel_ends_an_episode_at_its_limit(kernel):
    episode = await kernel.reset(ResetOptions(pack="numbers"), max_steps=2)
    assert episode.observation.attempts_remaining == 2
    assert [(await episode.step(WRONG)).done for _ in range(2)] == [False, True]
    with pytest.raises(EpisodeOver):
        await episode.step(RIGHT)
    with pytest.raises(InvalidRequest, match="at least 1"):
        await kernel.reset(ResetOptions(), max_steps=0)


async def test_an_episode_without_a_seed_can_be_replayed_from_its_state(kernel):
    first = await kernel.reset(ResetOptions())
    again = await kernel.reset(ResetOptions(seed=first.state.seed))
    assert again.observation == first.observation
    assert again.id != first.id


async def test_a_cancelled_step_leaves_the_episode_and_the_pool_usable(kernel, episode):
    before = episode.state
    async with anyio.create_task_group() as group:
        group.start_soon(episode.step, SLOW)
        while not kernel.judge.status().pending:
            await anyio.lowlevel.checkpoint()
        group.start_soon(episode.step, WRONG)
        await anyio.lowlevel.checkpoint()
        group.cancel_scope.cancel()
    assert episode.state == before
    result = await episode.step(RIGHT)
    assert (result.reward, episode.state.step_count) == (1, 1)


async def test_a_step_cancelled_at_any_point_is_taken_whole_or_not_at_all(kernel):
    outcomes = set()
    for turns in (0, 1, 2, 3, 5, 8, 13, 50, 200, 1000, None):
        episode = await kernel.reset(ResetOptions(pack="numbers"))
        results = []

        async def take(episode=episode, results=results):
            results.append(await episode.step(RIGHT))

        async with anyio.create_task_group() as group:
            group.start_soon(take)
            if turns is not None:
                for _ in range(turns):
                    await anyio.lowlevel.checkpoint()
                group.cancel_scope.cancel()
        assert episode.state.step_count == episode.state.total_reward == len(results)
        outcomes.add(len(results))
    assert outcomes == {0, 1}


async def test_steps_of_one_episode_take_turns(episode):
    left = []

    async def take():
        left.append((await episode.step(WRONG)).observation.attempts_remaining)

    async with anyio.create_task_group() as group:
        for _ in range(5):
            group.start_soon(take)
    assert left == [4, 3, 2, 1, 0]


async def test_the_loop_runs_while_a_query_does(episode):
    turns = 0
    async with anyio.create_task_group() as group:
        group.start_soon(episode.step, SLOW)
        while not episode.state.step_count:
            turns += 1
            await anyio.sleep(0.001)
    assert turns > 1


@contextmanager
def files_used_by_this_thread():
    used, thread, watching = [], threading.get_ident(), True

    def note(event, arguments):
        if watching and event in ("open", "os.scandir", "os.listdir") and threading.get_ident() == thread:
            used.append(str(arguments[0]))

    sys.addaudithook(note)
    try:
        yield used
    finally:
        # An audit hook cannot be removed.
        watching = False


async def test_a_packs_files_are_never_read_on_the_loop(anyio_backend):
    with files_used_by_this_thread() as used:
        async with Kernel.open(workers=1) as kernel:
            episode = await kernel.reset(ResetOptions(task_id="basic_select", seed=1))
            assert (await episode.step({"sql_query": episode.task.reference})).done
    assert [path for path in used if "sqldojo_packs" in path or "entry_points" in path] == []


@pytest.mark.parametrize(
    "how", ["raise", "exit", "no turn", "another observation", "NaN reward", "score above 1"]
)
async def test_rules_that_break_their_contract_use_no_step(kernel, how):
    episode = await kernel.reset(ResetOptions(pack="numbers", rules="faulty"))
    with pytest.raises(PluginError, match="The rules 'faulty' failed"):
        await episode.step(Misbehave(how))
    assert episode.state.step_count == 0


async def test_a_grader_that_fails_is_an_error_and_no_reward(kernel):
    episode = await kernel.reset(ResetOptions(pack="crash"))
    with pytest.raises(GradingError, match="The grader 'crashing' failed"):
        await episode.step(RIGHT)
    assert episode.state.step_count == 0


async def test_an_ending_counts_only_once_it_is_recorded(episode, log, monkeypatch):
    await episode.step(WRONG)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(log, "is_full", True)
        await episode.step(RIGHT)
    assert (log.of(episode), episode.done) == ([], False)
    await episode.step(RIGHT)
    assert log.of(episode) == [episode.record()]
    assert [step.sql for step in log.of(episode)[0].steps] == [WRONG["sql_query"], RIGHT["sql_query"]]


async def test_a_counterexample_is_given_only_after_the_end(episode, log):
    await episode.step(WRONG)
    await episode.step({"sql_query": "SELEC"})
    with pytest.raises(InvalidRequest, match="only after the episode ends"):
        await episode.explain()
    await episode.give_up()
    found = await episode.explain()
    assert found.actual.row_count > found.expected.row_count
    assert await episode.explain(RIGHT["sql_query"]) is None
    assert log.of(episode) == [episode.record()]
    with pytest.raises(EpisodeOver):
        await episode.step(RIGHT)
