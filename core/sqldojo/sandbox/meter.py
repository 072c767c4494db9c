"""Holds a worker's queries to a budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time

import apsw

from sqldojo.sandbox import limits
from sqldojo.sandbox.failures import OverLimit, TooSlowForLane
from sqldojo.sandbox.lifeline import Alarm, Lifeline
from sqldojo.sandbox.limits import Budget, Cost

STEPS_PER_TICK = 1000


class Meter:
    """One for each process, shared by its connections, because SQLite's heap limit is process-wide."""

    def __init__(self, *, quick: bool = False, lifeline: Lifeline | None = None) -> None:
        self.quick = quick
        self.budget = limits.REFERENCE
        self.ticks = 0
        self.steps_apart = 0
        self.rows = 0
        self.result_bytes = 0
        self._lifeline = lifeline
        self._max_ticks = self.budget.steps // STEPS_PER_TICK
        self._sliced = False
        self._started = 0.0
        self._heap_before = 0

    @contextmanager
    def spending(
        self, budget: Budget, alarm: Alarm = Alarm.TRUSTED, *, whole: bool = False
    ) -> Iterator[None]:
        """Apply `budget` to the queries in the block, which must not open another such block.

        The quick lane gives only a slice of it, unless the `whole` is asked for.
        """
        self._sliced = self.quick and not whole
        self.budget = budget = limits.QUICK if self._sliced else budget
        self._allow(budget.steps)
        self.rows = self.result_bytes = 0
        self._started = process_time()
        self._heap_before = apsw.memory_used()
        apsw.memory_high_water(True)
        apsw.hard_heap_limit(self._heap_before + budget.heap_bytes)
        if self._lifeline:
            self._lifeline.set(alarm, budget.cpu_seconds)
        try:
            yield
        finally:
            if self._lifeline:
                self._lifeline.set(alarm, 0)
            apsw.hard_heap_limit(0)
            self._sliced = False
            self.budget = limits.REFERENCE
            self._allow(self.budget.steps)

    @contextmanager
    def apart(self, steps: int | None = None) -> Iterator[None]:
        """Give the block that many steps of its own, by default the whole budget's. Sets `steps_apart`."""
        outside = self.ticks, self._max_ticks
        self._allow(steps or self.budget.steps)
        try:
            yield
        finally:
            self.steps_apart = self.ticks * STEPS_PER_TICK
            self.ticks, self._max_ticks = outside

    def _allow(self, steps: int) -> None:
        self.ticks = 0
        self._max_ticks = steps // STEPS_PER_TICK

    def tick(self) -> bool:
        """SQLite's progress handler: True stops the query."""
        self.ticks += 1
        if self._sliced and process_time() - self._started > limits.QUICK_SLICE_SECONDS:
            return True
        return self.ticks > self._max_ticks

    def exceeded(self, message: str) -> BaseException:
        return TooSlowForLane() if self._sliced else OverLimit(message)

    @property
    def heap_growth(self) -> int:
        """What the open block has allocated and not yet freed."""
        return apsw.memory_used() - self._heap_before

    def cost(self) -> Cost:
        """What the open block has spent so far."""
        return Cost(
            steps=self.ticks * STEPS_PER_TICK,
            cpu_seconds=process_time() - self._started,
            heap_bytes=apsw.memory_high_water() - self._heap_before,
            rows=self.rows,
            result_bytes=self.result_bytes,
        )
