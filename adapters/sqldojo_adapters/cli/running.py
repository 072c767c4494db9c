"""Runs commands' async bodies. It imports little, so that workers start while the rest loads."""

from collections.abc import Awaitable, Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

from sqldojo import start_workers_early

T = TypeVar("T")


def run(main: Callable[[], Awaitable[T]]) -> T:
    """Run a command's async body on the fastest loop at hand."""
    import anyio

    return anyio.run(main, backend_options={"use_uvloop": find_spec("uvloop") is not None})


def grade(
    file: str,
    packs: Sequence[Path] = (),
    grader: str | None = None,
    explain: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> None:
    if ray is None:
        start_workers_early(workers)
    from sqldojo_adapters.batch.files import grade_file

    if run(lambda: grade_file(file, packs, grader, explain, workers, ray)):
        raise SystemExit(1)
