"""`sqldojo import`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from sqldojo import PACK_FORMAT, Kernel, Manifest, Registry, Split, read_criteria
from sqldojo_adapters.authoring.columns import Columns
from sqldojo_adapters.authoring.importing import Importer, Summary
from sqldojo_adapters.authoring.locating import DatabaseFinder
from sqldojo_adapters.authoring.masking import Masking
from sqldojo_adapters.authoring.questions import Layout, Source
from sqldojo_adapters.authoring.schemas import empty_database_scripts
from sqldojo_adapters.authoring.servers import local_database
from sqldojo_adapters.authoring.writing import pack_name_for, require_vacant, rules_for
from sqldojo_adapters.cli.options import Mask, NoMask, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.terminal import printable, progress_on_stderr, tell

_CREDITS = {
    "spider": " Spider is by Yu et al. (Yale), under CC BY-SA 4.0.",
    "bird": " BIRD is by Li et al., under CC BY-SA 4.0.",
}


def command(
    layout: Annotated[Layout, typer.Argument(help="What SOURCE is. Any other data set is a table.")],
    source: Annotated[
        Path, typer.Argument(help="A CSV, JSON or Parquet file of questions, or a folder of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new pack's folder.")],
    database: Annotated[
        str | None,
        typer.Option(
            "--database",
            "--databases",
            metavar="PATH",
            help="A database file or SQL script, a folder of them, or a postgresql:// address. "
            "Default: look beside SOURCE.",
        ),
    ] = None,
    schemas: Annotated[
        Path | None, typer.Option(help="A tables.json. Databases that are absent are made from it, empty.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The pack's name. Default: the folder's.")] = None,
    split: Annotated[
        Split | None, typer.Option(help="Put every task in this split. Default: the one that SOURCE names.")
    ] = None,
    now: Annotated[
        str | None, typer.Option(metavar="DATE", help="The tasks' clock. Default for your own database: now.")
    ] = None,
    engine: Annotated[
        str | None, typer.Option(help="The engine that runs the queries. Default: sqlite.")
    ] = None,
    mask: Mask = None,
    no_mask: NoMask = None,
    rules: Annotated[str | None, typer.Option(help="The pack's default rules.")] = None,
    question_column: Annotated[str | None, typer.Option(help="The column of questions.")] = None,
    sql_column: Annotated[str | None, typer.Option(help="The column of reference queries.")] = None,
    encoding: Annotated[str | None, typer.Option(help="SOURCE's text encoding. Default: utf-8.")] = None,
    workers: Workers = None,
    pack: PackFolders = None,
) -> None:
    """Make a pack from a data set, or from your own table of questions and SQL."""
    require_vacant(out)
    registry = Registry(packs=pack or ())
    overrides = read_criteria({"now": now, "engine": engine and registry.get_engine(engine).name})
    overrides |= {"split": split} if split else {}
    with _as_file(source) as path, local_database(database, registry) as (local, server_s_engine):
        overrides |= {"engine": server_s_engine} if server_s_engine else {}
        finder = DatabaseFinder(source, local, empty_database_scripts(schemas) if schemas else {})
        questions = Source(path, layout, Columns(question_column, sql_column), encoding)
        first = next((question for question in questions if not question.fault), None)
        credit = _CREDITS.get(first.data_set if first else layout, "")
        manifest = Manifest(
            format=PACK_FORMAT,
            name=pack_name_for(out, name),
            version="1",
            rules=rules_for(registry, rules, tutoring=bool(first and first.fields["broken_query"])),
            description=f"Imported from {printable(source.name)}.{credit}",
        )

        async def main() -> Summary:
            with progress_on_stderr("Running references") as on_progress:
                async with Kernel.open(registry=registry, workers=workers) as kernel:
                    masking = Masking(add=mask or (), exempt=no_mask or ())
                    importer = Importer(kernel.judge, questions, finder, masking, overrides)
                    return await importer.write(out, manifest, on_progress)

        total, origins, notes = run(main)
    if schemas and not origins["schemas"]:
        notes.append(f"No database was made from --schemas {schemas}.")
    if database and not origins["own"] + origins["published"]:
        notes.append(f"No task's database was found in --database {database}.")
    for line in notes:
        tell(line)
    print(
        printable(
            f"Imported {origins.total()} of {total} questions into {out}, as the pack {manifest.name!r}."
        )
    )


@contextmanager
def _as_file(source: Path) -> Iterator[Path]:
    """A source is read more than once, which a pipe does not allow."""
    if source.is_file() or source.is_dir():
        yield source
        return
    with TemporaryDirectory() as folder, source.open("rb") as pipe:
        with Path(folder, source.name).open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield Path(file.name)
