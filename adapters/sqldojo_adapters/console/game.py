"""One episode, from the opening observation to the counterexample."""

import sys
from contextlib import suppress
from typing import Any

import msgspec

from sqldojo import InvalidRequest
from sqldojo_adapters.blocking import SyncEpisode
from sqldojo_adapters.console.keyboard import Keyboard
from sqldojo_adapters.console.screen import Screen
from sqldojo_adapters.terminal import printable


class Game:
    def __init__(self, episode: SyncEpisode) -> None:
        self._episode = episode
        self._screen = Screen()
        self._keyboard = Keyboard(episode.episode.actions.tools, _read_line)
        self._opening = self._observation()

    def play(self) -> None:
        """Return when the episode ends, or the player leaves."""
        if sys.stdin.isatty():
            # Importing it gives `input` editing keys and a history. Windows has its own.
            with suppress(ImportError):
                import readline  # noqa: F401
        self._show_task()
        self._screen.say(f"\n{self._keyboard.help()}", "dim")
        while not self._episode.done:
            try:
                match self._keyboard.read():
                    case dict() as action:
                        self._step(action)
                    case "task":
                        self._show_task()
                    case "help":
                        self._screen.say(self._keyboard.help())
                    case _:
                        return
            except InvalidRequest as error:
                self._screen.complain(f"{error} No step was used.")
            except KeyboardInterrupt:
                if not sys.stdin.isatty():
                    raise
                self._screen.complain("\nCancelled. Ctrl-D or .quit leaves.")
            except EOFError:
                self._screen.say()
                return
        self._review()

    def _observation(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self._episode.observation))

    def _show_task(self) -> None:
        self._screen.say(f"{self._episode.episode.rules.description}\n")
        self._screen.opening(self._observation())

    def _step(self, action: dict[str, Any]) -> None:
        before = self._observation()
        result = self._episode.step(action)
        # What has stood since the opening, such as the schema, is not shown again.
        news = {
            name: value
            for name, value in self._observation().items()
            if not value == before.get(name) == self._opening.get(name)
        }
        self._screen.fields(news | {"reward": result.reward})
        self._screen.say()

    def _review(self) -> None:
        state = self._episode.state
        self._screen.ending(state)
        if (sql := self._episode.episode.last_wrong_sql) and (example := self._episode.explain(sql)):
            self._screen.counterexample(sql, example)
        if not state.solved:
            self._screen.sql("A right answer", self._episode.episode.task.reference)


def _read_line(prompt: str) -> str:
    line = input(printable(prompt))
    if not sys.stdin.isatty():
        # No terminal has echoed it.
        print(printable(line))
    return line.removeprefix("\ufeff")
