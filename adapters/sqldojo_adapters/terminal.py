"""Messages and progress for a terminal, which text from databases, packs and models must not drive."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# JSON itself escapes the controls below U+0020, but not these.
_HIGH_CONTROLS = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROLS = re.compile(rf"[\x00-\x08\x0b-\x1f{_HIGH_CONTROLS}\ud800-\udfff]")
_CONTROLS_IN_JSON = re.compile(f"[{_HIGH_CONTROLS}]")


def printable(text: str) -> str:
    """`text` with control characters spelt out. Give rich the result as `Text`, so that it is not markup."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def printable_json(data: bytes) -> bytes:
    """The same JSON values, with every control character escaped."""
    if data.isascii() and b"\x7f" not in data:
        return data
    return _CONTROLS_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", data.decode()).encode()


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def progress_on_stderr(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. Elsewhere, such as in a CI log, a line for each fifth of a long job."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if console.is_terminal:
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as progress:
            bar = progress.add_task(label, total=None)
            yield lambda done, total: progress.update(bar, completed=done, total=total)
        return

    def print_line(done: int, total: int) -> None:
        if done == total or done % max(total // 5 + 1, 50) == 0:
            console.out(f"{label} {done}/{total}", highlight=False)

    yield print_line
