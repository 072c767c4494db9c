"""Runs one job for each of many tasks."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeVar

import anyio

from sqldojo import Pack, Problem, Task

T = TypeVar("T")
R = TypeVar("R")

OnProgress = Callable[[int, int], None]
"""Called with the number of items done and their total."""

# Enough to keep the largest default pool busy.
_JOBS_AT_ONCE = 16


def read_tasks(pack: Pack) -> list[Task]:
    return [pack.task(info.id) for info in pack.index()]


def group_by_problem(tasks: Iterable[Task]) -> list[list[Task]]:
    """Paraphrases, and the bugs of one task, are judged alike, so the costly work is done once for them."""
    groups: dict[Problem, list[Task]] = {}
    for task in tasks:
        groups.setdefault(task.problem, []).append(task)
    return list(groups.values())


async def map_in_order(
    job: Callable[[T], Awaitable[R]], items: Sequence[T], on_progress: OnProgress | None = None
) -> list[R]:
    """Each item's result. The first failure stops the rest and is raised as itself, not in a group."""
    results: dict[int, R] = {}
    failures: list[Exception] = []
    waiting = enumerate(items)

    async def work() -> None:
        try:
            for position, item in waiting:
                results[position] = await job(item)
                if on_progress:
                    on_progress(len(results), len(items))
        except Exception as error:
            failures.append(error)
            group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for _ in range(_JOBS_AT_ONCE):
            group.start_soon(work)
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(items))]


def describe_skipped(places: Mapping[str, Sequence[str]]) -> list[str]:
    """A line for each reason, with the number of items and the first few of their places."""
    return [
        f"Skipped {len(found)} ({', '.join(found[:3])}{', ...' * (len(found) > 3)}): {reason}"
        for reason, found in places.items()
    ]


@contextmanager
def progress_on_stderr(label: str) -> Iterator[OnProgress]:
    """A bar on a terminal. Elsewhere, such as in a CI log, a line for each fifth of a long job."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if console.is_terminal:
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
            bar = progress.add_task(label, total=None)
            yield lambda done, total: progress.update(bar, completed=done, total=total)
        return

    def print_line(done: int, total: int) -> None:
        if done == total or done % max(total // 5 + 1, 50) == 0:
            console.out(f"{label} {done}/{total}", highlight=False)

    yield print_line
