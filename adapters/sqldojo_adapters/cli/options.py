"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PackArgument = Annotated[str, typer.Argument(metavar="PACK", help="An installed pack's name, or a folder.")]
PackFolders = Annotated[
    list[Path] | None, typer.Option("--pack", metavar="DIR", help="Add a pack folder. Repeatable.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core, up to 8.")]
Mask = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Give this column stand-in values too. Repeatable."),
]
NoMask = Annotated[
    list[str] | None,
    typer.Option(
        "--no-mask", metavar="COLUMN", help="Keep this column's real values; '*' for all. Repeatable."
    ),
]
LogPath = Annotated[Path | None, typer.Option("--log", metavar="LOG", help="Record episodes here.")]
