"""Grades over a Ray cluster, and carries on when nodes are lost."""

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import anyio
import ray
from ray.exceptions import RayError, RayTaskError

from sqldojo import InvalidRequest, Registry, SandboxError
from sqldojo_adapters.batch.line_grader import Answer, Settings
from sqldojo_adapters.batch.lines import Line
from sqldojo_adapters.batch.pipeline import Pipeline
from sqldojo_adapters.batch.ray_actor import GradingActor, verdict_versions

# An actor's own process feeds about this many workers before it becomes the bottleneck.
_WORKERS_AN_ACTOR = 4
_BATCH_LINES = 64
_BATCHES_AN_ACTOR = 8
_MAX_FAILED_STARTS = 3
_CONNECT_SECONDS = 15
MAX_SECONDS_WITHOUT_ACTORS = 120


class _Actor:
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.lost = anyio.Event()


class _Actors:
    """Gives batches only to actors that have started, so one that waits for a CPU holds up nothing."""

    def __init__(self, settings: Settings, count: int) -> None:
        self._settings = settings
        self._versions = verdict_versions(Registry(packs=settings.packs))
        self._count = count
        self._free: asyncio.Queue[_Actor] = asyncio.Queue()
        self._running = 0

    async def keep_one_running(self, workers: int) -> None:
        actor_class = ray.remote(GradingActor).options(num_cpus=workers, max_concurrency=_BATCHES_AN_ACTOR)
        failed_starts = 0
        while True:
            actor = _Actor(actor_class.remote())
            try:
                refusal = await actor.handle.start.remote(self._settings, workers, self._versions)
            except RayError as error:
                failed_starts += 1
                if failed_starts < _MAX_FAILED_STARTS:
                    continue
                refusal = f"Is sqldojo installed on it? {error}"
            if refusal is not None:
                raise SandboxError(f"A node of the Ray cluster cannot grade. {refusal}")
            failed_starts = 0
            for _ in range(_BATCHES_AN_ACTOR):
                self._free.put_nowait(actor)
            self._running += 1
            await actor.lost.wait()
            self._running -= 1
            print("Lost a Ray actor. Its lines go to the others.", file=sys.stderr)
            ray.kill(actor.handle)

    async def give_up_without_actors(self) -> None:
        seconds = 0
        while seconds < MAX_SECONDS_WITHOUT_ACTORS:
            await anyio.sleep(1)
            seconds = 0 if self._running else seconds + 1
        raise SandboxError(f"The Ray cluster has had no free CPUs for {seconds} s. See `ray status`.")

    async def answer(self, lines: list[Line]) -> list[Answer]:
        # Grading has no side effects, so a batch is sent again. It may meet every actor of a lost node.
        for _ in range(self._count + _MAX_FAILED_STARTS):
            while (actor := await self._free.get()).lost.is_set():
                pass
            try:
                answers: list[Answer] = await actor.handle.answer.remote(lines)
            except RayTaskError as error:
                raise SandboxError(f"Grading failed on a node of the Ray cluster: {error}") from None
            except RayError:
                actor.lost.set()
            else:
                self._free.put_nowait(actor)
                return answers
        raise SandboxError(f"Ray actors keep dying on lines {lines[0][0]} to {lines[-1][0]}.")


@asynccontextmanager
async def open_cluster(settings: Settings, workers: int | None, address: str) -> AsyncIterator[Pipeline]:
    with _connected(address):
        sizes = _actor_sizes(workers or _WORKERS_AN_ACTOR)
        actors = _Actors(settings, len(sizes))
        async with anyio.create_task_group() as group:
            group.start_soon(actors.give_up_without_actors)
            for size in sizes:
                group.start_soon(actors.keep_one_running, size)
            yield Pipeline([actors.answer] * (len(sizes) * _BATCHES_AN_ACTOR), batch_lines=_BATCH_LINES)
            group.cancel_scope.cancel()


@contextmanager
def _connected(address: str) -> Iterator[None]:
    # To Ray, these two mean "start a cluster".
    if address in ("", "local"):
        raise InvalidRequest("--ray takes a running cluster's address, or `auto`.")
    try:
        # Ray itself retries a wrong address for over ten minutes.
        if (place := urlsplit(address if "//" in address else f"//{address}")).port:
            socket.create_connection((place.hostname, place.port), _CONNECT_SECONDS).close()
        ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise InvalidRequest(f"Cannot join the Ray cluster at {address!r}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def _actor_sizes(most_workers: int) -> list[int]:
    """Workers for each actor, so that together they fill the cluster's CPUs."""
    cpus = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    sizes = [min(most_workers, count - used) for count in cpus for used in range(0, count, most_workers)]
    # Largest first, since small ones could leave no node with room for them.
    return sorted(sizes, reverse=True) or [1]
