"""`sqldojo stdio`."""

from sqldojo_adapters.cli.options import LogPath, PackFolders, Workers
from sqldojo_adapters.cli.running import run
from sqldojo_adapters.cli.serve import IdleSeconds, MaxEpisodes, load_registry
from sqldojo_adapters.protocol.episode_table import DEFAULT_IDLE_SECONDS, DEFAULT_MAX_EPISODES, EpisodeTable
from sqldojo_adapters.protocol.host import Host
from sqldojo_adapters.stdio.conversation import converse
from sqldojo_adapters.stdio.pipes import claim_standard_streams


def command(
    pack: PackFolders = None,
    workers: Workers = None,
    log: LogPath = None,
    max_episodes: MaxEpisodes = DEFAULT_MAX_EPISODES,
    idle_seconds: IdleSeconds = DEFAULT_IDLE_SECONDS,
) -> None:
    """Play episodes as JSON lines on standard input and output."""
    # Before any plugin is imported, since one may print as it loads.
    source, sink = claim_standard_streams()
    table = EpisodeTable(max_episodes, idle_seconds)
    host = Host({"registry": load_registry(pack), "workers": workers, "log": log}, table)
    run(lambda: converse(host, source, sink))
