"""The playground at /web. It plays through the server's own /reset and /step, as an agent would."""

from starlette.routing import BaseRoute

from sqldojo_adapters.protocol.host import Host
from sqldojo_adapters.web.api import Api
from sqldojo_adapters.web.files import file_routes, is_public

EPISODE_PREFIX = "playground-"
"""How the ids of the page's episodes begin."""

__all__ = ["EPISODE_PREFIX", "is_public", "routes"]


def routes(host: Host) -> list[BaseRoute]:
    return [*Api(host).routes(), *file_routes()]
