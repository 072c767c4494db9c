"""The pool of worker processes.

Every request starts in the quick lane, where it gets a few milliseconds. One that needs more is run
again in the slow lane with its full budget, so runaway queries wait only behind one another.
"""

import os
import sys
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import partial
from weakref import WeakValueDictionary

import anyio
from msgspec import Struct

from sqldojo.errors import GradingError, SandboxError
from sqldojo.sandbox.process import MAX_FAILED_STARTS, Ending, Job, Worker
from sqldojo.sandbox.wire import frame

MAX_DEFAULT_WORKERS = 8
_EAGER_WORKERS = 2
_REMEMBERED_KEYS = 50_000

current_client: ContextVar[str] = ContextVar("current_client", default="")
"""Whose requests the running task makes. Clients take turns in the slow lane."""


class OutOfCpuTime(Exception):
    """The candidate's own CPU alarm killed the worker: the only death that is a verdict."""


class PoolStatus(Struct, frozen=True):
    """A snapshot for health checks and metrics."""

    healthy: bool
    process_ids: tuple[int, ...]
    pending: int
    requests: int
    slow_requests: int
    deaths: int


class _Lane:
    """Keeps a key on the worker that has it open, unless that one is much busier than another."""

    def __init__(self, workers: Sequence[Worker], slack: int) -> None:
        self.workers = workers
        self.closed = False
        self._slack = slack
        self._homes: OrderedDict[int, Worker] = OrderedDict()
        # Keys never answered yet. Spreading those would prepare the same task in several workers.
        self._cold: set[int] = set()

    async def run(self, request: bytes, key: int) -> Job:
        if self.closed:
            raise SandboxError("The kernel is closed.")
        job = Job(request)
        self._choose(key).submit(job)
        try:
            await job.finished.wait()
        finally:
            job.abandoned = True
        self._cold.discard(key)
        return job

    def _choose(self, key: int) -> Worker:
        home = self._homes.get(key)
        if home is not None and (key in self._cold or (home.ready and home.load <= self._slack)):
            return home
        idlest = min(
            self.workers, key=lambda worker: worker.load + (0 if worker.ready else self._slack + 0.5)
        )
        if home is not None:
            return home if home.ready and home.load <= 2 * idlest.load + self._slack else idlest
        self._homes[key] = idlest
        self._cold.add(key)
        if len(self._homes) > _REMEMBERED_KEYS:
            self._cold.discard(self._homes.popitem(last=False)[0])
        return idlest


class _Turns:
    """Keeps all but a few of one client's slow requests out of the queue that others must join."""

    def __init__(self, at_once: int) -> None:
        self.semaphore = anyio.Semaphore(at_once)


class Pool:
    def __init__(self, module: str, arguments: Sequence[str], size: int) -> None:
        # -P keeps the current folder's files from shadowing the worker's imports.
        def command(lane: str) -> list[str]:
            return [sys.executable, "-P", "-m", module, lane, str(os.getpid()), *arguments]

        quick = [Worker(command("quick"), depth=64, max_silence=60, on_death=self._died) for _ in range(size)]
        slow = [
            Worker(command("slow"), depth=1, max_silence=3600, max_idle=20, on_death=self._died)
            for _ in range(max(size, 2))
        ]
        self._quick = _Lane(quick, slack=8)
        self._slow = _Lane(slow, slack=0)
        self._turns: WeakValueDictionary[str, _Turns] = WeakValueDictionary()
        self._requests = self._slow_requests = self._deaths = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, module: str, arguments: Sequence[str], size: int | None) -> AsyncIterator["Pool"]:
        """Run `python -m module LANE PARENT_ID *arguments` in up to `size` processes for each lane."""
        pool = cls(module, arguments, size or min(_usable_cores(), MAX_DEFAULT_WORKERS))
        failure = None
        async with anyio.create_task_group() as group:
            for lane in (pool._quick, pool._slow):
                for index, worker in enumerate(lane.workers):
                    eager = lane is pool._quick and index < _EAGER_WORKERS
                    group.start_soon(partial(worker.run, eager=eager))
            try:
                yield pool
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                # Raised below, so that callers get their own exception and not a group around it.
                failure = error
            finally:
                pool._quick.closed = pool._slow.closed = True
                group.cancel_scope.cancel()
        if failure is not None:
            raise failure

    async def request(self, payload: bytes, key: int, *, slow: bool = False) -> bytes:
        """A worker's answer. Requests with one `key` share prepared state. Safe to cancel."""
        self._requests += 1
        request = frame(payload)
        job = None if slow else await self._quick.run(request, key)
        if job is None or job.ending in (Ending.TOO_SLOW, Ending.OUT_OF_CPU):
            self._slow_requests += 1
            turns = self._turns.setdefault(current_client.get(), _Turns(len(self._slow.workers)))
            async with turns.semaphore:
                job = await self._slow.run(request, key)
        if job.ending is Ending.ANSWERED:
            return job.reply
        if job.ending is Ending.FAILED:
            raise GradingError(job.reply.decode())
        if job.ending is Ending.BROKEN:
            raise SandboxError(job.reply.decode())
        if job.ending is Ending.OUT_OF_CPU:
            raise OutOfCpuTime
        raise GradingError("The reference or the database's script exceeded its limit of CPU time.")

    def status(self) -> PoolStatus:
        workers = [*self._quick.workers, *self._slow.workers]
        return PoolStatus(
            healthy=not self._quick.closed
            and all(worker.failed_starts < MAX_FAILED_STARTS for worker in workers),
            process_ids=tuple(worker.process_id for worker in workers if worker.process_id),
            pending=sum(worker.load for worker in workers)
            + sum(turns.semaphore.statistics().tasks_waiting for turns in self._turns.values()),
            requests=self._requests,
            slow_requests=self._slow_requests,
            deaths=self._deaths,
        )

    def _died(self) -> None:
        self._deaths += 1


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
