"""Reads Spider's and BIRD's predictions files, and pairs their queries with an imported pack's tasks."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sqldojo import InvalidRequest, PackError, Task
from sqldojo_adapters.authoring.importing import REPORT_NAME, ImportReport
from sqldojo_adapters.text.scanning import starts_as_sql

MAX_PREDICTIONS_BYTES = 256 * 2**20

_BIRD_SEPARATOR = "----- bird -----"
_DATABASE_NAME = re.compile(r"[\w.-]+")


class Prediction(Struct, frozen=True):
    place: str
    sql: str
    database: str | None = None


def read_import_report(folder: Path | None, pack_name: str) -> ImportReport:
    if folder is None or not (folder / REPORT_NAME).is_file():
        raise InvalidRequest(
            f"--predictions needs a pack folder made by `sqldojo import`, and {pack_name!r} has no "
            f"{REPORT_NAME}. To grade queries by task id, use `sqldojo grade`."
        )
    try:
        return msgspec.json.decode((folder / REPORT_NAME).read_bytes(), type=ImportReport)
    except msgspec.DecodeError as error:
        raise PackError(f"{folder / REPORT_NAME}: {error}") from None


def read_predictions(path: Path, total: int) -> dict[int, Prediction]:
    """The predictions by their question's position among the `total` in the pack's source."""
    with open(path, "rb") as file:
        data = file.read(MAX_PREDICTIONS_BYTES + 1)
    if len(data) > MAX_PREDICTIONS_BYTES:
        raise InvalidRequest(f"{path} is larger than the limit of {MAX_PREDICTIONS_BYTES:,} bytes.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InvalidRequest(f"{path} is not UTF-8 text. Save it as UTF-8.")
    try:
        found = _from_json(text, total) if text.lstrip().startswith(("{", "[")) else _from_lines(text, total)
    except (ValueError, RecursionError) as error:
        raise InvalidRequest(f"{path}: {error}") from None
    if not any(re.search(r"(?i)\bselect\b", prediction.sql) for prediction in found.values()):
        raise InvalidRequest(f"{path} holds no SELECT statement. Is it a predictions file?")
    return found


def align(path: Path, predictions: dict[int, Prediction], tasks: Iterable[Task]) -> dict[str, str]:
    """Each task's query, by task id. Where the file names databases, they must be the tasks' own."""
    queries = {}
    for task in tasks:
        position, database = task.extra.get("source_index"), str(task.extra.get("db_id"))
        if not isinstance(position, int):
            raise InvalidRequest(f"The task {task.id!r} was not imported, so no prediction belongs to it.")
        if (prediction := predictions.get(position)) is None:
            raise InvalidRequest(f'{path} has no key "{position}", for the task {task.id!r}.')
        if prediction.database and prediction.database.casefold() != database.casefold():
            raise InvalidRequest(
                f"{path}, {prediction.place} is for the database {prediction.database[:200]!r}, but that "
                f"question is about {database!r}. The file is in another order, or for other questions."
            )
        queries[task.id] = prediction.sql
    return queries


def _from_lines(text: str, total: int) -> dict[int, Prediction]:
    """Spider's form: a query on each line, and perhaps a tab and its database."""
    # Not splitlines(), which also breaks at characters that a query's string may hold.
    lines = list(enumerate(re.split(r"\r\n?|\n", text), 1))
    if not lines[-1][1]:
        lines.pop()
    filled = [(number, line.rstrip()) for number, line in lines if line.strip()]
    # An empty line is an empty prediction only if the count says so.
    if len(filled) == total:
        lines = filled
    elif len(lines) != total:
        raise ValueError(_miscount(len(lines), filled, total))
    # A tab may be just space in a query, so names are read only if most lines end in one.
    names = {number: name for number, line in filled if (name := _name_after_tab(line))}
    if len(names) * 2 <= len(filled):
        names = {}

    def read(number: int, line: str) -> Prediction:
        if number in names and _BIRD_SEPARATOR not in line:
            return Prediction(f"line {number}", line.rstrip().rpartition("\t")[0].strip(), names[number])
        return _from_value(f"line {number}", line)

    return {position: read(*line) for position, line in enumerate(lines)}


def _name_after_tab(line: str) -> str | None:
    _, tab, name = line.rpartition("\t")
    return name.strip() if tab and _DATABASE_NAME.fullmatch(name.strip()) else None


def _miscount(lines: int, filled: list[tuple[int, str]], total: int) -> str:
    empty = f", {lines - len(filled):,} of them empty" if lines > len(filled) else ""
    message = (
        f"it has {lines:,} lines{empty}, and the pack was imported from {total:,} questions. "
        "Each question needs one line, even one that the import skipped."
    )
    for number, line in filled if len(filled) > total else ():
        if not starts_as_sql(line):
            return f"{message} Line {number} does not start a query: {line[:60]!r}."
    return message


def _from_json(text: str, total: int) -> dict[int, Prediction]:
    """BIRD's form: an object whose keys are positions. A list is taken in order."""
    try:
        values = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not one JSON value, as BIRD's predictions are: {error}.") from None
    if isinstance(values, list):
        if len(values) != total:
            raise ValueError(f"it lists {len(values):,} queries, and the pack is from {total:,} questions.")
        values = {str(position): value for position, value in enumerate(values)}
    for key in values:
        if not re.fullmatch(r"0|[1-9][0-9]{0,17}", key) or int(key) >= total:
            raise ValueError(
                f"the key {key[:60]!r} is not a question's position. The pack was imported from {total:,} "
                f'questions, so the keys are "0" to "{total - 1}".'
            )
    return {int(key): _from_value(f'key "{key}"', value) for key, value in values.items()}


def _from_value(place: str, value: object) -> Prediction:
    # A null or a number marks a question for which the model gave nothing.
    if value is None or isinstance(value, int | float):
        return Prediction(place, "")
    if not isinstance(value, str):
        raise ValueError(f"{place} holds {json.dumps(value)[:60]}, where a query is expected.")
    sql, _, database = value.partition(_BIRD_SEPARATOR)
    return Prediction(place, sql.strip(), database.strip() or None)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key {key[:60]!r} occurs {count} times.")
    return dict(pairs)
