"""The part of `grade --ray` that runs on the cluster's nodes."""

from importlib.metadata import version

import anyio

from sqldojo import GENERATOR_VERSION, InvalidRequest, Registry, SqldojoError
from sqldojo_adapters.batch.line_grader import Answer, LineGrader, Settings
from sqldojo_adapters.batch.lines import Line
from sqldojo_adapters.blocking import SyncDojo


def verdict_versions(registry: Registry) -> dict[str, str]:
    """What two machines must share to give the same verdicts."""
    libraries = {name: version(name) for name in ("sqldojo", "apsw", "sqlglot")}
    packs = {f"the pack {name}": pack.version for name, pack in registry.packs.items()}
    return libraries | packs | {"the generator": str(GENERATOR_VERSION)}


class GradingActor:
    """One worker pool. Ray calls `answer` from several threads at once."""

    def start(self, settings: Settings, workers: int, versions: dict[str, str]) -> str | None:
        """Why this node cannot grade as the caller's machine would, or None if it can."""
        try:
            registry = Registry(packs=settings.packs)
            _check_versions(verdict_versions(registry), versions)
            self._dojo = SyncDojo(registry=registry, workers=workers)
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


def _check_versions(own: dict[str, str], callers: dict[str, str]) -> None:
    """A pack that only one side has fails its own lines, where another version would change them unseen."""
    for name in sorted(own.keys() & callers.keys()):
        if own[name] != callers[name]:
            raise InvalidRequest(f"It has {name} {own[name]}, and this machine has {callers[name]}.")
