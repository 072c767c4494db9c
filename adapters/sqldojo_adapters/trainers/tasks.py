"""A pack's tasks as dataset rows, and the worker pool that trainers share."""

import asyncio
import os
from functools import cache
from hashlib import blake2b
from threading import Lock
from typing import Any

from sqldojo import SPLITS, Episode, Kernel, NotFound, Pack, ResetOptions, load_pack
from sqldojo_adapters.blocking import SyncDojo
from sqldojo_adapters.pack_lookup import is_pack_folder, open_pack
from sqldojo_adapters.text import SCHEMA_BUDGET, Message, opening_messages

Row = dict[str, Any]

_ROWS_AT_ONCE = 64
_opening = Lock()


def shared_dojo() -> SyncDojo:
    """This process's dojo. Trainers never close their environments, so it stays open until exit."""
    with _opening:
        return _dojo_of(os.getpid())


@cache
def _dojo_of(process_id: int) -> SyncDojo:
    return SyncDojo()


class PackTasks:
    """One pack under one set of rules.

    `pack` is an installed pack's name or a folder. Pass a `dojo` that has the pack to choose its workers,
    plugins or log.
    """

    max_steps: int | None = None
    """If set, it replaces the limit of the rules and the task."""

    def __init__(
        self,
        pack: str | os.PathLike[str],
        *,
        rules: str | None = None,
        schema_budget: int = SCHEMA_BUDGET,
        dojo: SyncDojo | None = None,
    ) -> None:
        self.dojo = dojo or shared_dojo()
        self.kernel = self.dojo.dojo.kernel
        self.pack: Pack
        if dojo:
            name = load_pack(pack).name if is_pack_folder(pack) else os.fspath(pack)
            self.pack = self.kernel.registry.get_pack(name)
        else:
            registry, self.pack = open_pack(pack)
            self.kernel = Kernel(registry, self.kernel.judge)
        self.rules = self.kernel.registry.get_rules(rules or self.pack.rules)
        self.schema_budget = schema_budget

    def rows(self, split: str | None = "train", *, difficulty: str | None = None, seed: int = 0) -> list[Row]:
        """`prompt`, `task_id` and `seed` for each task that suits the rules. `split=None` means all."""
        if split not in (None, *SPLITS):
            raise NotFound.among("split", str(split), SPLITS)
        infos = self.pack.index(split=split, difficulty=difficulty, requires=self.rules.requires)
        if not infos:
            playable = self.pack.index(requires=self.rules.requires)
            kinds = sorted({f"{info.split}/{info.difficulty}" for info in playable})
            raise NotFound(
                f"Pack {self.pack.name!r} has no task with split={split!r} and difficulty={difficulty!r} for "
                f"the rules {self.rules.name!r}. It has tasks in: {', '.join(kinds) or 'none'}."
            )
        return self.dojo.call(self._rows, [info.id for info in infos], seed)

    def dataset(self, split: str | None = "train", *, difficulty: str | None = None, seed: int = 0) -> Any:
        """`rows` as a `datasets.Dataset`."""
        from datasets import Dataset

        return Dataset.from_list(self.rows(split, difficulty=difficulty, seed=seed))

    async def start(self, task_id: str, seed: int) -> Episode:
        """The episode that a row stands for."""
        options = {"task_id": task_id, "seed": int(seed), "rules": self.rules.name}
        return await self.kernel.reset(ResetOptions.parse(options), max_steps=self.max_steps)

    async def prompt(self, episode: Episode) -> list[Message]:
        return await opening_messages(self.kernel, episode, schema_budget=self.schema_budget)

    async def _rows(self, task_ids: list[str], seed: int) -> list[Row]:
        rows: list[Row] = []
        for first in range(0, len(task_ids), _ROWS_AT_ONCE):
            batch = task_ids[first : first + _ROWS_AT_ONCE]
            rows += await asyncio.gather(*(self._row(task_id, seed) for task_id in batch))
        return rows

    async def _row(self, task_id: str, seed: int) -> Row:
        # From the id and not the position, so that a filter does not change a task's episode.
        own_seed = int.from_bytes(blake2b(f"{seed}/{task_id}".encode(), digest_size=4).digest()) >> 1
        prompt = await self.prompt(await self.start(task_id, own_seed))
        return {"prompt": prompt, "task_id": task_id, "seed": own_seed}
