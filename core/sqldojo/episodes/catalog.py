"""Turns reset options into a task."""

from collections.abc import Sequence
from hashlib import blake2b

from anyio import to_thread
from msgspec.structs import replace

from sqldojo.episodes.pack import Pack, unknown_task
from sqldojo.episodes.records import ResetOptions
from sqldojo.episodes.registry import Registry
from sqldojo.episodes.task import SPLITS, Task, same_label
from sqldojo.errors import InvalidRequest, NotFound
from sqldojo.lru import LruCache


class Catalog:
    """Reads packs in a thread and remembers what it found, so that a repeated reset never leaves the loop."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._choices: LruCache[ResetOptions, list[list[str]]] = LruCache(1_000_000)
        self._tasks: LruCache[str, Task] = LruCache(10_000)

    async def choose(self, options: ResetOptions, seed: int) -> Task:
        """One of the tasks that the options allow, picked by the seed: a pack first, then a task in it."""
        filters = replace(options, seed=None, episode_id=None)
        choices = self._choices.get(filters)
        if choices is None:
            choices = await to_thread.run_sync(self._matching, filters)
            self._choices.put(filters, choices, 50 + sum(map(len, choices)))
        task_id = choices[0][0]
        if len(choices) > 1 or len(choices[0]) > 1:
            # Hashed, so that neighbouring seeds are unrelated.
            digest = blake2b(str(seed).encode(), digest_size=16).digest()
            draw, position = divmod(int.from_bytes(digest), len(choices))
            task_id = choices[position][draw % len(choices[position])]
        return self._tasks.get(task_id) or await self.task(task_id)

    async def task(self, task_id: str) -> Task:
        """The task with a full id, or with a name that only one pack has."""
        task = self._tasks.get(task_id)
        return task or self._tasks.put(task_id, await to_thread.run_sync(self._registry.get_task, task_id))

    def _matching(self, filters: ResetOptions) -> list[list[str]]:
        if filters.split not in (None, *SPLITS):
            raise NotFound.among("split", str(filters.split), SPLITS)
        name, packs = self._registry.scope(filters.task_id or "", filters.pack)
        if filters.task_id and (task := self._registry.find_task(name, packs)):
            _check_filters(task, filters)
            return [[task.id]]
        group = name if filters.task_id else None
        choices = [
            pack.index(
                difficulty=filters.difficulty,
                split=filters.split,
                group=group,
                requires=self._registry.get_rules(filters.rules or pack.rules).requires,
            )
            for pack in packs
        ]
        if not any(choices):
            raise self._nothing_matches(filters, group, packs)
        return [[info.id for info in infos] for infos in choices if infos]

    def _nothing_matches(
        self, filters: ResetOptions, group: str | None, packs: Sequence[Pack]
    ) -> InvalidRequest:
        infos = [info for pack in packs for info in pack.index()]
        if filters.task_id and all(info.group != group for info in infos):
            if filters.task_id in self._registry.packs:
                return NotFound(f"{filters.task_id!r} is a pack, not a task. Pass it as `pack`.")
            groups = {f"{info.id.partition('/')[0]}/{info.group}" for info in infos if info.group}
            return unknown_task(filters.task_id, packs, sorted(groups))
        difficulties = dict.fromkeys(info.difficulty for info in infos if info.difficulty)
        if filters.difficulty and not any(same_label(filters.difficulty, known) for known in difficulties):
            return NotFound.among("difficulty", filters.difficulty, difficulties)
        given = ", ".join(
            f"{key}={value!r}" for key in filters.__struct_fields__ if (value := getattr(filters, key))
        )
        message = f"No task matches {given}." if given else "No pack is installed."
        if filters.rules:
            required = ", ".join(self._registry.get_rules(filters.rules).requires)
            message += f" Those rules need tasks with: {required}."
        return NotFound(message)


def _check_filters(task: Task, filters: ResetOptions) -> None:
    for field in ("difficulty", "split"):
        wanted, actual = getattr(filters, field), getattr(task, field)
        if not same_label(wanted, actual):
            raise InvalidRequest(f"The task {task.id!r} has {field} {actual!r}, not {wanted!r}.")
