"""The pool of worker processes.

Every request starts in the quick lane, where a query gets a few milliseconds. One that needs more is run
again in the slow lane with its full budget, so runaway queries wait only behind one another.
"""

from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar

import anyio
from msgspec import Struct

from sqldojo.errors import GradingError, SandboxError
from sqldojo.sandbox.launch import command_for, default_workers
from sqldojo.sandbox.process import MAX_FAILED_STARTS, Ending, Job
from sqldojo.sandbox.query_errors import KeyFailed
from sqldojo.sandbox.quick_lane import QuickLane
from sqldojo.sandbox.slow_lane import SlowLane

current_client: ContextVar[str] = ContextVar("current_client", default="")
"""Whose requests the running task makes. Clients take turns in the slow lane."""


class OutOfCpuTime(Exception):
    """The candidate's own CPU alarm killed the worker: the only death that is a verdict."""


class PoolStatus(Struct, frozen=True):
    """A snapshot for health checks and metrics. It counts no work in the background."""

    healthy: bool
    process_ids: tuple[int, ...]
    pending: int
    requests: int
    slow_requests: int
    deaths: int


class Pool:
    def __init__(self, module: str, arguments: Sequence[str], size: int) -> None:
        self._quick = QuickLane(command_for(module, "quick", arguments), size, self._after_quick)
        self._slow = SlowLane(command_for(module, "slow", arguments), max(size, 2), self._finish)
        self._workers = self._quick.workers + self._slow.workers
        self._pending: set[Job] = set()
        self._soon: deque[Iterator[tuple[bytes, int]]] = deque()
        self._later: deque[Iterator[tuple[bytes, int]]] = deque()
        self._requests = self._slow_requests = 0
        self._closed = False
        # Finding the running backend's class takes longer than making an event of it.
        self._new_event = type(anyio.Event())

    @classmethod
    @asynccontextmanager
    async def open(cls, module: str, arguments: Sequence[str], size: int | None) -> AsyncIterator["Pool"]:
        """Run `python -m module LANE PARENT_ID *arguments`, with `size` workers at work in each lane."""
        pool = cls(module, arguments, size or default_workers())
        failure = None
        async with anyio.create_task_group() as group:
            for worker in pool._workers:
                group.start_soon(worker.run)
            try:
                yield pool
            except (Exception, KeyboardInterrupt, SystemExit) as error:
                # Raised below, so that callers get their own exception and not a group around it.
                failure = error
            finally:
                pool._close()
                group.cancel_scope.cancel()
        if failure is not None:
            raise failure

    async def request(self, payload: bytes, key: int, *, slow: bool = False) -> bytes:
        """A worker's answer. Requests with one `key` share prepared state. Safe to cancel."""
        if self._closed:
            raise SandboxError("The kernel is closed.")
        self._requests += 1
        self._slow_requests += slow
        finished = self._new_event()
        job = Job(payload, key, current_client.get(), finished)
        self._pending.add(job)
        try:
            (self._slow if slow else self._quick).submit(job)
            await finished.wait()
        finally:
            job.abandoned = True
            self._pending.discard(job)
        if job.ending is Ending.ANSWERED:
            return job.reply
        if job.ending is Ending.FAILED:
            raise GradingError(job.reply.decode())
        if job.ending is Ending.BROKEN:
            raise SandboxError(job.reply.decode())
        if job.ending is Ending.OUT_OF_CPU:
            raise OutOfCpuTime
        raise KeyFailed(job.reply.decode())

    def request_when_idle(self, requests: Iterator[tuple[bytes, int]], *, soon: bool) -> None:
        """Run payloads, with their keys, only for what they leave prepared. Those needed `soon` go first."""
        (self._soon if soon else self._later).append(requests)
        self._fill_idle_workers()

    def status(self) -> PoolStatus:
        return PoolStatus(
            healthy=not self._closed and all(one.failed_starts < MAX_FAILED_STARTS for one in self._workers),
            process_ids=tuple(worker.process_id for worker in self._workers if worker.process_id),
            pending=len(self._pending),
            requests=self._requests,
            slow_requests=self._slow_requests,
            deaths=sum(worker.deaths for worker in self._workers),
        )

    def _after_quick(self, job: Job) -> None:
        if job.ending in (Ending.TOO_SLOW, Ending.OUT_OF_CPU) and not job.abandoned:
            self._slow_requests += job.finished is not None
            self._slow.submit(job)
            self._fill_idle_workers()
        else:
            self._finish(job)

    def _finish(self, job: Job) -> None:
        if job.finished:
            job.finished.set()
        if self._soon or self._later:
            self._fill_idle_workers()

    def _fill_idle_workers(self) -> None:
        while not self._closed and self._quick.has_idle_worker():
            if not self._soon and (not self._later or self._slow.has_background_waiting()):
                return
            queue = self._soon or self._later
            if request := next(queue[0], None):
                self._quick.submit(Job(*request))
            else:
                queue.popleft()

    def _close(self) -> None:
        self._closed = True
        for job in self._pending:
            if job.finished and not job.finished.is_set():
                job.ending, job.reply = Ending.BROKEN, b"The kernel was closed."
                job.finished.set()
