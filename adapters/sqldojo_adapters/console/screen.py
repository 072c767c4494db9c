"""Shows observations, results and counterexamples to a person."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from sqldojo import Counterexample, EpisodeState, QueryResult
from sqldojo_adapters.terminal import printable

# A field longer than this goes first, so that it does not push the question off the screen.
_LONG_FIELD_LINES = 15
_SQL_FIELD_ENDINGS = ("sql", "query", "schema", "schema_description")


class Screen:
    """All text is passed to rich as `Text`, so that none of it is read as markup."""

    def __init__(self) -> None:
        self._out = Console(soft_wrap=True)
        self._messages = Console(soft_wrap=True, stderr=True)

    def say(self, text: str = "", style: str = "") -> None:
        self._out.print(Text(printable(text), style))

    def complain(self, text: str) -> None:
        self._messages.print(Text(printable(text), "red"))

    def opening(self, observation: Mapping[str, Any]) -> None:
        filled = {name: value for name, value in observation.items() if value}
        self.fields(dict(sorted(filled.items(), key=lambda field: not _is_long(field[1]))))

    def fields(self, fields: Mapping[str, Any]) -> None:
        for name, value in fields.items():
            if value is None or value in ("", [], (), {}):
                continue
            label, text = name.replace("_", " ").capitalize(), _spell(value)
            if name.endswith(_SQL_FIELD_ENDINGS):
                self.sql(label, text)
            elif "\n" in text:
                self._block(label, Text(printable(text)))
            else:
                self._out.print(Text.assemble((printable(f"{label}: "), "bold"), printable(text)))

    def sql(self, label: str, text: str) -> None:
        highlighter = Syntax("", "sql", theme="ansi_dark")
        self._block(label, highlighter.highlight(printable(text.strip())))

    def ending(self, state: EpisodeState) -> None:
        steps = f"{state.step_count} step{'' if state.step_count == 1 else 's'}"
        verdict, style = ("Solved in", "bold green") if state.solved else ("Not solved after", "bold red")
        self.say(f"{verdict} {steps}. Score {state.score:g}, total reward {state.total_reward:g}.", style)

    def counterexample(self, sql: str, example: Counterexample) -> None:
        self.say()
        self.sql("Your last wrong query", sql)
        rows = f"{example.row_count:,} row{'' if example.row_count == 1 else 's'}"
        self.sql(f"It is wrong on this database of {rows}", example.setup_sql)
        self._result("The right result", example.expected)
        self._result("Your result", example.actual)

    def _result(self, label: str, result: QueryResult) -> None:
        self._block(label, Text(printable(result.error or result.as_table())))

    def _block(self, label: str, body: Text) -> None:
        body.rstrip()
        self.say(f"{label}:", "bold")
        self._out.print(body, end="\n\n")


def _is_long(value: object) -> bool:
    return isinstance(value, str) and value.count("\n") > _LONG_FIELD_LINES


def _spell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_spell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        is_simple = all(not isinstance(item, dict | list | tuple) and " " not in str(item) for item in value)
        return (", " if is_simple else "\n").join(map(_spell, value))
    return str(value).strip("\n")
