"""Datasets, rewards and environments for TRL's `GRPOTrainer`. A rollout's reward is its episode's score."""

import asyncio
import copy
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import msgspec

from sqldojo import Action, ActionSpace, Episode, EpisodeState, InvalidRequest, PluginError, Tool
from sqldojo_adapters.text import (
    Message,
    fail_step,
    instructions,
    observation_text,
    opening_messages,
    read_action,
    text_fields,
)
from sqldojo_adapters.trainers.tasks import PackTasks

Completion = str | Sequence[Mapping[str, Any]]


class SingleTurnTasks(PackTasks):
    """One reply a rollout: `GRPOTrainer(train_dataset=tasks.dataset(), reward_funcs=tasks.reward)`."""

    max_steps = 1

    def reward(
        self,
        completions: Sequence[Completion],
        task_id: Sequence[str],
        seed: Sequence[int],
        log_metric: Callable[[str, float], None] | None = None,
        **_: object,
    ) -> list[float]:
        """Each completion's score, 0 if it is unreadable. The batch is graded on all workers at once."""
        rollouts = list(zip(completions, task_id, seed, strict=True))

        async def play_all() -> list[tuple[EpisodeState, bool]]:
            return await asyncio.gather(*(self._play(*rollout) for rollout in rollouts))

        played = self.dojo.call(play_all)
        if log_metric and played:
            log_metric("sqldojo/solved", fmean(state.solved for state, _ in played))
            log_metric("sqldojo/unreadable", fmean(not readable for _, readable in played))
        return [state.score for state, _ in played]

    async def prompt(self, episode: Episode) -> list[Message]:
        _, task = await super().prompt(episode)
        system = f"{instructions(self.rules, self._answers)}\n\nThis time you get one reply only."
        return [Message(role="system", content=system), task]

    @cached_property
    def _answers(self) -> ActionSpace:
        """Only the action that answers: with one reply, a hint or a look at the data is of no use."""
        actions = self.kernel.registry.action_spaces[self.rules.name]
        if not (fields := text_fields(actions)):
            return actions
        narrowed = copy.copy(self.rules)
        narrowed.actions = (actions.types[[*fields][-1]],)
        return ActionSpace(narrowed)

    async def _play(self, completion: Completion, task_id: str, seed: int) -> tuple[EpisodeState, bool]:
        """How the episode ended, and whether the reply could be read."""
        episode = await self.start(task_id, seed)
        reply = completion if isinstance(completion, str) else completion[-1].get("content") or ""
        try:
            action = read_action(reply, self._answers)
        except InvalidRequest:
            await fail_step(episode)
            return episode.state, False
        await episode.step(action)
        return episode.state, True


class ToolTasks(PackTasks):
    """Whole episodes by tool calls: pass `tasks.dataset()` and `tasks.environment_factory`."""

    async def prompt(self, episode: Episode) -> list[Message]:
        return await opening_messages(self.kernel, episode, schema_budget=self.schema_budget, tools=True)

    def environment_factory(self) -> "Environment":
        return self._environment_class(self)

    @cached_property
    def _environment_class(self) -> type["Environment"]:
        # TRL finds tools on the class, and logs the reward under the class's name.
        actions = self.kernel.registry.action_spaces[self.rules.name]
        for name in actions.types:
            if name.startswith("_") or hasattr(Environment, name):
                raise PluginError(f"TRL cannot offer the action {name!r} of {self.rules.name!r} as a tool.")
        methods = {tool.name: _tool_method(tool, actions.types[tool.name]) for tool in actions.tools}
        return type(self.rules.name, (Environment,), methods)


class Environment:
    """One rollout at a time. TRL makes a tool of each public method but these two, so it has no others."""

    def __init__(self, tasks: ToolTasks) -> None:
        self._tasks = tasks
        self.episode: Episode | None = None
        """For reward functions of your own, which get the instances as `environments`."""
        self._first_observation: object = None
        self._failure: Exception | None = None
        self._turn = asyncio.Lock()

    def reset(self, task_id: str | None = None, seed: int | None = None, **_: object) -> None:
        """Start a row's episode. It returns nothing, as the row's prompt already shows the task."""
        if task_id is None or seed is None:
            raise InvalidRequest("Each row needs `task_id` and `seed`. Pass `train_dataset=tasks.dataset()`.")
        self.episode = self._tasks.dojo.call(self._tasks.start, task_id, seed)
        self._first_observation = self.episode.observation
        self._failure = None

    def get_reward(self) -> float:
        if self._failure:
            raise self._failure
        return self._started().state.score

    async def _act(self, action: dict[str, Any]) -> str:
        # TRL gathers the async tool calls of a batch, which keeps all workers busy. One rollout's calls
        # must still be played in the order written.
        async with self._turn:
            return await asyncio.to_thread(self._step, action)

    def _step(self, action: dict[str, Any]) -> str:
        episode = self._started()
        if episode.done:
            return "The episode is over. Call no more tools."
        previous = episode.observation
        try:
            self._tasks.dojo.call(episode.step, action)
        except InvalidRequest:
            raise
        except Exception as error:
            # TRL shows a tool's exception to the model and goes on, which would pay a silent zero.
            self._failure = error
            raise
        text = observation_text(episode.observation, self._first_observation, previous)
        return f"{text}\nThe episode is over." if episode.done else text

    def _started(self) -> Episode:
        if self.episode is None:
            raise InvalidRequest("Call `reset` first.")
        return self.episode


def _tool_method(tool: Tool, action: type[Action]) -> Callable[..., Awaitable[str]]:
    """A method with the signature and Google-style docstring from which transformers makes a tool schema."""

    async def method(self: Environment, /, **arguments: Any) -> str:
        return await self._act(arguments | {"action_type": tool.name})

    fields = msgspec.structs.fields(action)
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)]
    described = ""
    for field in fields:
        name, schema = field.encode_name, tool.input_schema["properties"][field.encode_name]
        default = inspect.Parameter.empty if field.required else schema.get("default")
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=field.type)
        )
        described += f"\n    {name}: {' '.join(schema.get('description', name).split())}"
    method.__name__ = method.__qualname__ = tool.name
    method.__doc__ = f"{tool.description}\n\nArgs:{described}" if fields else tool.description
    method.__annotations__ = {field.encode_name: field.type for field in fields}
    method.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return method
