"""Finds the pack that a name or a folder means, for commands, trainers and `check_pack`."""

from collections.abc import Iterable
from os import PathLike, fspath
from os.path import exists, isfile
from pathlib import Path

from sqldojo import MANIFEST_NAME, Pack, Registry, load_pack


def is_pack_folder(path: str | PathLike[str]) -> bool:
    # Not Path.is_file, which raises for a name that is too long.
    return isfile(Path(path, MANIFEST_NAME))


def open_pack(
    wanted: Pack | str | PathLike[str], folders: Iterable[Path] | None = None, plugins: Iterable[object] = ()
) -> tuple[Registry, Pack]:
    """The pack, and a registry that holds it. A folder with a manifest comes before a pack of its name."""
    others = list(folders or ())
    if not isinstance(wanted, Pack):
        name, path = fspath(wanted), Path(wanted)
        if path.name == name and not is_pack_folder(path):
            registry = Registry(packs=others, plugins=plugins)
            # For any other folder or file, `load_pack` says what is amiss.
            if name in registry.packs or not exists(path):
                return registry, registry.get_pack(name)
        wanted = load_pack(name)
        others = [other for other in others if other.resolve() != path.resolve()]
    return Registry(packs=[wanted, *others], plugins=plugins), wanted
