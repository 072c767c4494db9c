"""The `sqldojo` command. Each subcommand is the function `command` of one module here."""

import atexit
import gc
import os
import sys

from sqldojo.errors import SqldojoError
from sqldojo_adapters.terminal import printable
from sqldojo_adapters.terminal import progress_on_stderr as progress_on_stderr
from sqldojo_adapters.terminal import tell as tell


def _run(arguments: list[str]) -> None:
    if len(arguments) == 2 and arguments[0] == "grade" and (arguments[1] == "-" or arguments[1][:1] != "-"):
        # There is nothing to parse, and the parser takes a tenth of a second.
        from sqldojo_adapters.cli.running import grade

        grade(arguments[1])
    else:
        from sqldojo_adapters.cli.parser import parse_and_run

        parse_and_run(arguments)


def main() -> None:
    # At the default threshold, collecting takes a good part of start-up.
    gc.set_threshold(20_000)
    # So does the last one, which nothing needs.
    atexit.register(gc.freeze)
    try:
        _run(sys.argv[1:])
    except* KeyboardInterrupt:
        raise SystemExit(130) from None
    except* BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None
    except* (SqldojoError, OSError) as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        print(f"sqldojo: {printable(str(error))}", file=sys.stderr)
        raise SystemExit(1) from None
