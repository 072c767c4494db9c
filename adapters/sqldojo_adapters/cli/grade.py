"""`sqldojo grade`."""

import sys
from collections import Counter
from contextlib import AbstractAsyncContextManager, redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from sqldojo import InvalidRequest
from sqldojo_adapters.batch.line_grader import Outcome, Settings
from sqldojo_adapters.batch.local import open_local
from sqldojo_adapters.batch.pipeline import Pipeline
from sqldojo_adapters.cli.options import PackFolders, Workers, run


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
    path = Path(file)
    settings = Settings(
        folder=path.absolute().parent if file != "-" and path.is_file() else Path.cwd(),
        packs=tuple(folder.absolute() for folder in packs or ()),
        grader=grader,
        explain=explain,
    )

    async def grade() -> Counter[Outcome]:
        async with _open_pipeline(settings, workers, ray) as pipeline:
            await pipeline.run(source, sink)
        return pipeline.tally

    with (
        open(sys.stdin.fileno() if file == "-" else path, "rb", buffering=0, closefd=file != "-") as source,
        open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as sink,
        redirect_stdout(sys.stderr),
    ):
        tally = run(grade)
    print(_summary(tally), file=sys.stderr)
    if tally["error"]:
        raise typer.Exit(1)


def _open_pipeline(
    settings: Settings, workers: int | None, ray_address: str | None
) -> AbstractAsyncContextManager[Pipeline]:
    if ray_address is None:
        return open_local(settings, workers)
    if find_spec("ray") is None:
        raise InvalidRequest('--ray needs Ray. In a clone of sqldojo, run: pip install ".[ray]"')
    from sqldojo_adapters.batch.ray_cluster import open_cluster

    return open_cluster(settings, workers, ray_address)


def _summary(tally: Counter[Outcome]) -> str:
    summary = f"{tally['correct']:,} correct, {tally['incorrect']:,} incorrect"
    return summary + (f", {tally['error']:,} not graded (see `error`)." if tally["error"] else ".")
