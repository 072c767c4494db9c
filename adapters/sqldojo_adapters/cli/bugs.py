"""`sqldojo bugs`."""

from pathlib import Path
from typing import Annotated

import typer

from sqldojo import BUG_KINDS, PACK_FORMAT, WRITE_BUG_KINDS, InvalidRequest, Kernel, Manifest, NotFound
from sqldojo.authoring.batches import describe_skipped, read_tasks
from sqldojo.authoring.bugs import Injection, inject_bugs
from sqldojo_adapters.authoring.writing import pack_name_for, require_vacant, rules_for, write_pack
from sqldojo_adapters.cli.options import PackArgument, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.pack_lookup import open_pack
from sqldojo_adapters.terminal import printable, progress_on_stderr, tell

_KINDS = BUG_KINDS + WRITE_BUG_KINDS


def command(
    name_or_folder: PackArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new pack's folder.")],
    per_task: Annotated[
        int, typer.Option(min=1, help="The most bugs from one task, each of its own kind.")
    ] = 5,
    kind: Annotated[list[str] | None, typer.Option(help="Inject only this kind of bug. Repeatable.")] = None,
    seed: Annotated[int, typer.Option(help="Another seed picks other bugs.")] = 0,
    name: Annotated[str | None, typer.Option(help="The new pack's name. Default: its folder's.")] = None,
    rules: Annotated[str | None, typer.Option(help="The new pack's default rules.")] = None,
    workers: Workers = None,
    pack: PackFolders = None,
) -> None:
    """Make a pack of broken queries to fix, by putting one bug at a time into another pack's references."""
    require_vacant(out)
    if unknown := set(kind or ()) - set(_KINDS):
        raise NotFound.among("kind of bug", min(unknown), _KINDS)
    registry, source = open_pack(name_or_folder, pack)
    manifest = Manifest(
        format=PACK_FORMAT,
        name=pack_name_for(out, name),
        version="1",
        rules=rules_for(registry, rules, tutoring=True),
        grader=source.grader,
        # The source's description may hold the credit that its licence asks for.
        description=f"Bugs in the pack {source.name}, version {source.version}. {source.description}".strip(),
    )
    grader = registry.grader_for(source, registry.get_rules(manifest.rules)).name
    sources = read_tasks(source)

    async def main() -> Injection:
        with progress_on_stderr("Breaking references") as on_progress:
            async with Kernel.open(registry=registry, workers=workers) as kernel:
                return await inject_bugs(
                    kernel,
                    sources,
                    grader=grader,
                    kinds=kind or _KINDS,
                    per_task=per_task,
                    seed=seed,
                    on_progress=on_progress,
                )

    tasks, barren = injection = run(main)
    if not tasks:
        raise InvalidRequest("\n".join(["No bug could be made.", *describe_skipped(barren)[:5]]))
    write_pack(out, manifest, tasks)
    for line in describe_skipped(barren):
        tell(line)
    for bug_kind, count in injection.kinds().most_common():
        print(f"{count:>6} {bug_kind}")
    used = len(sources) - sum(map(len, barren.values()))
    summary = (
        f"Made {len(tasks)} tasks from {used} of {len(sources)} in {out}, as the pack {manifest.name!r}."
    )
    print(printable(summary))
