"""`sqldojo play`."""

from typing import Annotated

import typer

from sqldojo import Registry
from sqldojo_adapters.blocking import SyncDojo
from sqldojo_adapters.cli.options import PackFolders
from sqldojo_adapters.pack_lookup import is_pack_folder, open_pack


def command(
    task_id: Annotated[
        str | None,
        typer.Argument(metavar="[TASK_ID]", help="A task, or a group, pack or folder of them."),
    ] = None,
    rules: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the pack's own.")] = None,
    difficulty: Annotated[str | None, typer.Option(help="Pick a task of this difficulty.")] = None,
    split: Annotated[str | None, typer.Option(help="Pick a task of this split.")] = None,
    seed: Annotated[int | None, typer.Option(help="The same seed picks the same task.")] = None,
    folders: PackFolders = None,
) -> None:
    """Play one episode at the terminal."""
    from sqldojo_adapters.console.game import Game

    folder, _, name = (task_id or "").rpartition("/")
    if task_id and is_pack_folder(task_id):
        registry, opened = open_pack(task_id, folders)
        task_id = opened.name
    elif folder and is_pack_folder(folder):
        registry, opened = open_pack(folder, folders)
        task_id = f"{opened.name}/{name}"
    else:
        registry = Registry(packs=folders or ())
    pack = None
    if task_id in registry.packs:
        task_id, pack = None, task_id
    elif task_id is None and len(registry.added_packs) == 1:
        pack = registry.added_packs[0]
    with SyncDojo(registry=registry, workers=1) as dojo:
        Game(
            dojo.reset(task_id, pack=pack, rules=rules, difficulty=difficulty, split=split, seed=seed)
        ).play()
