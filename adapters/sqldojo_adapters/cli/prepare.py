"""`sqldojo prepare`."""

from typing import Annotated

import typer

from sqldojo import GradingError, Kernel, SandboxError, Split, Task
from sqldojo.authoring.batches import group_by_problem, map_in_order
from sqldojo_adapters.cli.options import PackArgument, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.pack_lookup import open_pack
from sqldojo_adapters.terminal import printable, progress_on_stderr, tell


def command(
    name_or_folder: PackArgument,
    split: Annotated[Split | None, typer.Option(help="Only this split.")] = None,
    workers: Workers = None,
    pack: PackFolders = None,
) -> None:
    """Make and cache a pack's hidden databases ahead of use.

    Lists the tasks that have no verdict to give, and exits with 1 if there are any.
    """
    registry, opened = open_pack(name_or_folder, pack)
    tasks = [opened.task(info.id) for info in opened.index(split=split)]

    async def main() -> list[list[str]]:
        async def faults_of(siblings: list[Task]) -> list[str]:
            try:
                await kernel.judge.prepare(siblings[0].problem)
            except SandboxError:
                raise
            except GradingError as error:
                return [f"{task.id}: {' '.join(str(error).split())}" for task in siblings]
            return []

        with progress_on_stderr("Preparing references") as on_progress:
            async with Kernel.open(registry=registry, workers=workers) as kernel:
                return await map_in_order(faults_of, group_by_problem(tasks), on_progress)

    faults = [fault for found in run(main) for fault in found]
    for fault in faults:
        print(printable(fault))
    tell(f"Ready: {len(tasks) - len(faults):,} of {len(tasks):,} tasks.")
    if faults:
        raise typer.Exit(1)
