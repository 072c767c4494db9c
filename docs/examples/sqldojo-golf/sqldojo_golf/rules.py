from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from sqldojo import Action, Context, Rules, Turn, quote_name
from sqldojo_golf.grader import par


class Putt(Action, frozen=True, tag="putt"):
    """Submit a query. A right one ends the round."""

    sql_query: Annotated[str, Meta(description="One SQLite SELECT statement.")]


class Peek(Action, frozen=True, tag="peek"):
    """See the first rows of a table."""

    table: Annotated[str, Meta(description="The table's name.")]
    rows: Annotated[int, Meta(ge=1, le=20, description="How many rows to show.")] = 3


class GolfObservation(Struct, frozen=True, kw_only=True):
    schema_description: str
    question: str
    par: int
    query_result: str | None = None
    feedback: str = ""
    steps_remaining: int


class GolfRules(Rules):
    name = "golf"
    description = "Answer the question with a short SQLite query. Par counts all characters but white space."
    actions = (Putt, Peek)
    observation = GolfObservation
    grader = "brevity"
    default_max_steps = 4

    async def start(self, context: Context) -> Turn:
        opening = GolfObservation(
            schema_description=(await context.schema()).description,
            question=context.task.question,
            par=par(context.task),
            steps_remaining=context.steps_remaining,
        )
        return Turn(observation=opening, memory=opening)

    async def step(self, context: Context, memory: GolfObservation, action: Putt | Peek) -> Turn:
        blank = replace(memory, steps_remaining=context.steps_remaining)
        if isinstance(action, Peek):
            sql = f"SELECT * FROM {quote_name(action.table)} LIMIT {action.rows}"
            result = await context.query(sql)
            observation = replace(blank, query_result=result.as_table(), feedback=result.error or "")
            return Turn(observation=observation, memory=memory, sql=sql, result=result)
        grade = await context.grade(action.sql_query)
        table = grade.result.as_table() if grade.result else None
        return Turn(
            observation=replace(blank, query_result=table, feedback=grade.reason),
            memory=memory,
            reward=grade.score,
            score=grade.score,
            done=grade.correct,
            sql=action.sql_query,
            grade=grade,
        )
