"""Reads Spider's and BIRD's own files."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from sqldojo import InvalidRequest, quote_name
from sqldojo_adapters.authoring.hardness import spider_hardness
from sqldojo_adapters.authoring.questions import Question
from sqldojo_adapters.authoring.tables import json_entries

T = TypeVar("T")


class _SpiderEntry(Struct):
    db_id: str
    question: str
    query: str
    sql: Any = None

    def as_question(self, place: str) -> Question:
        difficulty = spider_hardness(self.sql)
        return Question(
            place=place, text=self.question, sql=self.query, db_id=self.db_id, difficulty=difficulty
        )


class _BirdEntry(Struct):
    db_id: str
    question: str
    sql: str = field(name="SQL")
    evidence: str | None = None
    difficulty: str | None = None

    def as_question(self, place: str) -> Question:
        return Question(
            place=place,
            text=self.question,
            sql=self.sql,
            db_id=self.db_id,
            evidence=self.evidence or "",
            difficulty=self.difficulty or None,
        )


def read_dataset(layout: str, source: Path, text: str) -> list[Question]:
    kind = _SpiderEntry if layout == "spider" else _BirdEntry
    questions = []
    for place, entry in json_entries(source, text):
        try:
            questions.append(msgspec.convert(entry, kind).as_question(place))  # type: ignore[attr-defined]
        except msgspec.ValidationError as error:
            questions.append(Question(place=place, fault=f"not in {layout}'s layout: {error}"))
    return questions


class _TablesEntry(Struct):
    """One database of `tables.json`. Keys are positions in the list of columns."""

    db_id: str
    table_names_original: list[str]
    column_names_original: list[tuple[int, str]]
    column_types: list[str]
    primary_keys: list[int | list[int]] = []
    foreign_keys: list[tuple[int, int]] = []


def empty_database_scripts(source: Path, text: str) -> dict[str, str]:
    """For each database in a `tables.json`, the script that creates its tables."""
    try:
        return {entry.db_id: _script(entry) for entry in msgspec.json.decode(text, type=list[_TablesEntry])}
    except (msgspec.MsgspecError, IndexError, RecursionError) as error:
        raise InvalidRequest(f"{source} is not a tables.json of Spider or BIRD: {error}") from None


def _script(entry: _TablesEntry) -> str:
    tables, columns = entry.table_names_original, entry.column_names_original
    names = [quote_name(name) for _, name in columns]
    keys = [key for keys in entry.primary_keys for key in (keys if isinstance(keys, list) else [keys])]
    statements = []
    for number, table in enumerate(tables):
        if table.lower().startswith("sqlite_"):
            continue
        own = [position for position, (owner, _) in enumerate(columns) if owner == number]
        parts = [f"{names[position]} {_sql_type(entry.column_types[position])}".strip() for position in own]
        if primary := [names[key] for key in keys if key in own]:
            parts.append(f"PRIMARY KEY ({', '.join(primary)})")
        parts += [
            f"FOREIGN KEY ({names[child]}) "
            f"REFERENCES {quote_name(tables[columns[parent][0]])} ({names[parent]})"
            for child, parent in entry.foreign_keys
            if child in own
        ]
        statements.append(f"CREATE TABLE {quote_name(table)} (\n  " + ",\n  ".join(parts) + "\n);\n")
    return "".join(statements)


def _sql_type(word: str) -> str:
    return {"number": "NUMERIC", "others": ""}.get(word, word.upper() if word.isalpha() else "")
