"""`sqldojo mcp`."""

from importlib.util import find_spec
from typing import Annotated

import typer

from sqldojo import Registry, SqldojoError
from sqldojo_adapters.cli.options import LogPath, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.dojo import Dojo
from sqldojo_adapters.pack_lookup import open_pack
from sqldojo_adapters.stdio.pipes import claim_standard_streams


def command(
    pack: Annotated[
        str | None, typer.Argument(metavar="[PACK]", help="Play only this installed pack or folder.")
    ] = None,
    rules: Annotated[
        str | None, typer.Option(metavar="NAME", help="Play only these rules. Default: those of PACK.")
    ] = None,
    packs: PackFolders = None,
    workers: Workers = None,
    log: LogPath = None,
) -> None:
    """Serve episodes as MCP tools on standard input and output."""
    if find_spec("mcp") is None:
        raise SqldojoError('This needs the MCP SDK. In the project\'s folder, run: pip install ".[mcp]"')
    from sqldojo_adapters.mcp_stdio.server import serve
    from sqldojo_adapters.mcp_stdio.toolbox import Toolbox

    source, sink = claim_standard_streams()
    registry, only = open_pack(pack, packs) if pack else (Registry(packs=packs or ()), None)
    if only:
        rules = rules or only.rules

    async def main() -> None:
        async with Dojo(registry=registry, workers=workers, log=log) as dojo:
            await serve(Toolbox(dojo.kernel, pack=only.name if only else None, rules=rules), source, sink)

    run(main)
