"""`sqldojo grade`."""

from typing import Annotated

import typer

from sqldojo_adapters.cli.options import PackFolders, Workers
from sqldojo_adapters.cli.running import grade


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A JSON-lines file, or - for standard input.")],
    grader: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: that of the task's pack, else `exact`.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add a counterexample to wrong answers.")
    ] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Grade on this running Ray cluster, or `auto`.")
    ] = None,
    packs: PackFolders = None,
    workers: Workers = None,
) -> None:
    """Grade a file of queries.

    Each line holds `candidate`, and either `task_id` or `reference` with `database` or `setup_sql`.
    It comes back with `correct`, `score` and `reason`, or with `error`.
    """
    grade(file, packs or (), grader, explain, workers, ray)
