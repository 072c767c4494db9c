"""Spreads requests over the workers that answer at once.

A key stays with the worker that has it prepared. A new key may be costly, so a worker is given only a few
at a time and the rest wait here. When one request keeps a worker busy, those behind it move to another,
and so nothing is interrupted or done twice.
"""

from collections import OrderedDict
from collections.abc import Callable

from sqldojo.sandbox.launch import EAGER_WORKERS
from sqldojo.sandbox.process import Job, Worker

MAX_IDLE_SECONDS = 20
REMEMBERED_KEYS = 50_000
_NEW_KEYS_A_WORKER = 4
# How much more load a key's own worker may have than another.
_SLACK = 8
# About what it costs to start a worker.
_SECONDS_BEFORE_SPARE = 0.3


class QuickLane:
    def __init__(self, command: list[str], size: int, on_end: Callable[[Job], None]) -> None:
        self._regular = [Worker(command, self, eager=index < EAGER_WORKERS) for index in range(size)]
        # For when all others are busy. The last takes no new keys, so that it stays free for the known ones.
        self._spares = [Worker(command, self, max_idle=MAX_IDLE_SECONDS) for _ in range(2)]
        self.workers = self._regular + self._spares
        self._on_end = on_end
        self._homes: OrderedDict[int, Worker] = OrderedDict()
        self._unplaced: OrderedDict[int, list[Job]] = OrderedDict()
        # Each worker's new keys. One is new until the last job that came with it has ended.
        self._new: dict[Worker, dict[int, Job]] = {worker: {} for worker in self.workers}

    def has_idle_worker(self) -> bool:
        return not self._unplaced and any(not worker.load for worker in self._regular)

    def submit(self, job: Job) -> None:
        home = self._homes.get(job.key)
        if home is None:
            self._unplaced.setdefault(job.key, []).append(job)
            if len(self._unplaced) == 1:
                self._place()
        else:
            self._choose(job.key, home).submit(job)

    def on_end(self, worker: Worker, job: Job) -> None:
        if self._new[worker].get(job.key) is job:
            del self._new[worker][job.key]
        if self._unplaced and len(self._new[worker]) < _NEW_KEYS_A_WORKER:
            self._place()
        self._on_end(job)

    def on_busy(self, worker: Worker) -> None:
        jobs, running, new = list(worker.waiting), worker.sent[0].key, self._new[worker]
        worker.waiting.clear()
        for key in [key for key in reversed(new) if key != running]:
            del new[key]
            self._homes.pop(key, None)
            self._unplaced.setdefault(key, [])
            self._unplaced.move_to_end(key, last=False)
        for job in jobs:
            if job.key == running:
                worker.waiting.append(job)
            elif job.key in self._unplaced:
                self._unplaced[job.key].append(job)
            else:
                self._choose(job.key, worker).submit(job)
        self._place()

    def _choose(self, key: int, home: Worker) -> Worker:
        if home.busy_seconds:
            if home.sent[0].key == key:
                return home
            return min(self._free(self._spares), key=_burden, default=home)
        load = home.load
        if key in self._new[home] or (home.ready and load <= _SLACK):
            return home
        idlest = min(self._free(self._spares), key=_burden, default=home)
        return home if home.ready and load <= 2 * idlest.load + _SLACK else idlest

    def _place(self) -> None:
        while self._unplaced:
            free = [one for one in self._free(self._spares[:-1]) if len(self._new[one]) < _NEW_KEYS_A_WORKER]
            if not free:
                return
            worker = min(free, key=_burden)
            key, jobs = self._unplaced.popitem(last=False)
            self._homes[key], self._new[worker][key] = worker, jobs[-1]
            if len(self._homes) > REMEMBERED_KEYS:
                self._homes.popitem(last=False)
            for job in jobs:
                worker.submit(job)

    def _free(self, spares: list[Worker]) -> list[Worker]:
        if free := [worker for worker in self._regular if not worker.busy_seconds]:
            return free
        waited = min(worker.busy_seconds for worker in self._regular)
        for spare in spares:
            if not spare.busy_seconds:
                return [spare] if spare.process_id or waited >= _SECONDS_BEFORE_SPARE else []
            waited = min(waited, spare.busy_seconds)
        return []


def _burden(worker: Worker) -> float:
    return worker.load + (0 if worker.ready else _SLACK + 0.5)
