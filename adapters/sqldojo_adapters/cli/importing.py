"""`sqldojo import`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer

from sqldojo import PACK_FORMAT, Judge, Manifest, Registry, Split
from sqldojo_adapters.authoring.datasets import empty_database_scripts, read_dataset
from sqldojo_adapters.authoring.importing import ImportReport, import_questions
from sqldojo_adapters.authoring.locating import DatabaseFinder
from sqldojo_adapters.authoring.questions import read_text
from sqldojo_adapters.authoring.tables import Columns, read_table
from sqldojo_adapters.authoring.writing import as_name, pack_name_for, require_vacant, rules_for
from sqldojo_adapters.cli.options import PackFolders, Workers, run
from sqldojo_adapters.terminal import printable, progress_on_stderr, tell

_CREDITS = {
    "spider": " Spider is by Yu et al. (Yale), under CC BY-SA 4.0.",
    "bird": " BIRD is by Li et al., under CC BY-SA 4.0.",
}


def command(
    layout: Annotated[Literal["spider", "bird", "table"], typer.Argument(help="What SOURCE is.")],
    source: Annotated[Path, typer.Argument(help="The file of questions. A table is CSV or JSON lines.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new pack's folder.")],
    database: Annotated[
        Path | None,
        typer.Option(
            "--database",
            "--databases",
            help="A SQLite file or SQL script, or a folder of them. Default: look beside SOURCE.",
        ),
    ] = None,
    schemas: Annotated[
        Path | None, typer.Option(help="A tables.json. Databases that are absent are made from it, empty.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The pack's name. Default: the folder's.")] = None,
    split: Annotated[Split | None, typer.Option(help="Put every task in this split.")] = None,
    rules: Annotated[str | None, typer.Option(help="The pack's default rules.")] = None,
    question_column: Annotated[str | None, typer.Option(help="A table's column of questions.")] = None,
    sql_column: Annotated[str | None, typer.Option(help="A table's column of reference queries.")] = None,
    encoding: Annotated[str, typer.Option(help="SOURCE's text encoding.")] = "utf-8",
    workers: Workers = None,
    pack: PackFolders = None,
) -> None:
    """Make a pack from Spider, BIRD or your own table of questions and SQL."""
    require_vacant(out)
    manifest = Manifest(
        format=PACK_FORMAT,
        name=pack_name_for(out, name),
        version="1",
        rules=rules_for(Registry(packs=pack or ()), rules, tutoring=False),
        description=f"Imported from {printable(source.name)}.{_CREDITS.get(layout, '')}",
    )
    text = read_text(source, encoding)
    if layout == "table":
        questions = read_table(source, text, Columns(question_column, sql_column))
    else:
        questions = read_dataset(layout, source, text)

    async def main() -> ImportReport:
        with TemporaryDirectory() as scratch, progress_on_stderr("Running references") as on_progress:
            finder = DatabaseFinder(source, database, _write_schemas(schemas, Path(scratch)))
            async with Judge.open(workers=workers) as judge:
                return await import_questions(
                    judge, layout, questions, finder, out, manifest, split=split, on_progress=on_progress
                )

    report = run(main)
    for line in report.describe_skipped(questions):
        tell(line)
    count = report.total - len(report.skipped)
    print(
        printable(f"Imported {count} of {report.total} questions into {out}, as the pack {manifest.name!r}.")
    )


def _write_schemas(schemas: Path | None, folder: Path) -> dict[str, Path]:
    scripts = empty_database_scripts(schemas, read_text(schemas)) if schemas else {}
    paths = {db_id: folder / str(number) / f"{as_name(db_id)}.sql" for number, db_id in enumerate(scripts)}
    for db_id, path in paths.items():
        path.parent.mkdir()
        path.write_bytes(scripts[db_id].encode())
    return paths
