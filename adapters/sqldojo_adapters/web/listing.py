"""Searches a pack's tasks, a page at a time."""

from threading import Lock
from typing import Annotated

from msgspec import Meta, Struct

from sqldojo import Pack, Registry

PAGE_SIZE = 50
_QUESTION_CHARACTERS = 200

Search = Annotated[str, Meta(max_length=200)]


class TaskQuery(Struct, frozen=True):
    pack: str
    rules: str | None = None
    search: Search = ""
    difficulty: str | None = None
    split: str | None = None
    page: int = 0
    showing: str | None = None
    """A task's id. If it is among the matches, its page is given in place of `page`."""


class ListedTask(Struct, frozen=True):
    id: str
    difficulty: str | None
    question: str


class TaskPage(Struct, frozen=True):
    tasks: list[ListedTask]
    total: int
    page: int
    page_size: int
    difficulties: list[str]
    splits: list[str]
    rules: list[str]
    """Those that can play at least one of the pack's tasks."""


class Listing:
    """Its methods read packs, so they block."""

    def __init__(self) -> None:
        self._texts: dict[Pack, dict[str, str]] = {}
        self._lock = Lock()

    def page(self, registry: Registry, query: TaskQuery) -> TaskPage:
        pack = registry.get_pack(query.pack)
        requires = registry.get_rules(query.rules or pack.rules).requires
        playable = pack.index(requires=requires)
        matches = pack.index(difficulty=query.difficulty, split=query.split, requires=requires)
        for word in set(query.search.casefold().split()):
            texts = self._searchable(pack)
            matches = [info for info in matches if word in texts[info.id]]
        wanted = next((at // PAGE_SIZE for at, info in enumerate(matches) if info.id == query.showing), None)
        page = max(0, min(query.page if wanted is None else wanted, (len(matches) - 1) // PAGE_SIZE))
        return TaskPage(
            tasks=[
                ListedTask(info.id, info.difficulty, pack.task(info.id).question[:_QUESTION_CHARACTERS])
                for info in matches[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
            ],
            total=len(matches),
            page=page,
            page_size=PAGE_SIZE,
            difficulties=list(dict.fromkeys(info.difficulty for info in playable if info.difficulty)),
            splits=sorted({info.split for info in playable}),
            rules=[name for name, rules in registry.rules.items() if pack.index(requires=rules.requires)],
        )

    def _searchable(self, pack: Pack) -> dict[str, str]:
        """Made at the first search, since it reads every task. Matching on more would leak answers."""
        with self._lock:
            if pack not in self._texts:
                self._texts[pack] = {
                    info.id: f"{info.name} {pack.task(info.id).question}".casefold() for info in pack.index()
                }
            return self._texts[pack]
