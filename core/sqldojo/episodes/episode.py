"""One task under one set of rules."""

import math
from collections.abc import Awaitable, Mapping
from typing import Any

import anyio
from msgspec.structs import replace

from sqldojo.episodes.action_space import ActionSpace
from sqldojo.episodes.pack import Pack
from sqldojo.episodes.recording import Recording
from sqldojo.episodes.records import Ending, EpisodeRecord, EpisodeState, StepRecord, StepResult
from sqldojo.episodes.rules import Action, Context, Rules, Turn
from sqldojo.episodes.task import Task
from sqldojo.errors import EpisodeOver, GradingError, InvalidRequest, PluginError, SqldojoError
from sqldojo.judging.verdicts import Counterexample
from sqldojo.lock import LazyLock


async def take_turn(rules: Rules, call: Awaitable[Turn]) -> Turn:
    """Await rules, and hold them to their contract."""
    try:
        turn = await call
        if not isinstance(turn, Turn) or not isinstance(turn.observation, rules.observation):
            raise TypeError(f"expected a Turn that holds a {rules.observation.__name__}")
        if not (math.isfinite(turn.reward) and 0 <= turn.score <= 1):
            raise ValueError("the reward must be finite and the score from 0 to 1")
    except SqldojoError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"The rules {rules.name!r} failed: {error!r}") from error
    return turn


class Episode:
    """Made by `Kernel.reset`. It holds no connection or thread, and needs no closing.

    A recorder gets it once: when it ends, when nothing refers to it any more, or when the kernel closes.
    """

    def __init__(
        self,
        episode_id: str,
        pack: Pack,
        rules: Rules,
        actions: ActionSpace,
        context: Context,
        first_turn: Turn,
        *,
        recording: Recording | None,
        keep_history: bool,
        engine_version: str | None,
    ) -> None:
        self.id = episode_id
        self.pack = pack
        self.rules = rules
        self.actions = actions
        self.last_turn = first_turn
        self.state = EpisodeState(
            episode_id,
            context.task.id,
            rules.name,
            context.seed,
            0,
            context.max_steps,
            False,
            0.0,
            0.0,
            False,
        )
        self._context = context
        self.first_observation = first_turn.observation
        self._recording = recording
        self._engine_version = engine_version
        self._history: list[StepRecord] | None = [] if keep_history or recording else None
        self._ending: Ending | None = None
        self._failure: str | None = None
        self.last_wrong_sql: str | None = None
        """The latest attempt that ran and was incorrect."""
        self._lock = LazyLock()
        if recording:
            recording.unfinished[id(self)] = self

    def __del__(self) -> None:
        if self._recording and not self.done:
            self._recording.dropped.append(self.record())

    @property
    def task(self) -> Task:
        """The whole task, reference included: not for the agent's eyes."""
        return self._context.task

    @property
    def observation(self) -> Any:
        return self.last_turn.observation

    @property
    def done(self) -> bool:
        return self.state.done

    @property
    def result(self) -> StepResult:
        """The outcome of the latest reset or step."""
        return StepResult(
            self.observation, self.last_turn.reward if self.state.step_count else None, self.done
        )

    async def step(self, action: Action | Mapping[str, Any]) -> StepResult:
        """Take one action. If this raises or is cancelled, no step is used.

        Calls made at the same time run one after another.
        """
        async with self._lock:
            if self.done:
                raise EpisodeOver(f"Episode {self.id!r} is over. Reset to start another.")
            parsed = self.actions.parse(action)
            context = replace(self._context, step=self.state.step_count + 1)
            try:
                turn = await take_turn(self.rules, self.rules.step(context, self.last_turn.memory, parsed))
            except (GradingError, PluginError) as error:
                self._failure = str(error)
                raise
            self._failure = None
            state = replace(
                self.state,
                step_count=context.step,
                done=turn.done or context.steps_remaining <= 0,
                total_reward=round(self.state.total_reward + turn.reward, 10),
                score=turn.score,
                solved=self.state.solved or (turn.grade is not None and turn.grade.correct),
            )
            if self._history is not None:
                step = StepRecord(parsed, turn.observation, turn.reward, turn.sql, turn.grade, turn.result)
                history = [*self._history, step]
                if state.done:
                    await self._end(state, history, "finished")
                self._history = history
            if turn.grade is not None and not turn.grade.correct and turn.grade.error is None:
                self.last_wrong_sql = turn.sql
            self.last_turn, self.state = turn, state
            return StepResult(turn.observation, turn.reward, state.done)

    async def give_up(self) -> None:
        """End the episode where it stands, so that `explain` answers. It keeps the score that it has."""
        await self._abandon("given_up")

    async def close(self) -> None:
        """`give_up`, except that an episode with no step is recorded as only opened."""
        await self._abandon(None)

    async def explain(self, sql: str | None = None) -> Counterexample | None:
        """Once the episode is over, a counterexample to `sql`, or to its last wrong attempt that ran."""
        if not self.done:
            raise InvalidRequest(
                "A counterexample reveals the answer, so it is given only after the episode ends."
            )
        sql = sql or self.last_wrong_sql
        return await self._context.judge.explain(self.task.problem, sql) if sql else None

    def record(self) -> EpisodeRecord:
        """The episode so far. It must have been reset with `keep_history`."""
        if self._history is None:
            raise InvalidRequest("This episode keeps no history. Reset with keep_history=True.")
        return self._record(self.state, self._history, self._ending)

    async def _abandon(self, ending: Ending | None) -> None:
        async with self._lock:
            if not self.done:
                state = replace(self.state, done=True)
                await self._end(state, self._history or [], ending)
                self.state = state

    async def _end(self, state: EpisodeState, steps: list[StepRecord], ending: Ending | None) -> None:
        if self._recording:
            # Shielded, so that the log never holds an ending that the episode did not take.
            with anyio.CancelScope(shield=True):
                await self._recording.record(self._record(state, steps, ending))
            self._recording.unfinished.pop(id(self), None)
        self._ending = ending

    def _record(self, state: EpisodeState, steps: list[StepRecord], ending: Ending | None) -> EpisodeRecord:
        return EpisodeRecord(
            state=state,
            pack=self.pack.name,
            pack_version=self.pack.version,
            grader=self._context.grader.name,
            difficulty=self.task.difficulty,
            split=self.task.split,
            bug_kind=self.task.bug_kind,
            first_observation=self.first_observation,
            steps=steps,
            ending=ending or ("left" if steps or self._failure else "opened"),
            error=self._failure,
            engine=self.task.engine,
            engine_version=self._engine_version,
        )
