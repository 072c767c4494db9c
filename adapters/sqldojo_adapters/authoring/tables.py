"""Reads questions from a CSV or JSON file, as people save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from sqldojo import InvalidRequest, Split
from sqldojo_adapters.authoring.questions import Question

# The headers of each field, in lower case and without separators. `query` can mean either of the first two.
_HEADERS = {
    "sql": ("sql", "reference", "goldsql", "sqlquery", "referencesql", "gold", "query", "answer"),
    "text": ("question", "prompt", "utterance", "text", "nl", "query"),
    "db_id": ("dbid", "database", "db"),
    "id": ("id", "taskid", "questionid"),
    "evidence": ("evidence",),
    "difficulty": ("difficulty",),
    "group": ("group",),
    "split": ("split",),
}
_SPLITS: dict[str, Split | None] = {
    "": None,
    "train": "train",
    "training": "train",
    "dev": "validation",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}
_SEPARATORS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 50


class Columns(msgspec.Struct, frozen=True):
    """Headers that the user named, for the question and the SQL."""

    text: str | None = None
    sql: str | None = None

    def positions(self, header: Sequence[str]) -> dict[str, int] | None:
        """Where each field is, or None if this is not a header with both a question and SQL."""
        keys = list(map(_key, header))
        named = {field: (_key(name),) for field, name in (("text", self.text), ("sql", self.sql)) if name}
        found: dict[str, int] = {}
        for field, names in (
            named | {field: _HEADERS[field] for field in _HEADERS if field not in named}
        ).items():
            free = (keys.index(name) for name in names if name in keys)
            if (position := next((at for at in free if at not in found.values()), None)) is not None:
                found[field] = position
        if not {"text", "sql"} <= found.keys():
            return None
        if twice := [header[position] for position in found.values() if keys.count(keys[position]) > 1]:
            raise InvalidRequest(f"Two columns are named {twice[0].strip()!r}. Rename or remove one.")
        return found

    def missing(self, seen: Sequence[str]) -> str:
        shown = ", ".join(repr(name[:40]) for name in seen[:10]) or "nothing"
        return f"needs the columns {self.text or 'question'!r} and {self.sql or 'sql'!r}, and has {shown}"


def read_table(source: Path, text: str, columns: Columns) -> list[Question]:
    if source.suffix.lower() in (".json", ".jsonl", ".ndjson") or re.match(r"\s*(\[\s*)?\{", text):
        return [_from_object(place, entry, columns) for place, entry in json_entries(source, text)]
    return list(_from_csv(source, text, columns))


def json_entries(source: Path, text: str) -> Iterator[tuple[str, Any]]:
    """The items of a JSON array, or the lines of a JSON-lines file, each with its place."""
    is_array = re.match(r"\s*\[", text)
    for number, part in enumerate([text] if is_array else text.split("\n"), 1):
        if not part.strip():
            continue
        try:
            content = msgspec.json.decode(part)
        except (msgspec.DecodeError, RecursionError) as error:
            where = source if is_array else f"{source}, line {number}"
            raise InvalidRequest(
                f"{where}: {error}. Expected a JSON array, or an object on each line."
            ) from None
        if is_array:
            yield from ((f"index {index}", entry) for index, entry in enumerate(content))
        else:
            yield f"line {number}", content


def _from_object(place: str, entry: Any, columns: Columns) -> Question:
    if not isinstance(entry, dict):
        return Question(place=place, fault="not a JSON object")
    positions = columns.positions(list(entry))
    if positions is None:
        return Question(place=place, fault=columns.missing(list(entry)))
    values = list(entry.values())
    if nested := [list(entry)[at] for at in positions.values() if isinstance(values[at], dict | list)]:
        return Question(place=place, fault=f"{nested[0]!r} is not text")
    return _question(place, ["" if value is None else str(value) for value in values], positions)


def _from_csv(source: Path, text: str, columns: Columns) -> Iterator[Question]:
    lines = io.StringIO(text)
    header_line, separator, header, positions = _find_header(source, lines, columns)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    width = max(position for position, name in enumerate(header) if name.strip()) + 1
    line = header_line + 1
    try:
        for cells in reader:
            place, line = f"line {line}", header_line + reader.line_num + 1
            if not "".join(cells).strip() or [cell.strip() for cell in cells] == header:
                continue
            if "".join(cells[width:]).strip():
                fault = f"more cells than the header has; put quotes around text that holds {separator!r}"
                yield Question(place=place, fault=fault)
            else:
                yield _question(place, cells + [""] * (width - len(cells)), positions)
    except csv.Error as error:
        raise InvalidRequest(
            f"{source}, line {line}: {error}. Close each quote, and write a quote inside quotes twice."
        ) from None


def _find_header(
    source: Path, lines: Iterator[str], columns: Columns
) -> tuple[int, str, list[str], dict[str, int]]:
    """The first line that names both columns under some separator. Lines above it are a title."""
    widest: list[str] = []
    for number, line in enumerate(islice(lines, _MAX_LINES_ABOVE_HEADER), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            header = [cell.strip() for cell in cells]
            if positions := columns.positions(header):
                return number, separator, header, positions
            if len(widest) < 2 and len(header) > len(widest):
                widest = header
    raise InvalidRequest(
        f"{source} {columns.missing(widest)}. Add a header, or use --question-column and --sql-column."
    )


def _question(place: str, cells: Sequence[str], positions: Mapping[str, int]) -> Question:
    fields = {field: cells[position].strip() for field, position in positions.items()}
    split, difficulty = fields.pop("split", ""), fields.pop("difficulty", "")
    if split.lower() not in _SPLITS:
        return Question(place=place, fault=f"the split {split[:40]!r} is none of train, validation and test")
    return Question(
        place=place, split=_SPLITS[split.lower()], difficulty=difficulty.lower() or None, **fields
    )


def _key(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.casefold()) or header
