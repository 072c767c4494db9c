"""Tasks."""

from datetime import UTC, date, datetime
from functools import cached_property
from hashlib import blake2b
from typing import Annotated, Any, Generic, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import force_setattr, replace

from sqldojo.engines.database import DEFAULT_ENGINE, DEFAULT_NOW, Database
from sqldojo.errors import NotFound
from sqldojo.judging.verdicts import RULE_KINDS, Problem
from sqldojo.sql.scripts import is_write

NAME_PATTERN = r"^\w[\w.-]{0,119}\Z"
NAME_RULE = "at most 120 letters, digits, '_', '.' and '-', and not start with '.' or '-'"

Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
Text = Annotated[str, Meta(pattern=r"\S")]
Source = TypeVar("Source")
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


def as_moment(value: object) -> datetime:
    """A task's `now` in UTC, from a date, a time or ISO text. One with no zone is in UTC already."""
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else str(value).strip())
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"`now` must be a date or time such as 2025-06-15 12:00, not {value!r:.100}"
        ) from None
    return DEFAULT_NOW if moment == DEFAULT_NOW else moment


class TaskFields(Struct, Generic[Source], frozen=True, kw_only=True):
    """What a task has, in memory and in a file. docs/packs.md describes each field."""

    id: Name
    database: Source
    question: str = ""
    reference: Text
    other_references: tuple[Text, ...] = ()
    evidence: str = ""
    difficulty: str | None = None
    group: Name | None = None
    split: Split | None = None
    """If None: that of a task with the same reference that names one, else one drawn from the reference."""
    max_steps: Annotated[int, Meta(ge=1, le=1000)] | None = None
    hints: tuple[str, ...] = ()
    broken_query: Text | None = None
    bug_kind: str | None = None
    ignore_duplicates: bool = False
    hidden_databases: tuple[Source, ...] = ()
    relax: tuple[str, ...] = ()
    invariants: tuple[Text, ...] = ()
    now: datetime = DEFAULT_NOW
    ignore_order: bool = False
    extra_columns: bool = False
    tolerance: Annotated[float, Meta(ge=0, le=1e300)] | None = None
    engine: str = DEFAULT_ENGINE
    extra: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.now is not DEFAULT_NOW:
            force_setattr(self, "now", as_moment(self.now))
        for name in () if isinstance(self.relax, str) else self.relax:
            if (kind := name.partition(":")[0]) not in RULE_KINDS:
                raise ValueError(f"`relax`: {NotFound.among('kind of rule', kind, RULE_KINDS)}")


class Task(TaskFields[Database], frozen=True, kw_only=True, dict=True):
    """A question about a database, and its answer. Its `id` is `pack/name`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        force_setattr(self, "database", self._as_own(self.database))
        if self.hidden_databases and not isinstance(self.hidden_databases, str):
            force_setattr(self, "hidden_databases", tuple(map(self._as_own, self.hidden_databases)))

    def _as_own(self, database: Database) -> Database:
        # What is no Database is left for the pack to report, with the task's name.
        if not isinstance(database, Database) or (database.engine, database.now) == (self.engine, self.now):
            return database
        return replace(database, engine=self.engine, now=self.now)

    @cached_property
    def writes(self) -> bool:
        """Whether it is solved by changing the database."""
        return is_write(self.reference)

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @cached_property
    def problem(self) -> Problem:
        references = (self.reference, *self.other_references)
        return Problem(
            self.database,
            references,
            self.hidden_databases,
            self.ignore_duplicates,
            self.relax,
            self.invariants,
            self.ignore_order,
            self.extra_columns,
            self.tolerance,
        )


class TaskInfo(Struct, frozen=True, gc=False):
    """What a listing may show of a task. It reveals nothing about the answer."""

    id: str
    difficulty: str | None
    split: Split
    group: str | None

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]
