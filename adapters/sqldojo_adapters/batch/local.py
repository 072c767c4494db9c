"""Grades with this machine's worker pool."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqldojo import Kernel
from sqldojo_adapters.batch.line_grader import Answer, LineGrader, Settings
from sqldojo_adapters.batch.lines import Line
from sqldojo_adapters.batch.pipeline import Pipeline

# Enough to keep each worker's pipe full while some lines wait in the slow lane.
_LINES_IN_FLIGHT_A_WORKER = 64
_LEAST_LINES_IN_FLIGHT = 512


@asynccontextmanager
async def open_local(settings: Settings, workers: int | None) -> AsyncIterator[Pipeline]:
    async with Kernel.open(packs=settings.packs, workers=workers) as kernel:
        grader = LineGrader(kernel, settings)

        async def lane(lines: list[Line]) -> list[Answer]:
            return [await grader.answer(lines[0])]

        yield Pipeline([lane] * max(_LEAST_LINES_IN_FLIGHT, _LINES_IN_FLIGHT_A_WORKER * (workers or 0)))
