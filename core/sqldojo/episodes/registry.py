"""Finds packs, rules and graders. A broken plugin disables only what depends on it."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import entry_points
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pluggy
from msgspec import Struct

from sqldojo.episodes import hooks
from sqldojo.episodes.action_space import ActionSpace
from sqldojo.episodes.grading import Grader
from sqldojo.episodes.pack import Pack
from sqldojo.episodes.pack_folder import load_pack
from sqldojo.episodes.pack_format import MANIFEST_NAME
from sqldojo.episodes.rules import Action, Rules
from sqldojo.errors import NotFound, PackError, SqldojoError

T = TypeVar("T")
PackLike = Pack | str | PathLike[str]


class PluginProblem(Struct, frozen=True):
    plugin: str
    cause: str


class Registry:
    """Everything that one kernel can play. Building it imports plugins, so it may block."""

    def __init__(
        self, *, packs: Iterable[PackLike] = (), plugins: Iterable[object] = (), installed: bool = True
    ):
        """`packs` (folders or objects) replace installed ones of the same name. `plugins` are hook holders."""
        self.packs: dict[str, Pack] = {}
        self.rules: dict[str, Rules] = {}
        self.graders: dict[str, Grader] = {}
        self.action_spaces: dict[str, ActionSpace] = {}
        self.problems: list[PluginProblem] = []
        self._owners: dict[tuple[type, str], str] = {}
        if installed:
            self._load_entry_points()
        for plugin in plugins:
            name = getattr(plugin, "__name__", type(plugin).__name__)
            with self._guard(name):
                self._add_plugin(name, plugin)
        self._drop_unplayable()
        self.added_packs: list[str] = []
        """The names of the packs that were passed in."""
        for given in packs:
            self._add_given(given if isinstance(given, Pack) else load_pack(given))

    def get_pack(self, name: str) -> Pack:
        return self._get("pack", name, self.packs)

    def get_rules(self, name: str) -> Rules:
        return self._get("rules", name, self.rules)

    def get_grader(self, name: str) -> Grader:
        return self._get("grader", name, self.graders)

    def grader_for(self, pack: Pack, rules: Rules | None = None) -> Grader:
        return self.get_grader(pack.grader or (rules or self.get_rules(pack.rules)).grader)

    def _get(self, noun: str, name: str, known: Mapping[str, T]) -> T:
        if name in known:
            return known[name]
        error = NotFound.among(noun, name, known)
        if self.problems:
            broken = ", ".join(dict.fromkeys(problem.plugin for problem in self.problems))
            raise NotFound(f"{error} These plugins are broken (see `sqldojo list`): {broken}.")
        raise error

    def _load_entry_points(self) -> None:
        # sqldojo's own come first, so that a stranger's duplicate name cannot displace one of them.
        found = sorted(
            entry_points(group=hooks.PROJECT),
            key=lambda point: (getattr(point.dist, "name", "") != hooks.PROJECT, point.name),
        )
        for point in found:
            with self._guard(point.name):
                self._add_plugin(point.name, point.load())

    @contextmanager
    def _guard(self, plugin: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, SqldojoError) else f"{type(error).__name__}: {error}"
            self.problems.append(PluginProblem(plugin, cause))

    def _add_plugin(self, name: str, plugin: object) -> None:
        manager = pluggy.PluginManager(hooks.PROJECT)
        manager.add_hookspecs(hooks)
        manager.register(plugin, name)
        with self._guard(name):
            manager.check_pending()
        folders = [
            Path(path) for path in getattr(plugin, "__path__", ()) if Path(path, MANIFEST_NAME).is_file()
        ]
        if not folders and not manager.get_hookcallers(plugin):
            raise TypeError(f"it has neither a function marked @hookimpl nor a {MANIFEST_NAME}")
        for hook, kind, known in (
            (manager.hook.sqldojo_graders, Grader, self.graders),
            (manager.hook.sqldojo_rules, Rules, self.rules),
            (manager.hook.sqldojo_packs, Pack, self.packs),
        ):
            with self._guard(name):
                for item in (item for items in hook() for item in items):
                    with self._guard(name):
                        self._add(name, item, kind, known)
        if folders and not manager.hook.sqldojo_packs.get_hookimpls():
            self._add(name, load_pack(folders[0]), Pack, self.packs)

    def _add(self, plugin: str, item: Any, kind: type, known: dict[str, Any]) -> None:
        if not isinstance(item, kind):
            raise TypeError(f"expected a {kind.__name__} instance, got {item!r}")
        name = item.name  # type: ignore[attr-defined]
        if not isinstance(name, str):
            raise TypeError(f"the name of a {kind.__name__} must be text, not {name!r}")
        if name in known:
            raise ValueError(
                f"duplicate {kind.__name__} name {name!r}, taken by plugin {self._owners[kind, name]!r}"
            )
        if isinstance(item, Rules):
            if not item.actions or not all(issubclass(action, Action) for action in item.actions):
                raise TypeError(f"the actions of {name!r} must be subclasses of Action")
            if not issubclass(item.observation, Struct) or not isinstance(item.grader, str):
                raise TypeError(f"{name!r} needs a msgspec Struct as `observation` and a name as `grader`")
            self.action_spaces[name] = ActionSpace(item)
        known[name] = item
        self._owners[kind, name] = plugin

    def _drop_unplayable(self) -> None:
        for name, pack in list(self.packs.items()):
            if missing := self._missing_for(pack):
                self.problems.append(PluginProblem(self._owners[Pack, name], missing))
                del self.packs[name]

    def _add_given(self, pack: Pack) -> None:
        if pack.name in self.added_packs:
            raise PackError(
                f"Two of the given packs are named {pack.name!r}. Rename one in its {MANIFEST_NAME}."
            )
        if missing := self._missing_for(pack):
            raise PackError(missing)
        self.packs[pack.name] = pack
        self.added_packs.append(pack.name)

    def _missing_for(self, pack: Pack) -> str | None:
        try:
            self.get_rules(pack.rules)
            self.grader_for(pack)
        except NotFound as error:
            return f"Pack {pack.name!r} cannot be played. {error}"
        return None
