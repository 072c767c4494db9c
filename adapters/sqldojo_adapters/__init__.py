"""Ways to drive the kernel. The in-process API is here; the server and the rest are submodules."""

from sqldojo_adapters.blocking import SyncDojo, SyncEpisode
from sqldojo_adapters.dojo import Dojo

__all__ = ["Dojo", "SyncDojo", "SyncEpisode"]
