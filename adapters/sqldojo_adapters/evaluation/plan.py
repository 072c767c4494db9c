"""Which episodes an evaluation plays, and the settings that a resumed one must share."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any

import apsw
import msgspec
from msgspec import Struct

from sqldojo import (
    GENERATOR_VERSION,
    SPLITS,
    Database,
    InvalidRequest,
    NotFound,
    Pack,
    Registry,
    Task,
    TaskInfo,
    __version__,
)


class Selection(Struct, frozen=True, kw_only=True):
    rules: str | None = None
    split: str | None = None
    difficulty: str | None = None
    limit: int | None = None
    samples: int = 1
    seed: int = 0


class Plan:
    """Making one reads the pack, so it may block."""

    def __init__(self, registry: Registry, pack: Pack, selection: Selection) -> None:
        self.pack = pack
        self.selection = selection
        self.rules = registry.get_rules(selection.rules or pack.rules)
        self.grader = registry.grader_for(pack, self.rules)
        self.tasks = self._choose_tasks()

    def __len__(self) -> int:
        return len(self.tasks) * self.selection.samples

    def __iter__(self) -> Iterator[tuple[TaskInfo, int]]:
        """A task's samples are neighbours, so a server can reuse the prompt."""
        return ((task, sample) for task in self.tasks for sample in range(self.selection.samples))

    def seed_for(self, task_id: str, sample: int) -> int:
        text = f"{self.selection.seed} {task_id} {sample}"
        return int.from_bytes(blake2b(text.encode(), digest_size=4).digest()) >> 1

    def settings(self, policy: Mapping[str, Any]) -> dict[str, Any]:
        """All that decides the scores, given the policy's part."""
        digest = blake2b(digest_size=8)
        for info in self.tasks:
            digest.update(_content(self.pack.task(info.id)))
        return {
            "pack": self.pack.name,
            "pack_version": self.pack.version,
            **msgspec.structs.asdict(self.selection),
            "rules": self.rules.name,
            "grader": self.grader.name,
            **policy,
            "sqldojo_version": __version__,
            "generator_version": GENERATOR_VERSION,
            "sqlite_version": apsw.sqlite_lib_version(),
            "episodes": len(self),
            "tasks_checksum": digest.hexdigest(),
        }

    def _choose_tasks(self) -> list[TaskInfo]:
        chosen = self.selection
        tasks = self.pack.index(
            split=chosen.split, difficulty=chosen.difficulty, requires=self.rules.requires
        )
        if not tasks:
            raise self._nothing_matches()
        if chosen.limit is None:
            return tasks
        # A pack's first tasks are often its easiest, or all about one database.
        drawn = set(sorted(tasks, key=lambda task: self.seed_for(task.id, -1))[: chosen.limit])
        return [task for task in tasks if task in drawn]

    def _nothing_matches(self) -> InvalidRequest:
        split, difficulty = self.selection.split, self.selection.difficulty
        difficulties = dict.fromkeys(task.difficulty for task in self.pack.index() if task.difficulty)
        if split is not None and split not in SPLITS:
            return NotFound.among("split", split, SPLITS)
        if difficulty is not None and difficulty not in difficulties:
            return NotFound.among("difficulty", difficulty, difficulties)
        if not self.pack.index(split=split, difficulty=difficulty):
            filters = [f"the split {split!r}"] * bool(split) + [f"the difficulty {difficulty!r}"] * bool(
                difficulty
            )
            return NotFound(f"No task of {self.pack.name!r} has {' and '.join(filters) or 'been made'}.")
        return NotFound(f"The rules {self.rules.name!r} need tasks with: {', '.join(self.rules.requires)}.")


def _content(task: Task) -> bytes:
    """The task without its folder, which may move between runs."""

    def unplaced(database: Database) -> Database:
        return Database(path=Path(database.path).name) if database.path else database

    hidden = tuple(map(unplaced, task.hidden_databases))
    task = msgspec.structs.replace(task, database=unplaced(task.database), hidden_databases=hidden)
    return msgspec.json.encode(task, enc_hook=lambda value: type(value).__name__, order="deterministic")


def differences(logged: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    """Each setting that differs, in words."""
    names = [name for name in {**logged, **given} if logged.get(name) != given.get(name)]
    # These two follow from the filters, and are worth naming only if nothing else explains them.
    names = [name for name in names if name not in ("episodes", "tasks_checksum")] or names

    def show(value: object) -> str:
        return "not set" if value is None else repr(value)

    return [f"{name} was {show(logged.get(name))} and is now {show(given.get(name))}" for name in names]
