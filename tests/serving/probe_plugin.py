"""A plugin that does on request what is hard to provoke: wait, fail, print, and reply at length."""

import os
import subprocess
import sys

import anyio
from msgspec import Struct

from sqldojo import Action, Database, Pack, Rules, Task, Turn, hookimpl

VISIBLE_SECRET = "okapi-5521"
HIDDEN_SECRET = "zebra-7731"
_SCHEMA = "CREATE TABLE animals (id INTEGER PRIMARY KEY, name TEXT NOT NULL, legs INTEGER NOT NULL);"
_VISIBLE = Database(
    script=f"{_SCHEMA} INSERT INTO animals VALUES (1, '{VISIBLE_SECRET}', 4), (2, 'emu', 2), (3, 'ant', 6);"
)
_HIDDEN = Database(script=f"{_SCHEMA} INSERT INTO animals VALUES (777, '{HIDDEN_SECRET}', 4);")


class Submit(Action, frozen=True, tag="submit"):
    """Submit a query."""

    sql_query: str


class Wait(Action, frozen=True, tag="wait"):
    """Create the file `started` in a folder, then wait for the file `go`."""

    folder: str


class Talk(Action, frozen=True, tag="talk"):
    """Answer with this many characters, and note it on standard error."""

    size: int


class Shout(Action, frozen=True, tag="shout"):
    """Write to standard output in every way."""


class Crash(Action, frozen=True, tag="crash"):
    """Raise an exception."""


class Seen(Struct):
    text: str = ""


class Probe(Rules):
    name = "probe"
    actions = (Submit, Wait, Talk, Shout, Crash)
    observation = Seen
    grader = "exact"
    default_max_steps = 100_000

    async def start(self, context):
        return Turn(observation=Seen())

    async def step(self, context, memory, action):
        match action:
            case Submit(sql):
                grade = await context.grade(sql)
                return Turn(observation=Seen(), reward=grade.score, done=grade.correct, grade=grade)
            case Wait(folder):
                await anyio.Path(folder, "started").touch()
                while not await anyio.Path(folder, "go").exists():
                    await anyio.sleep(0.01)
            case Talk(size):
                print("talked", file=sys.stderr, flush=True)
                return Turn(observation=Seen("x" * size))
            case Shout():
                print("noise from print")
                print("noise from the original stream", file=sys.__stdout__, flush=True)
                os.write(1, b"noise from the descriptor\n")
                subprocess.run([sys.executable, "-S", "-c", "print('noise from a child')"], check=True)
            case Crash():
                raise ZeroDivisionError("on purpose")
        return Turn(observation=Seen())


@hookimpl
def sqldojo_rules():
    print("noise while loading")
    return [Probe()]


@hookimpl
def sqldojo_packs():
    four_legs = Task(
        id="four_legs",
        database=_VISIBLE,
        hidden_databases=(_HIDDEN,),
        question="Name the animals with four legs.",
        reference="SELECT name FROM animals WHERE legs = 4",
        broken_query="SELECT name FROM animals WHERE legs = 2",
        hints=("the first hint", "the second hint", "the third hint"),
    )
    broken = Task(id="broken", database=_VISIBLE, question="?", reference="SELECT wings FROM animals")
    return [Pack("zoo", [four_legs, broken], rules="probe")]
