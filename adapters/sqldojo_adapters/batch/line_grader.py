"""Turns an input line into its output line."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from sqldojo import (
    Counterexample,
    Criteria,
    Database,
    InvalidRequest,
    Kernel,
    QueryResult,
    SqldojoError,
    Task,
    read_criteria,
    show_cell,
)
from sqldojo_adapters.batch.json_text import read_object, with_fields, without_keys
from sqldojo_adapters.batch.lines import MAX_LINE_CHARACTERS, Line

Outcome = Literal["correct", "incorrect", "error"]
Answer = tuple[Outcome, bytes]

# An earlier run's values of these are dropped, so that an output can be graded again.
_OUTPUT_KEYS = frozenset({"correct", "score", "reason", "weak", "counterexample", "error"})
_CRITERIA = Criteria.__optional_keys__
_USAGE = (
    "A line needs `candidate`, and either `task_id` or `reference` with one of `database` and `setup_sql`."
)


class Settings(Struct, frozen=True, kw_only=True):
    """All that decides a line's answer, besides the line."""

    folder: Path
    """Where relative database paths start."""
    packs: tuple[Path, ...] = ()
    grader: str | None = None
    explain: bool = False


class LineGrader:
    def __init__(self, kernel: Kernel, settings: Settings) -> None:
        """Raises for a wrong grader or a malformed pack folder, which would otherwise fail every line."""
        if settings.grader is not None:
            kernel.registry.get_grader(settings.grader)
        for name in kernel.registry.added_packs:
            kernel.registry.get_pack(name).count()
        self._kernel = kernel
        self._settings = settings
        # This reads files on the loop, which serves nothing else: a thread hop costs more than a grade.
        self._task = lru_cache(maxsize=4096)(kernel.registry.get_task)

    async def answer(self, line: Line) -> Answer:
        number, text = line
        try:
            if text is None:
                raise InvalidRequest(f"The line is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
            fields = read_object(text)
            if not _OUTPUT_KEYS.isdisjoint(fields):
                text = without_keys(text, _OUTPUT_KEYS)
        except InvalidRequest as error:
            return _failure("{}", f"Line {number}: {error}")
        try:
            verdict = await self.verdict(fields)
        except SqldojoError as error:
            return _failure(text, str(error))
        return "correct" if verdict["correct"] else "incorrect", with_fields(text, verdict)

    async def verdict(self, fields: dict[str, Any]) -> dict[str, Any]:
        candidate = _text(fields, "candidate")
        if fields.get("reference") is None and fields.get("task_id") is not None:
            task = self._task(_text(fields, "task_id"))
        else:
            task = self._given_task(fields)
        grade = await self._kernel.grade(task, candidate, grader=self._settings.grader, strength=False)
        verdict: dict[str, Any] = {"correct": grade.correct, "score": grade.score, "reason": grade.reason}
        if grade.weak:
            verdict["weak"] = True
        if self._settings.explain and not grade.correct:
            example = await self._kernel.judge.explain(task.problem, candidate)
            verdict["counterexample"] = example and _plain_counterexample(example)
        return verdict

    def _given_task(self, fields: dict[str, Any]) -> Task:
        reference, database = _text(fields, "reference"), self._database(fields)
        criteria = {} if _CRITERIA.isdisjoint(fields) else read_criteria(fields)
        return Task(id="given", reference=reference, database=database, **criteria)

    def _database(self, fields: dict[str, Any]) -> Database:
        if fields.get("setup_sql") is None:
            return _database_at(self._settings.folder, _text(fields, "database"))
        if fields.get("database") is not None:
            raise InvalidRequest(f"Both `database` and `setup_sql` are given. {_USAGE}")
        return Database(script=_text(fields, "setup_sql"))


@lru_cache(maxsize=256)
def _database_at(folder: Path, name: str) -> Database:
    """Cached because pathlib costs as much as the rest of a line's parsing."""
    # A file written on Windows has backslashes, and every system takes slashes.
    return Database.at(folder / name.replace("\\", "/"))


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    if isinstance(value, str):
        return value
    if key in fields:
        raise InvalidRequest(f"`{key}` must be text. {_USAGE}")
    alike = "".join(f" The line has `{other:.50}`." for other in fields if other.strip().lower() == key)
    raise InvalidRequest(f"`{key}` is missing.{alike} {_USAGE}")


def _failure(text: str, message: str) -> Answer:
    return "error", with_fields(text, {"error": message.encode(errors="backslashreplace").decode()})


def _plain_counterexample(example: Counterexample) -> dict[str, Any]:
    return {
        "setup_sql": example.setup_sql,
        "row_count": example.row_count,
        "expected": _plain_result(example.expected),
        "actual": _plain_result(example.actual),
    }


def _plain_result(result: QueryResult) -> dict[str, Any]:
    if result.error is not None:
        return {"error": result.error}
    rows = [[_plain_cell(cell) for cell in row] for row in result.rows]
    return {"columns": result.columns, "rows": rows, "row_count": result.row_count}


def _plain_cell(cell: object) -> object:
    """JSON has no blob, invalid text or infinity, so those are spelt as text."""
    if cell is None or isinstance(cell, int | str) or (isinstance(cell, float) and math.isfinite(cell)):
        return cell
    return show_cell(cell)
