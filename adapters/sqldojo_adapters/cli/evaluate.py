"""`sqldojo eval`."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, NamedTuple

import typer
from typer import Option

from sqldojo import InvalidRequest, Kernel, load_pack
from sqldojo_adapters.cli import models
from sqldojo_adapters.cli.options import PackArgument, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.evaluation import policies
from sqldojo_adapters.evaluation.alignment import align, read_import_report
from sqldojo_adapters.evaluation.plan import Plan, Selection
from sqldojo_adapters.evaluation.predictions import read_predictions
from sqldojo_adapters.evaluation.rendering import print_report
from sqldojo_adapters.evaluation.report import Report, make_report
from sqldojo_adapters.evaluation.runner import Evaluation
from sqldojo_adapters.log import open_log, read_log
from sqldojo_adapters.pack_lookup import is_pack_folder, open_pack
from sqldojo_adapters.terminal import progress_on_stderr, tell


class _Player(NamedTuple):
    settings: dict[str, Any]
    policy: AbstractAsyncContextManager[policies.Policy]


def command(
    pack: PackArgument,
    base_url: models.BaseUrl = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Default: MODEL_NAME.")] = None,
    policy: Annotated[
        Literal["reference", "noop"] | None, Option(help="Play with no model: the ceiling or the floor.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="Score queries by id, or a Spider or BIRD file.")
    ] = None,
    log: Annotated[
        Path | None, Option("--log", metavar="LOG", help="Record episodes here, and resume from it.")
    ] = None,
    rules: Annotated[str | None, Option(metavar="NAME", help="Default: the pack's.")] = None,
    split: Annotated[str | None, Option(metavar="NAME", help="Only tasks in this split.")] = None,
    difficulty: Annotated[str | None, Option(metavar="NAME", help="Only tasks of this difficulty.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Only this many tasks, drawn by --seed.")] = None,
    samples: Annotated[int, Option(min=1, max=10_000, help="Episodes for each task.")] = 1,
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="Seeds the draw and the episodes.")] = 0,
    temperature: models.Temperature = None,
    max_tokens: models.MaxTokens = None,
    extra_body: models.ExtraBody = None,
    concurrency: Annotated[int, Option(min=1, max=1000, help="Episodes at once.")] = 8,
    timeout: models.Timeout = 300,
    retries: models.Retries = 5,
    moved: Annotated[bool, Option("--moved", help="Resume with the same model at a new base URL.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as one JSON object.")] = False,
    packs: PackFolders = None,
    workers: Workers = None,
) -> None:
    """Score a model, a predictions file or a built-in policy on a pack.

    The key is read from OPENAI_API_KEY, or from HF_TOKEN for Hugging Face's own hosts.
    Run the same command again to resume, and to retry episodes that were errors.
    """
    for_model = (base_url, model, temperature, max_tokens, extra_body)
    if sum((any(value is not None for value in for_model), bool(policy), bool(predictions))) > 1:
        raise InvalidRequest("Give only one of --policy, --predictions and a model with its options.")
    if predictions and samples > 1:
        raise InvalidRequest("A predictions file has one sample for each task. Leave out --samples.")
    registry, chosen = open_pack(pack, packs)
    selection = Selection(
        rules=rules, split=split, difficulty=difficulty, limit=limit, samples=samples, seed=seed
    )
    plan = Plan(registry, chosen, selection)
    if predictions:
        player = _from_file(predictions, plan, [Path(pack), *(packs or ())])
    elif policy:
        built_in = policies.reference_policy if policy == "reference" else policies.noop_policy
        player = _Player({"policy": policy}, nullcontext(built_in))
    else:
        otherwise = ", or --policy, or --predictions"
        player = _from_model(models.find_model(*for_model, timeout, retries, otherwise=otherwise))
        if log is None:
            raise InvalidRequest("Give --log, so that the model's episodes are kept and the run can resume.")

    async def main(path: Path) -> Report:
        async with Kernel.open(registry=registry, workers=workers) as kernel, open_log(path) as writer:
            settings = await plan.settings(kernel, player.settings)
            evaluation = Evaluation(plan, settings, writer, path, moved=moved)
            pending = await evaluation.pending()
            if logged := len(plan) - len(pending):
                tell(f"{logged:,} of {len(plan):,} episodes are in the log already.")
            if pending:
                done = count(logged + 1)
                async with player.policy as play:
                    with progress_on_stderr("Playing") as on_progress:
                        await evaluation.play(
                            kernel, play, pending, concurrency, lambda: on_progress(next(done), len(plan))
                        )
            async with read_log(path) as reader:
                return await make_report(reader)

    with TemporaryDirectory() if log is None else nullcontext("") as scratch:
        report = run(lambda: main(log or Path(scratch, "episodes.db")))
    print_report(report, as_json=as_json)
    if report.errors:
        tell(f"Episodes with an error: {report.errors:,}. Run the same command again to retry them.")
        raise typer.Exit(1)
    if policy == "reference" and report.solved < report.scored:
        tell(
            f"The reference did not solve {report.scored - report.solved:,} episodes. "
            "Check the tasks with `sqldojo check`, and that the rules' `answer` is the action that is graded."
        )
        raise typer.Exit(1)


def _from_model(model: models.Model) -> _Player:
    @asynccontextmanager
    async def open_policy() -> AsyncIterator[policies.Policy]:
        async with model.endpoint as endpoint:
            yield policies.chat_policy(endpoint.reply)

    return _Player({"policy": "model", **model.settings}, open_policy())


def _from_file(path: Path, plan: Plan, folders: Sequence[Path]) -> _Player:
    packs = filter(is_pack_folder, folders)
    folder = next((folder for folder in packs if load_pack(folder).name == plan.pack.name), None)
    source = read_import_report(folder)
    found = read_predictions(path, source.total if source else None)
    queries = align(path, found, plan.pack, [task.id for task in plan.tasks], source)
    if found.column:
        tell(f"Scoring the column {found.column!r}.")
    if source and source.skipped:
        tell(
            f"The import skipped {len(source.skipped):,} of {source.total:,} questions. They are not scored."
        )
    settings = {"policy": "predictions", "predictions_checksum": models.checksum(queries)}
    return _Player(settings, nullcontext(policies.predictions_policy(queries)))
