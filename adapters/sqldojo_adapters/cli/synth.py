"""`sqldojo synth`."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from sqldojo import (
    PACK_FORMAT,
    SPLITS,
    Database,
    InvalidRequest,
    Judge,
    Kernel,
    Manifest,
    NotFound,
    Registry,
    Task,
)
from sqldojo.authoring.synthesis.composer import Composer
from sqldojo.authoring.synthesis.recipes import TIERS
from sqldojo_adapters.authoring.checks import first_fault
from sqldojo_adapters.authoring.columns import Columns, read_header
from sqldojo_adapters.authoring.copying import masked_copy
from sqldojo_adapters.authoring.locating import usual_engine
from sqldojo_adapters.authoring.masking import Masking
from sqldojo_adapters.authoring.rows import read_rows
from sqldojo_adapters.authoring.servers import local_database
from sqldojo_adapters.authoring.writing import pack_name_for, require_vacant, rules_for, write_pack
from sqldojo_adapters.cli import models
from sqldojo_adapters.cli.options import Mask, NoMask, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.evaluation.rewording import Reworder
from sqldojo_adapters.evaluation.rewording_log import open_rewording_log
from sqldojo_adapters.terminal import printable, progress_on_stderr, tell
from sqldojo_adapters.text import Message


def command(
    database: Annotated[
        str,
        typer.Argument(
            help="A database file or SQL script, a folder of data files, or a postgresql:// address."
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The new pack's folder.")],
    tasks: Annotated[int, Option(min=1, max=100_000, help="How many tasks to make.")] = 1000,
    seed: Annotated[int, Option(help="Another seed makes other tasks.")] = 0,
    difficulty: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only easy, medium or hard tasks. Repeatable.")
    ] = None,
    name: Annotated[str | None, Option(help="The pack's name. Default: the folder's.")] = None,
    engine: Annotated[str | None, Option(help="Default: the one that DATABASE is for, else sqlite.")] = None,
    mask: Mask = None,
    no_mask: NoMask = None,
    rules: Annotated[str | None, Option(help="The pack's default rules.")] = None,
    base_url: models.BaseUrl = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Have this model reword the questions.")] = None,
    examples: Annotated[
        Path | None, Option(metavar="FILE", help="Questions whose tone the model is to match.")
    ] = None,
    log: Annotated[
        Path | None,
        Option(
            "--log", metavar="LOG", help="Keep the model's work here, and resume from it. Default: DIR.log."
        ),
    ] = None,
    temperature: models.Temperature = None,
    max_tokens: models.MaxTokens = None,
    extra_body: models.ExtraBody = None,
    concurrency: Annotated[int, Option(min=1, max=1000, help="Requests to the model at once.")] = 8,
    timeout: models.Timeout = 300,
    retries: models.Retries = 5,
    workers: Workers = None,
) -> None:
    """Make a pack of questions and queries from a database alone.

    With --base-url and --model, a model rewords the questions. Run the same command again to resume.
    """
    require_vacant(out)
    if unknown := set(difficulty or ()) - set(TIERS):
        raise NotFound.among("difficulty", min(unknown), TIERS)
    writer = None
    if base_url or model:
        log = log or Path(f"{out.resolve()}.log")
        writer = models.find_model(base_url, model, temperature, max_tokens, extra_body, timeout, retries)
    elif any(option is not None for option in (examples, log, temperature, max_tokens, extra_body)):
        raise InvalidRequest("Options for rewording need --base-url and --model.")
    styles = _read_examples(examples) if examples else []
    registry, masking = Registry(), Masking(add=mask or (), exempt=no_mask or ())

    async def make(copy: Database) -> list[Task]:
        async with (
            Kernel.open(registry=registry, workers=workers) as kernel,
            _open_reworder(kernel.judge, copy, writer, log, styles)
            if writer and log
            else nullcontext() as reworder,
        ):
            survey, find_fault = await kernel.judge.survey(copy), partial(first_fault, kernel.judge)
            composer = Composer(kernel.judge, copy, survey, find_fault, seed=seed, private=masking.masked)
            with progress_on_stderr("Composing") as on_progress:
                made = await composer.compose(tasks, difficulty or TIERS, on_progress)
            if not made:
                needs = "It takes a table of 4 rows or more, with names, categories, amounts or dates."
                raise InvalidRequest(f"No task could be made. {composer.last_fault or needs}")
            if not reworder:
                return made
            with progress_on_stderr("Rewording") as on_progress:
                made, errors = await reworder.reword_all(made, concurrency, on_progress)
            if errors:
                raise InvalidRequest(
                    f"Outages spoilt {errors:,} tasks. Run the same command again to retry them."
                )
            return made

    with local_database(database, registry) as (path, server_s_engine), TemporaryDirectory() as scratch:
        if not (path and path.exists()):
            raise InvalidRequest(f"The database {path} does not exist.")
        engine = registry.get_engine(
            server_s_engine or engine or usual_engine(str(path)).get("engine", "sqlite")
        ).name
        reworded = f" Some questions are model-written, by {writer.settings['model']}." if writer else ""
        manifest = Manifest(
            format=PACK_FORMAT,
            name=pack_name_for(out, name),
            version="1",
            rules=rules_for(registry, rules, tutoring=False),
            description=printable(f"Composed from {path.resolve().name}, with the seed {seed}.{reworded}"),
        )
        # Nothing sees the real values of a masked column: no question, no query and no model.
        copy = masked_copy(Database(path=str(path.absolute()), engine=engine), Path(scratch, "copy"), masking)
        made = run(lambda: make(copy))
        write_pack(out, manifest, made)
    for line in masking.describe():
        tell(line)
    if len(made) < tasks:
        tell(f"The database gave only {len(made):,} of the {tasks:,} tasks.")
    tiers, splits = Counter(task.difficulty for task in made), Counter(task.split for task in made)
    print(", ".join(f"{count:,} {tier}" for tier, count in tiers.items()))
    print(", ".join(f"{splits[split]:,} {split}" for split in SPLITS))
    if writer:
        print(f"{sum('written_by' in task.extra for task in made):,} questions are model-written.")
    shapes = len({task.extra["shape"] for task in made})
    print(
        printable(f"Made {len(made):,} tasks in {shapes:,} shapes in {out}, as the pack {manifest.name!r}.")
    )


@asynccontextmanager
async def _open_reworder(
    judge: Judge, database: Database, model: models.Model, path: Path, examples: Sequence[str]
) -> AsyncIterator[Reworder]:
    schema = (await judge.schema(database)).description
    settings = model.settings | {"examples": models.checksum(examples), "schema": models.checksum(schema)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_rewording_log(path, settings) as log:
        async with model.endpoint as endpoint:
            if not log:
                # Composing takes minutes, so a wrong address or key should show before it.
                await endpoint.reply([Message(role="user", content="Say OK.")])
            yield Reworder(judge, endpoint.reply, settings["model"], log, examples)


def _read_examples(path: Path) -> list[str]:
    """A .txt file has one a line. Any other is a table, as `import` takes."""
    if path.suffix.lower() == ".txt":
        cells = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    else:
        rows = [row for row in read_rows(path, None, Columns().header_fault) if not row.fault]
        places = (read_header(Columns(), row.names).positions.get("text") for row in rows)
        cells = [str(row.cells[at] or "") for row, at in zip(rows, places, strict=True) if at is not None]
    if questions := [" ".join(cell.split()) for cell in cells if cell.strip()]:
        return questions
    raise InvalidRequest(f"{path} has no questions. Give a .txt file, or a table with `question` and `sql`.")
