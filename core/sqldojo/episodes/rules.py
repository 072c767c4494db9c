"""The contract for rules."""

from abc import ABC, abstractmethod
from typing import Any

from msgspec import Struct

from sqldojo.episodes.grading import Attempt, Grade, Grader, run_grader
from sqldojo.episodes.task import Task
from sqldojo.judging.judge import Judge
from sqldojo.sql.schema import Schema
from sqldojo.sql.values import QueryResult

PREVIEW_ROWS = 20


class Action(Struct, frozen=True, tag_field="action_type", forbid_unknown_fields=True):
    """The base of action types: `class Submit(Action, frozen=True, tag="submit")`.

    The tag names the action, and its tool. The docstring and each field's `Meta(description=...)`
    are what a model reads about it.
    """


class Turn(Struct, frozen=True, kw_only=True):
    """What rules answer to a start or a step."""

    observation: Struct
    memory: Any = None
    """Handed back at the next step. Make a new value each time, so that a cancelled step leaves no trace."""
    reward: float = 0.0
    done: bool = False
    score: float = 0.0
    """How well the episode has gone so far, from 0 to 1."""
    sql: str | None = None
    """The query that this step ran."""
    grade: Grade | None = None
    """Its grade, if it was graded."""
    result: QueryResult | None = None
    """Its first rows, if it was not."""


class Context(Struct, frozen=True):
    """What rules know and can do during one turn."""

    task: Task
    seed: int
    step: int
    """0 at the start, then the number of the step being taken."""
    max_steps: int
    grader: Grader
    judge: Judge

    @property
    def steps_remaining(self) -> int:
        """How many steps are left after this one."""
        return self.max_steps - self.step

    async def schema(self) -> Schema:
        return await self.judge.schema(self.task.database)

    async def expected_columns(self) -> tuple[str, ...]:
        return await self.judge.expected_columns(self.task.problem)

    async def indexes_and_triggers(self) -> str | None:
        """Their CREATE statements, if the task writes. No query's result depends on them."""
        if not self.task.writes:
            return None
        tables = (await self.schema()).tables
        found = [
            sql for table in tables for sql in (*(index.sql for index in table.indexes), *table.triggers)
        ]
        return "\n".join(f"{sql};" for sql in found) or None

    async def query(self, sql: str, after: tuple[str, ...] = ()) -> QueryResult:
        """Run a query or schema look-up on the visible database, ungraded.

        If the task writes, so may `sql`, on a copy where the scripts `after` have run. It gives the changes.
        """
        like = self.task.problem if self.task.writes else None
        return await self.judge.query(
            self.task.database, sql, preview_rows=PREVIEW_ROWS, like=like, after=after
        )

    async def grade(self, sql: str) -> Grade:
        return await run_grader(self.grader, Attempt(self.task, sql, self.judge, PREVIEW_ROWS))


class Rules(ABC):
    """The actions, observations and rewards of an episode. One instance serves all episodes at once."""

    name: str
    description: str = ""
    """How to play, in words for a model."""
    actions: tuple[type[Action], ...]
    """The first is meant when an action gives no `action_type`."""
    answer: type[Action] | None = None
    """The action that submits a query as the answer. If None, the last one that takes just a query."""
    observation: type[Struct]
    grader: str
    """The grader to use unless the pack names one."""
    requires: tuple[str, ...] = ("question",)
    """The task fields that must be filled."""
    default_max_steps: int = 5
    """The kernel ends an episode after this many. Under its pack's rules, a task may set its own limit."""

    @abstractmethod
    async def start(self, context: Context) -> Turn: ...

    @abstractmethod
    async def step(self, context: Context, memory: Any, action: Any) -> Turn:
        """`action` is an instance of one of `actions`."""
