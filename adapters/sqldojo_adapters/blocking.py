"""The blocking twin of the in-process API."""

import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, ParamSpec, Self, TypeVar, Unpack

from anyio.from_thread import start_blocking_portal

from sqldojo import (
    Action,
    Counterexample,
    Episode,
    EpisodeState,
    Grade,
    InvalidRequest,
    QueryResult,
    Schema,
    StepResult,
    Task,
    TaskInfo,
)
from sqldojo_adapters.dojo import Dojo, DojoOptions, Reset, Target

P = ParamSpec("P")
T = TypeVar("T")


class SyncDojo:
    """`Dojo` on a loop in its own thread, so it works where another loop is running, and from any thread.

    It is open from the start. Use `with` or `close()`; one left open is closed at exit.
    """

    def __init__(self, **options: Unpack[DojoOptions]) -> None:
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            self.dojo = stack.enter_context(self._portal.wrap_async_context_manager(Dojo(**options)))
            """The async API underneath, for use through `call`."""
            self._process_id = os.getpid()
            loop_thread = self._portal.call(threading.current_thread)
            self._close = weakref.finalize(self, _close, stack.pop_all(), self._process_id, loop_thread)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._close()

    def call(self, function: Callable[P, Awaitable[T]], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run an async function on the dojo's loop, and wait for it."""
        if not self._close.alive:
            raise InvalidRequest("The dojo is closed.")
        if os.getpid() != self._process_id:
            raise InvalidRequest("A SyncDojo does not survive a fork. Make one in each process.")
        future = self._portal.start_task_soon(partial(function, *arguments, **keywords))
        try:
            return future.result()
        finally:
            # After Ctrl-C, the work must not go on unseen.
            future.cancel()

    def reset(self, task_id: str | None = None, **options: Unpack[Reset]) -> "SyncEpisode":
        return SyncEpisode(self, self.call(self.dojo.reset, task_id, **options))

    def tasks(self, pack: str, *, split: str | None = None, difficulty: str | None = None) -> list[TaskInfo]:
        return self.call(self.dojo.tasks, pack, split=split, difficulty=difficulty)

    def task(self, task_id: str) -> Task:
        return self.call(self.dojo.task, task_id)

    def schema(self, task_id: str) -> Schema:
        return self.call(self.dojo.schema, task_id)

    def query(self, task_id: str, sql: str) -> QueryResult:
        return self.call(self.dojo.query, task_id, sql)

    def grade(self, candidate: str, *, grader: str | None = None, **target: Unpack[Target]) -> Grade:
        return self.call(self.dojo.grade, candidate, grader=grader, **target)

    def explain(self, candidate: str, **target: Unpack[Target]) -> Counterexample | None:
        return self.call(self.dojo.explain, candidate, **target)


def _close(stack: ExitStack, process_id: int, loop_thread: threading.Thread) -> None:
    # A forked child has no loop thread, and would wait for it forever.
    if os.getpid() != process_id:
        return
    # The garbage collector can run on the loop's thread, which cannot wait for itself.
    if threading.current_thread() is loop_thread:
        threading.Thread(target=stack.close).start()
    else:
        stack.close()


class SyncEpisode:
    def __init__(self, dojo: SyncDojo, episode: Episode) -> None:
        self._dojo = dojo
        self.episode = episode
        """The async episode underneath."""

    @property
    def id(self) -> str:
        return self.episode.id

    @property
    def observation(self) -> Any:
        return self.episode.observation

    @property
    def done(self) -> bool:
        return self.episode.done

    @property
    def state(self) -> EpisodeState:
        return self.episode.state

    def step(self, action: Action | Mapping[str, Any]) -> StepResult:
        return self._dojo.call(self.episode.step, action)

    def give_up(self) -> None:
        self._dojo.call(self.episode.give_up)

    def explain(self, sql: str | None = None) -> Counterexample | None:
        return self._dojo.call(self.episode.explain, sql)
