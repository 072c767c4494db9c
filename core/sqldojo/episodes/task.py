"""Tasks."""

from hashlib import blake2b
from typing import Any, Literal

from msgspec import Struct

from sqldojo.judging.verdicts import Habit, Problem
from sqldojo.sandbox.database import Database

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")


def split_for(reference: str) -> Split:
    """A stable 80/10/10 split. Tasks that share a reference, however it is laid out, share a split."""
    return split_by_key(reference_key(reference))


def reference_key(reference: str) -> int:
    text = reference.encode(errors="replace").lower().translate(None, b" \t\r\n;'\"`")
    return int.from_bytes(blake2b(text, digest_size=8).digest())


def split_by_key(key: int) -> Split:
    tenth = key % 10
    return "test" if tenth == 0 else "validation" if tenth == 1 else "train"


def same_label(wanted: str | None, actual: str | None) -> bool:
    """Whether a filter lets a label through. People type `Easy` on one task and `easy` on the next."""
    return wanted is None or (actual is not None and wanted.strip().casefold() == actual.strip().casefold())


class Task(Struct, frozen=True, kw_only=True):
    """A question about a database, and its answer. docs/packs.md describes each field."""

    id: str
    """`pack/name`."""
    database: Database
    reference: str
    question: str = ""
    other_references: tuple[str, ...] = ()
    evidence: str = ""
    difficulty: str | None = None
    group: str | None = None
    split: Split | None = None
    """If None: that of a task with the same reference that names one, else one drawn from the reference."""
    max_steps: int | None = None
    hints: tuple[str, ...] = ()
    broken_query: str | None = None
    bug_kind: str | None = None
    ignore_duplicates: bool = False
    hidden_databases: tuple[Database, ...] = ()
    relax: tuple[Habit, ...] = ()
    extra: dict[str, Any] = {}

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def problem(self) -> Problem:
        references = (self.reference, *self.other_references)
        return Problem(self.database, references, self.hidden_databases, self.ignore_duplicates, self.relax)


class TaskInfo(Struct, frozen=True, gc=False):
    """What a listing may show of a task. It reveals nothing about the answer."""

    id: str
    difficulty: str | None
    split: Split
    group: str | None

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]
