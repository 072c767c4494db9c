"""Packs: named, versioned tasks."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from threading import Lock
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from sqldojo.episodes.task import Split, Task, TaskInfo, split_for
from sqldojo.errors import NotFound, PackError

NAME_PATTERN = r"^\w[\w.-]{0,119}\Z"
# Whether a task has these is indexed, so that reset can pick one that suits the rules.
INDEXED_FIELDS = ("question", "broken_query", "hints", "evidence", "extra")


class Entry(Struct, frozen=True, gc=False):
    """A task's line in the index: `filled` has one bit for each of `INDEXED_FIELDS`."""

    info: TaskInfo
    filled: int


class Described(Protocol):
    @property
    def reference(self) -> str: ...
    @property
    def difficulty(self) -> str | None: ...
    @property
    def group(self) -> str | None: ...
    @property
    def split(self) -> Split | None: ...


def make_entry(task_id: str, task: Described) -> Entry:
    filled = 0
    for bit, field in enumerate(INDEXED_FIELDS):
        if getattr(task, field):
            filled |= 1 << bit
    return Entry(
        TaskInfo(task_id, task.difficulty, task.split or split_for(task.reference), task.group), filled
    )


class TaskSource(Protocol):
    """Where a pack's tasks are kept."""

    def entries(self) -> list[Entry]: ...

    def task(self, position: int) -> Task: ...


class _TasksInMemory:
    def __init__(self, pack_name: str, tasks: Iterable[Task] | Callable[[], Iterable[Task]]) -> None:
        self._pack_name = pack_name
        self._given = tasks

    @cached_property
    def _tasks(self) -> list[Task]:
        tasks = self._given() if callable(self._given) else self._given
        return [replace(task, id=f"{self._pack_name}/{task.name}") for task in tasks]

    def entries(self) -> list[Entry]:
        return [make_entry(task.id, task) for task in self._tasks]

    def task(self, position: int) -> Task:
        return self._tasks[position]


class Pack:
    """Tasks with default rules. Use `load_pack` for a folder, or pass tasks or a function that makes them.

    Tasks are read on first use, so the methods may block. The kernel calls them in a thread.
    """

    def __init__(
        self,
        name: str,
        tasks: Iterable[Task] | Callable[[], Iterable[Task]] = (),
        *,
        rules: str,
        version: str = "0",
        description: str = "",
        grader: str | None = None,
        source: TaskSource | None = None,
    ) -> None:
        if not re.match(NAME_PATTERN, name):
            raise PackError(f"The pack name {name!r} must be made of letters, digits, '_', '.' and '-'.")
        self.name = name
        self.rules = rules
        self.version = version
        self.description = description
        self.grader = grader
        self._source = source or _TasksInMemory(name, tasks)
        self._entries: list[Entry] = []
        self._positions: dict[str, int] | None = None
        self._lock = Lock()

    def __repr__(self) -> str:
        return f"Pack({self.name!r})"

    def index(
        self,
        *,
        difficulty: str | None = None,
        split: str | None = None,
        group: str | None = None,
        requires: Sequence[str] = (),
    ) -> list[TaskInfo]:
        """The tasks that pass the filters and have the required fields, in the pack's order."""
        self._load()
        mask = sum(1 << bit for bit, field in enumerate(INDEXED_FIELDS) if field in requires)
        return [
            entry.info
            for entry in self._entries
            if entry.filled & mask == mask
            and difficulty in (None, entry.info.difficulty)
            and split in (None, entry.info.split)
            and group in (None, entry.info.group)
        ]

    def __contains__(self, name: str) -> bool:
        return f"{self.name}/{name}" in self._load()

    def task(self, name: str) -> Task:
        """The task with that name or full id."""
        positions = self._load()
        task_id = name if "/" in name else f"{self.name}/{name}"
        if task_id not in positions:
            raise NotFound.among("task", task_id, positions)
        position = positions[task_id]
        return replace(self._source.task(position), split=self._entries[position].info.split)

    def _load(self) -> dict[str, int]:
        with self._lock:
            if self._positions is None:
                self._entries = self._read_entries()
                positions: dict[str, int] = {}
                for position, entry in enumerate(self._entries):
                    if positions.setdefault(entry.info.id, position) != position:
                        raise PackError(f"Pack {self.name!r}: two tasks have the id {entry.info.name!r}.")
                self._positions = positions
            return self._positions

    def _read_entries(self) -> list[Entry]:
        try:
            return self._source.entries()
        except PackError:
            raise
        except (Exception, SystemExit) as error:
            raise PackError(f"Pack {self.name!r} failed to make its tasks: {error!r}") from error
