"""`sqldojo new`."""

import re
import shlex
from pathlib import Path
from string import Template
from typing import Annotated

import typer

from sqldojo import InvalidRequest, Registry
from sqldojo_adapters.authoring.writing import pack_name_for, rules_for
from sqldojo_adapters.cli.options import PackFolders
from sqldojo_adapters.terminal import tell

_TEMPLATE = Path(__file__).parent.parent / "pack_template"


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    name: Annotated[str | None, typer.Option(help="The pack's name. Default: the folder's.")] = None,
    rules: Annotated[str | None, typer.Option(metavar="NAME", help="The pack's default rules.")] = None,
    folders: PackFolders = None,
) -> None:
    """Write a small installable pack to start from."""
    # Hidden files do not count, so that it works after `git init`.
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InvalidRequest(f"{folder} already exists and is not an empty folder. Choose another.")
    registry = Registry(packs=folders or ())
    name = pack_name_for(folder, name)
    if name in registry.packs:
        raise InvalidRequest(f"A pack named {name!r} is already installed. Choose another with --name.")
    module = _module_for(name)
    values = {
        "name": name,
        "rules": rules_for(registry, rules, tutoring=False),
        "module": module,
        "distribution": module.replace("_", "-"),
    }
    for source in _TEMPLATE.rglob("*.in"):
        target = folder / source.relative_to(_TEMPLATE).with_suffix("")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(Template(source.read_text(encoding="utf-8")).substitute(values).encode())
    tell(_next_steps(name, folder))


def _module_for(name: str) -> str:
    """Prefixed, so that a pack named `json` or `requests` displaces nothing. Distribution names are ASCII."""
    letters = name if name.isascii() else name.encode("punycode").decode()
    return "_".join(["sqldojo", "pack", *re.findall("[a-z0-9]+", letters.lower())])


def _next_steps(name: str, folder: Path) -> str:
    # pip would look a bare name up in its index.
    path = shlex.quote(str(folder) if folder.is_absolute() or not folder.parts else f"./{folder}")
    return (
        f"Wrote the pack {name!r}. Put your tasks in tasks.toml and your data in databases/, then:\n"
        f"  sqldojo check {path}\n"
        f"  sqldojo play {path}\n"
        f"  pip install {path}"
    )
