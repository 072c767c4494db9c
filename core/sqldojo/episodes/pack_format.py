"""The files of a data-only pack, format 1."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from sqldojo.episodes.pack import NAME_PATTERN
from sqldojo.episodes.task import Split
from sqldojo.judging.verdicts import Habit

PACK_FORMAT = 1
MANIFEST_NAME = "pack.toml"

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Text = Annotated[str, Meta(pattern=r"\S")]


class TaskRecord(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A task as a file holds it: `id` lacks the pack's name, and paths are relative to the pack's folder."""

    id: Name
    database: Text
    question: Text
    reference: Text
    other_references: tuple[Text, ...] = ()
    evidence: str = ""
    difficulty: str | None = None
    group: Name | None = None
    split: Split | None = None
    max_steps: Annotated[int, Meta(ge=1, le=1000)] | None = None
    hints: tuple[str, ...] = ()
    broken_query: Text | None = None
    bug_kind: str | None = None
    ignore_duplicates: bool = False
    hidden_databases: tuple[Text, ...] = ()
    relax: tuple[Habit, ...] = ()
    extra: dict[str, Any] = {}


class Manifest(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`pack.toml`."""

    format: int
    name: Name
    version: str
    rules: str
    description: str = ""
    grader: str | None = None
    tasks: tuple[Text, ...] = ()
    """Task files in order. If empty: tasks.toml, tasks.jsonl, then the files in tasks/ by name."""
    defaults: dict[str, Any] = {}
    """Values for the fields that a task leaves out."""
