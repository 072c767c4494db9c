"""What a solver must know of a task besides its question."""

from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec import Struct

from sqldojo.episodes.task import Task
from sqldojo.judging.judge import Judge

_WRITES = (
    "This task writes to the database: answer with a script of one or more statements. "
    "It is graded by the state that it leaves, with foreign keys and triggers on, and each answer starts "
    "from the original data."
)


class Terms(Struct, frozen=True, kw_only=True):
    """A base for observations. Fill it with `**terms_of(context.task, context.judge)`."""

    dialect: str = ""
    now: str = ""
    grading_notes: str | None = None


def terms_of(task: Task, judge: Judge) -> dict[str, Any]:
    """The fields of `Terms`: the dialect, the clock, and in what ways a result may differ."""
    label = judge.engine_of(task.database).label
    return _terms(
        label,
        task.now,
        task.writes,
        task.ignore_order,
        task.ignore_duplicates,
        task.extra_columns,
        task.tolerance,
    ).copy()


@lru_cache(64, typed=True)
def _terms(
    dialect: str,
    now: datetime,
    writes: bool,
    any_order: bool,
    any_repeats: bool,
    more_columns: bool,
    tolerance: float | None,
) -> dict[str, Any]:
    notes = [
        writes and _WRITES,
        any_order and "The order of rows does not count.",
        any_repeats and "Repeated rows do not count.",
        more_columns and "Extra columns are allowed.",
        tolerance and f"Numbers may be off by up to {tolerance!r}.",
    ]
    return {
        "dialect": dialect,
        "now": f"{now.replace(tzinfo=None)} UTC",
        "grading_notes": " ".join(note for note in notes if note) or None,
    }
