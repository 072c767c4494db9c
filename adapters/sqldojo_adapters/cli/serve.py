"""`sqldojo serve`."""

import os
import sys
from typing import Annotated

import typer

from sqldojo import Registry
from sqldojo_adapters.cli.options import LogPath, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.protocol.episode_table import DEFAULT_IDLE_SECONDS, DEFAULT_MAX_EPISODES
from sqldojo_adapters.terminal import tell

MaxEpisodes = Annotated[int, typer.Option(min=1, help="How many episodes may be open at once.")]
IdleSeconds = Annotated[float, typer.Option(help="Forget an episode after this long without a request.")]


def load_registry(folders: PackFolders) -> Registry:
    """Everything to serve. A given pack that is malformed stops the command, and not a client's reset."""
    registry = Registry(packs=folders or [])
    for name in registry.added_packs:
        registry.packs[name].index()
    for problem in registry.problems:
        tell(f"sqldojo: plugin {problem.plugin!r} is broken: {problem.cause}")
    return registry


def command(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = 7860,
    pack: PackFolders = None,
    workers: Workers = None,
    log: LogPath = None,
    token: Annotated[
        str | None, typer.Option(help="Require this bearer token. SQLDOJO_TOKEN keeps it out of `ps`.")
    ] = None,
    reveal_answers: Annotated[
        bool, typer.Option("--reveal-answers", help="Show counterexamples and the log without the key.")
    ] = False,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="On loopback, also answer as NAME. Repeatable.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Let this site's pages connect. Repeatable.")
    ] = None,
    max_episodes: MaxEpisodes = DEFAULT_MAX_EPISODES,
    idle_seconds: IdleSeconds = DEFAULT_IDLE_SECONDS,
) -> None:
    """Serve episodes over HTTP and WebSocket, as an OpenEnv environment."""
    from sqldojo_adapters.server import create_app
    from sqldojo_adapters.server.application import KEY_VARIABLE
    from sqldojo_adapters.server.guard import ANY_HOST, is_local
    from sqldojo_adapters.server.run import listen, serve

    with listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        app = create_app(
            token=token,
            reveal_answers=reveal_answers,
            allowed_hosts=[*(allow_host or []), host] if is_local(address) else [ANY_HOST],
            allowed_origins=allow_origin or [],
            max_episodes=max_episodes,
            idle_seconds=idle_seconds,
            registry=load_registry(pack),
            workers=workers,
            log=log,
        )
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        # Not every browser opens the address that stands for all of a machine's.
        page = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:") + "/web"
        if app.key is None:
            note = f"The playground shows answers to everyone: {page}"
        else:
            # A key that outlives the process is kept out of its logs.
            key = f"${KEY_VARIABLE}" if KEY_VARIABLE in os.environ else app.key
            note = f"The playground, with your key to counterexamples and the log: {page}#key={key}"
        greeting = f"Serving on {url}\n{note}"
        run(lambda: serve(app, listener, lambda: print(greeting, file=sys.stderr, flush=True)))
