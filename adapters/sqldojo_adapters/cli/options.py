"""Options and steps that several commands share."""

from collections.abc import Awaitable, Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, TypeVar

import anyio
import typer

from sqldojo import MANIFEST_NAME, Pack, Registry, load_pack

T = TypeVar("T")

PackArgument = Annotated[str, typer.Argument(metavar="PACK", help="An installed pack's name, or a folder.")]
PackFolders = Annotated[
    list[Path] | None, typer.Option("--pack", metavar="DIR", help="Add a pack folder. Repeatable.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core, up to 8.")]
LogPath = Annotated[Path | None, typer.Option("--log", metavar="LOG", help="Record finished episodes here.")]


def open_pack(name_or_folder: str, folders: Sequence[Path] | None = None) -> tuple[Registry, Pack]:
    """The pack that a PACK argument means, and a registry that holds it."""
    path, folders = Path(name_or_folder), folders or []
    if (path / MANIFEST_NAME).is_file() or path.name != name_or_folder:
        pack = load_pack(path)
        return Registry(
            packs=[pack, *(other for other in folders if other.resolve() != path.resolve())]
        ), pack
    registry = Registry(packs=folders)
    return registry, registry.get_pack(name_or_folder)


def run(main: Callable[[], Awaitable[T]]) -> T:
    """Run a command's async body on the fastest loop at hand."""
    return anyio.run(main, backend_options={"use_uvloop": find_spec("uvloop") is not None})
