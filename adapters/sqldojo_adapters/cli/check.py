"""`sqldojo check`."""

from typing import Annotated

import msgspec
import typer

from sqldojo import Kernel, PackError
from sqldojo_adapters.authoring.checks import MIN_STRENGTH, malformed, run_checks
from sqldojo_adapters.authoring.findings import CheckReport
from sqldojo_adapters.cli.options import PackArgument, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.pack_lookup import open_pack
from sqldojo_adapters.terminal import printable, progress_on_stderr


def command(
    name_or_folder: PackArgument,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on warnings too.")] = False,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Leave out a kind of warning. Repeatable.")
    ] = None,
    min_strength: Annotated[
        float, typer.Option(min=0, max=1, help="Warn of tasks that catch a smaller share of wrong variants.")
    ] = MIN_STRENGTH,
    rules: Annotated[
        bool, typer.Option("--rules", help="Also list the habits mined from single columns.")
    ] = False,
    workers: Workers = None,
    pack: PackFolders = None,
) -> None:
    """Find faulty and doubtful tasks in a pack. Exits with 1 if there are errors."""

    async def main() -> CheckReport:
        try:
            registry, opened = open_pack(name_or_folder, pack)
        except PackError as error:
            return malformed(name_or_folder, error)
        with progress_on_stderr("Checking references") as on_progress:
            async with Kernel.open(registry=registry, workers=workers) as kernel:
                return await run_checks(
                    kernel, opened, ignore=ignore or (), min_strength=min_strength, on_progress=on_progress
                )

    report = run(main)
    lines = [line for database in report.databases for line in database.listing(with_habits=rules)]
    print(msgspec.json.encode(report).decode() if as_json else printable("\n".join([*lines, str(report)])))
    if report.errors or (strict and report.warnings):
        raise typer.Exit(1)
