"""Streams lines through many graders at once, in order and in bounded memory."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup

from sqldojo_adapters.batch.line_grader import Answer
from sqldojo_adapters.batch.lines import Line, LineSplitter

Lane = Callable[[list[Line]], Awaitable[list[Answer]]]
"""Answers a few lines, in their order."""

# How far grading may run ahead of a slow line or a slow reader: several seconds' worth of usual lines.
_WINDOW_BYTES = 24_000_000
_OVERHEAD_BYTES_A_LINE = 500
# While more answers are coming, a short wait turns thousands of writes a second into a hundred.
_LINGER_SECONDS = 0.01


class _Batch:
    __slots__ = ("answers", "lines", "size")

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self.size = sum([len(text or "") + _OVERHEAD_BYTES_A_LINE for _, text in lines])
        self.answers: list[Answer] | None = None


class _Signal:
    """An event that can be set many times."""

    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    def notify(self) -> None:
        if self._event is not None:
            self._event.set()
            self._event = None

    async def wait(self) -> None:
        self._event = self._event or anyio.Event()
        await self._event.wait()


class Pipeline:
    """A lane is a task that takes batches while there are any, so few lines cost a task of their own."""

    def __init__(self, lanes: Sequence[Lane], *, batch_lines: int = 1) -> None:
        self._lanes = lanes
        self._batch_lines = batch_lines
        self._unstarted: deque[_Batch] = deque()
        self._unwritten: deque[_Batch] = deque()
        self._held_bytes = 0
        self._input_ended = False
        self._idle_lanes = deque(lanes)
        self._may_read, self._may_write = _Signal(), _Signal()

    async def run(self, read: Callable[[], bytes], write: Callable[[list[Answer]], None]) -> None:
        """`read` gives whatever input has arrived, and nothing at its end. Both functions may block."""
        async with anyio.create_task_group() as group:
            group.start_soon(self._read, read, group)
            await self._write(write)

    async def _read(self, read: Callable[[], bytes], group: TaskGroup) -> None:
        splitter = LineSplitter()
        while not self._input_ended:
            while self._held_bytes > _WINDOW_BYTES or len(self._unstarted) > len(self._lanes):
                await self._may_read.wait()
            chunk = await to_thread.run_sync(read, abandon_on_cancel=True)
            lines = splitter.feed(chunk)
            for start in range(0, len(lines), self._batch_lines):
                batch = _Batch(lines[start : start + self._batch_lines])
                self._held_bytes += batch.size
                self._unstarted.append(batch)
                self._unwritten.append(batch)
                if self._idle_lanes:
                    group.start_soon(self._grade, self._idle_lanes.popleft())
            self._input_ended = not chunk
        self._may_write.notify()

    async def _grade(self, lane: Lane) -> None:
        while self._unstarted:
            batch = self._unstarted.popleft()
            if len(self._unstarted) == len(self._lanes):
                self._may_read.notify()
            batch.answers = await lane(batch.lines)
            batch.lines = []
            if batch is self._unwritten[0]:
                self._may_write.notify()
        self._idle_lanes.append(lane)

    async def _write(self, write: Callable[[list[Answer]], None]) -> None:
        while self._unwritten or not self._input_ended:
            answers: list[Answer] = []
            freed = 0
            while self._unwritten and (ready := self._unwritten[0].answers) is not None:
                answers += ready
                freed += self._unwritten.popleft().size
            if not answers:
                await self._may_write.wait()
                continue
            more_are_coming = bool(self._unwritten)
            await to_thread.run_sync(write, answers, abandon_on_cancel=True)
            self._held_bytes -= freed
            self._may_read.notify()
            if more_are_coming:
                await anyio.sleep(_LINGER_SECONDS)
