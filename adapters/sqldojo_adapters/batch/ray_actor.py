"""The part of `grade --ray` that runs on the cluster's nodes."""

from importlib.metadata import version
from pathlib import Path

import anyio

from sqldojo import GENERATOR_VERSION, InvalidRequest, SqldojoError
from sqldojo_adapters.batch.line_grader import Answer, LineGrader, Settings
from sqldojo_adapters.batch.lines import Line
from sqldojo_adapters.blocking import SyncDojo


def verdict_versions() -> str:
    """What two machines must share to give the same verdicts."""
    libraries = ", ".join(f"{name} {version(name)}" for name in ("sqldojo", "apsw", "sqlglot"))
    return f"{libraries}, generator {GENERATOR_VERSION}"


class GradingActor:
    """One worker pool. Ray calls `answer` from several threads at once."""

    def start(self, settings: Settings, workers: int, versions: str) -> str | None:
        """Why this node cannot grade as the caller's machine would, or None if it can."""
        try:
            _check_node(settings.folder, versions)
            self._dojo = SyncDojo(packs=settings.packs, workers=workers)
            self._grader = LineGrader(self._dojo.dojo.kernel, settings)
        except SqldojoError as error:
            return str(error)
        return None

    def answer(self, lines: list[Line]) -> list[Answer]:
        return self._dojo.call(self._answer_all, lines)

    async def _answer_all(self, lines: list[Line]) -> list[Answer]:
        answers: dict[int, Answer] = {}

        async def answer(line: Line) -> None:
            answers[line[0]] = await self._grader.answer(line)

        async with anyio.create_task_group() as group:
            for line in lines:
                group.start_soon(answer, line)
        return [answers[number] for number, _ in lines]


def _check_node(folder: Path, versions: str) -> None:
    if verdict_versions() != versions:
        raise InvalidRequest(f"It has {verdict_versions()}, and this machine has {versions}.")
    if not folder.is_dir():
        raise InvalidRequest(f"It has no folder {folder}. Every node needs the databases at the same paths.")
