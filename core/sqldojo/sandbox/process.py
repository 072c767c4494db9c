"""The parent's side of one worker process."""

import math
from collections import deque
from enum import Enum, auto
from typing import Protocol

import anyio

from sqldojo.sandbox import launch
from sqldojo.sandbox.pipes import Pipes
from sqldojo.sandbox.watchdog import Alarm
from sqldojo.sandbox.wire import BEAT_SECONDS, HEADER, Order, Status, frame

MAX_DEATHS_PER_JOB = 4
MAX_FAILED_STARTS = 4
MAX_SILENT_SECONDS = 60
_MAX_BUSY_SECONDS = 3600
_CHECK_SECONDS = 1.0
_MAX_SENT = 128
# A worker that has this many requests will not run out before its next reply, which sends it the rest.
_ENOUGH_SENT = 4
# With this many, letting replies gather for a moment spares both processes a switch for each.
_PLENTY_SENT = 16
# About a fifth of what the requests take.
_GATHER_SECONDS_A_REQUEST = 0.00006


class Ending(Enum):
    ANSWERED = auto()
    FAILED = auto()
    KEY_FAILED = auto()
    TOO_SLOW = auto()
    OUT_OF_CPU = auto()
    BROKEN = auto()


_ENDINGS: dict[int, Ending] = {
    Status.ANSWER: Ending.ANSWERED,
    Status.ERROR: Ending.FAILED,
    Status.KEY_FAILED: Ending.KEY_FAILED,
    Status.TOO_SLOW: Ending.TOO_SLOW,
}


class Job:
    """One request and, once `finished` is set, how it ended. Nobody waits for one in the background."""

    __slots__ = ("abandoned", "client", "deaths", "ending", "finished", "key", "order", "payload", "reply")

    def __init__(
        self, payload: bytes, key: int, client: str = "", finished: anyio.Event | None = None
    ) -> None:
        self.payload = payload
        self.key = key
        self.client = client
        self.finished = finished
        self.order = Order.RUN
        self.ending = Ending.BROKEN
        self.reply = b""
        self.deaths = 0
        self.abandoned = False


class Lane(Protocol):
    """What a worker tells the lane that it belongs to."""

    def on_end(self, worker: "Worker", job: Job) -> None: ...

    def on_busy(self, worker: "Worker") -> None: ...


class Worker:
    """Feeds jobs to a process that is started when needed, and started again whenever it dies."""

    def __init__(
        self, command: list[str], lane: Lane, *, eager: bool = False, max_idle: float = math.inf
    ) -> None:
        """An `eager` worker keeps a process ready even with nothing to do."""
        self.process_id: int | None = None
        self.ready = False
        self.failed_starts = self.deaths = 0
        self.busy_seconds = 0.0
        """How long the present job has run, once that is long. Till it ends, no other is sent."""
        self.waiting: deque[Job] = deque()
        self.sent: deque[Job] = deque()
        self._command = command
        self._lane = lane
        self._eager = eager
        self._max_idle = max_idle
        self._pipes: Pipes | None = None
        self._needed = anyio.Event()
        self._frames = 0
        self._retiring = False

    @property
    def load(self) -> int:
        return len(self.waiting) + len(self.sent)

    def submit(self, job: Job) -> None:
        self.waiting.append(job)
        if self._pipes is None:
            self._needed.set()
        elif len(self.sent) < _ENOUGH_SENT:
            self._send()

    async def run(self) -> None:
        """Serve until cancelled."""
        while True:
            while not self.waiting and not (self._eager and self.failed_starts < MAX_FAILED_STARTS):
                self._needed = anyio.Event()
                await self._needed.wait()
            try:
                process = launch.start(self._command)
            except OSError as error:
                self._count_failed_start(str(error))
                await anyio.lowlevel.checkpoint()
            else:
                await self._serve(process)
                self._account_for_death(process.returncode)

    async def _serve(self, process: launch.Process) -> None:
        self._retiring, self.process_id = False, process.pid
        self._pipes = pipes = Pipes(process)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(pipes.drain)
                group.start_soon(self._watch, group.cancel_scope)
                self._send()
                await self._read(pipes)
                # Its own exit status says whether a CPU alarm ended it.
                await _exit_of(process)
                group.cancel_scope.cancel()
        finally:
            self._pipes = self.process_id = None
            process.kill()
            with process, anyio.CancelScope(shield=True):
                await _exit_of(process)

    def _send(self) -> None:
        frames = []
        while self.waiting and len(self.sent) < _MAX_SENT and not self.busy_seconds:
            job = self.waiting.popleft()
            self.sent.append(job)
            frames.append(frame(Order.SKIP) if job.abandoned else frame(job.order, job.payload))
        if frames and self._pipes:
            self._pipes.write(b"".join(frames))

    async def _read(self, pipes: Pipes) -> None:
        buffer = bytearray()
        while chunk := await pipes.read():
            buffer += chunk
            start = 0
            while len(buffer) - start >= HEADER.size:
                size, status = HEADER.unpack_from(buffer, start)
                end = start + HEADER.size + size
                if end > len(buffer):
                    break
                if status in _ENDINGS:
                    self.busy_seconds = 0
                    self._end(self.sent.popleft(), _ENDINGS[status], bytes(buffer[end - size : end]))
                elif status == Status.BUSY:
                    self._note_busy(pipes)
                elif status == Status.RETIRING:
                    self._retiring = True
                else:
                    self.ready, self.failed_starts = True, 0
                self._frames += 1
                start = end
            del buffer[:start]
            self._send()
            if len(self.sent) >= _PLENTY_SENT and not buffer:
                await anyio.sleep(_GATHER_SECONDS_A_REQUEST * len(self.sent))

    def _note_busy(self, pipes: Pipes) -> None:
        if not self.busy_seconds:
            while len(self.sent) > 1:
                self.waiting.appendleft(self.sent.pop())
            pipes.write(frame(Order.RESUME))
        self.busy_seconds += BEAT_SECONDS
        self._lane.on_busy(self)

    async def _watch(self, scope: anyio.CancelScope) -> None:
        """End a process that is long idle, stopped or stuck. One that gets little CPU still says `BUSY`."""
        state, seconds = None, 0.0
        while True:
            await anyio.sleep(_CHECK_SECONDS)
            previous, state = state, (self._frames, bool(self.sent))
            seconds = seconds + _CHECK_SECONDS if state == previous else 0.0
            limit = MAX_SILENT_SECONDS if self.sent else self._max_idle
            if seconds >= limit or self.busy_seconds > _MAX_BUSY_SECONDS:
                self._retiring = not self.sent
                scope.cancel()

    def _account_for_death(self, status: int) -> None:
        was_ready, self.ready, self.busy_seconds = self.ready, False, 0
        was_working = bool(self.sent)
        self.waiting.extendleft(reversed(self.sent))
        self.sent.clear()
        if not was_ready:
            self._count_failed_start(f"it exited with status {status}")
        elif not self._retiring:
            self.deaths += 1
            if was_working:
                self._blame(self.waiting.popleft(), status)

    def _blame(self, job: Job, status: int) -> None:
        job.deaths += 1
        if status == Alarm.CANDIDATE.exit_status:
            self._end(job, Ending.OUT_OF_CPU)
        elif status == Alarm.TRUSTED.exit_status:
            self._end(job, Ending.TOO_SLOW)
        elif job.deaths >= MAX_DEATHS_PER_JOB:
            message = f"A worker died {job.deaths} times on this request, last with status {status}."
            self._end(job, Ending.BROKEN, message.encode())
        else:
            self.waiting.appendleft(job)

    def _count_failed_start(self, cause: str) -> None:
        self.failed_starts += 1
        while self.failed_starts >= MAX_FAILED_STARTS and self.waiting:
            self._end(
                self.waiting.popleft(), Ending.BROKEN, f"Cannot start a worker process: {cause}.".encode()
            )

    def _end(self, job: Job, ending: Ending, reply: bytes = b"") -> None:
        job.ending, job.reply = ending, reply
        self._lane.on_end(self, job)


async def _exit_of(process: launch.Process) -> None:
    while process.poll() is None:
        await anyio.sleep(0.001)
