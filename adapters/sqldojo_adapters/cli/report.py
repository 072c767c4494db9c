"""`sqldojo report`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Annotated, Literal

import msgspec
import typer

from sqldojo import InvalidRequest, Kernel, Registry
from sqldojo_adapters.cli.options import PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.evaluation.by_task import TaskTotals, compare_logs, task_totals
from sqldojo_adapters.evaluation.export import export_chats
from sqldojo_adapters.evaluation.rendering import print_comparison, print_report, print_tasks
from sqldojo_adapters.evaluation.replay import Replay, Verdict, replay_log
from sqldojo_adapters.evaluation.report import make_report
from sqldojo_adapters.log import LogReader, read_log
from sqldojo_adapters.terminal import printable, progress_on_stderr, tell


def command(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="An episode log.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="[OTHER_LOG]", help="A second log, to compare with the first.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    tasks: Annotated[bool, typer.Option("--tasks", help="List each task's rates and tokens.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="List the tasks as CSV.")] = False,
    cut: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a pack of the tasks that were solved sometimes, not always."),
    ] = None,
    first_try: Annotated[
        bool, typer.Option("--first-try", help="Cut by the first attempt, for single-turn training.")
    ] = False,
    export: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the solved episodes as chat JSON lines. - is stdout."),
    ] = None,
    unsolved: Annotated[
        bool, typer.Option("--unsolved", help="Export unsolved episodes too, and each one's score.")
    ] = False,
    split: Annotated[
        Literal["train", "validation", "test", "all"] | None,
        typer.Option(help="Export only this split. Default: all but test."),
    ] = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Grade again, and list the verdicts that change.")
    ] = False,
    packs: PackFolders = None,
    workers: Workers = None,
) -> None:
    """Sum up an episode log, compare two, cut a pack by one, export it, or grade it again."""
    jobs = {
        "OTHER_LOG": other,
        "--tasks": (tasks or as_csv) and not cut,
        "--cut": cut,
        "--export": export is not None,
        "--replay": replay,
    }
    if len(asked := [name for name, given in jobs.items() if given]) > 1:
        raise InvalidRequest(f"Give only one of {' and '.join(asked)}.")
    if export is None and (unsolved or split):
        raise InvalidRequest("--unsolved and --split go with --export.")
    if first_try and not cut:
        raise InvalidRequest("--first-try goes with --cut.")
    if as_json + as_csv + (export is not None or cut is not None) > 1:
        raise InvalidRequest("Give only one of --json, --csv, --export and --cut.")

    async def main() -> bool:
        async with read_log(log) as reader:
            if other:
                async with read_log(other) as second:
                    print_comparison(await compare_logs(reader, second), log, other, as_json=as_json)
            elif cut:
                _cut(await task_totals(reader), packs, cut, first_try)
            elif tasks or as_csv:
                print_tasks(await task_totals(reader), as_json=as_json, as_csv=as_csv)
            elif export is None and not replay:
                print_report(await make_report(reader), as_json=as_json)
            else:
                async with Kernel.open(registry=Registry(packs=packs or ()), workers=workers) as kernel:
                    if export is None:
                        return await _replay(kernel, reader, as_json)
                    await _export(kernel, reader, export, unsolved, split)
        return True

    if not run(main):
        raise typer.Exit(1)


def _cut(tasks: list[TaskTotals], packs: list[Path] | None, folder: Path, first_try: bool) -> None:
    from sqldojo_adapters.evaluation.cut import cut_packs

    for written, kept in cut_packs(tasks, Registry(packs=packs or ()), folder, first_try=first_try):
        print(printable(f"Wrote {kept:,} of the log's {len(tasks):,} tasks to {written}."))


async def _export(kernel: Kernel, log: LogReader, file: str, unsolved: bool, split: str | None) -> None:
    if file != "-" and Path(file).exists() and Path(file).samefile(log.path):
        raise InvalidRequest("--export would overwrite the log. Name another file.")
    # Nothing is written until all is ready, so a failure leaves an earlier export whole.
    with TemporaryFile() as scratch:
        written = await export_chats(kernel, log, scratch, unsolved=unsolved, split=split)
        scratch.seek(0)
        # As private as the log that it comes from.
        private = partial(os.open, mode=0o600)
        with nullcontext(sys.stdout.buffer) if file == "-" else open(file, "wb", opener=private) as sink:
            copyfileobj(scratch, sink)
    which = "scored" if unsolved else "solved"
    held_out = "" if split else " The test split is left out; --split all adds it."
    tell(f"Exported {written:,} {which} episodes of the {await log.count():,} in the log.{held_out}")


async def _replay(kernel: Kernel, log: LogReader, as_json: bool) -> bool:
    total, done = await log.count(), count(1)
    if await log.settings() is not None:
        total -= await log.count(outside_evaluation=True)
    with progress_on_stderr("Replaying") as on_progress:
        replay = await replay_log(kernel, log, lambda: on_progress(next(done), total))
    print(json.dumps(msgspec.to_builtins(replay)) if as_json else printable("\n".join(_describe(replay))))
    return not (replay.changes or replay.failures)


def _describe(replay: Replay) -> Iterator[str]:
    def show(verdict: Verdict | None) -> str:
        return f"{'correct' if verdict.correct else 'wrong'} ({verdict.score:g})" if verdict else "ungraded"

    for change in replay.changes:
        place = f"Episode {change.number}, {change.task_id}, step {change.step}"
        yield f"{place}: was {show(change.before)}, is now {show(change.after)}. {change.reason or ''}"
        yield f"  {' '.join((change.sql or '').split())}"
    for error, episodes in Counter(failure.error for failure in replay.failures).items():
        yield f"Episodes that could not be replayed: {episodes:,}. {error}"
    yield f"Episodes replayed: {replay.episodes:,}. Verdicts changed: {len(replay.changes):,}."
