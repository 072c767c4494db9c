"""A typed OpenEnv client for the sql_arena rules. It needs the `openenv` extra."""

from collections.abc import Mapping
from typing import Any

import msgspec
from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient

from sqldojo import EpisodeState
from sqldojo_packs.sql_arena.rules import ArenaObservation


class SQLArenaAction(msgspec.Struct, frozen=True):
    sql_query: str


class SQLArenaEnv(EnvClient[SQLArenaAction, ArenaObservation, EpisodeState]):  # type: ignore[misc]
    """`base_url` is the server's root, which plays the pack sql_arena unless told otherwise, or `/<pack>`."""

    def __init__(self, base_url: str | None = None, **options: Any) -> None:
        # Generation can block the caller's loop for minutes, and a late pong would then end the episode.
        super().__init__(base_url, **{"websocket_ping_timeout_s": None, **options})

    async def _reset_async(self, **options: Any) -> Any:
        # `.sync()` calls this and passes `reset` by.
        return await super()._reset_async(**{"rules": "sql_arena", **options})

    def _set_base_url(self, base_url: str) -> None:
        super()._set_base_url(base_url)
        self._ws_url += "?default_pack=sql_arena"

    def _step_payload(self, action: SQLArenaAction | Mapping[str, Any]) -> Any:
        return msgspec.to_builtins(action)

    def _parse_result(self, payload: dict[str, Any]) -> "StepResult[ArenaObservation]":
        observation = msgspec.convert(payload["observation"], ArenaObservation)
        return StepResult(observation=observation, reward=payload["reward"], done=payload["done"])

    def _parse_state(self, payload: dict[str, Any]) -> EpisodeState:
        return msgspec.convert(payload, EpisodeState)
