"""Parses the command line, and calls a subcommand."""

from importlib import import_module
from typing import Annotated

import typer

from sqldojo import __version__

_MODULES = {
    "serve": "serve",
    "stdio": "stdio",
    "mcp": "mcp",
    "list": "listing",
    "play": "play",
    "grade": "grade",
    "check": "check",
    "prepare": "prepare",
    "new": "new",
    "import": "importing",
    "synth": "synth",
    "bugs": "bugs",
    "export": "export",
    "eval": "evaluate",
    "report": "report",
}


def _root(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """An environment for training and evaluating SQL agents."""
    if version:
        print(__version__)
        raise typer.Exit


def _commands_needed(first_argument: str) -> list[str]:
    """Importing only the command that was asked for keeps start-up short. Help and suggestions need all."""
    if first_argument in _MODULES:
        return [first_argument]
    return [] if first_argument == "--version" else list(_MODULES)


def parse_and_run(arguments: list[str]) -> None:
    app = typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True, rich_markup_mode=None
    )
    app.callback(invoke_without_command=True)(_root)
    for name in _commands_needed(arguments[0] if arguments else ""):
        app.command(name)(import_module(f"{__package__}.{_MODULES[name]}").command)
    app(prog_name="sqldojo")
