"""A typed OpenEnv client for the sql_tutor rules. It needs the `openenv` extra."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from openenv.core.client_types import StepResult
from openenv.core.env_client import EnvClient

from sqldojo import EpisodeState
from sqldojo_packs.sql_tutor.rules import TutorObservation


class SQLAction(msgspec.Struct, frozen=True, kw_only=True):
    action_type: Literal["submit_fix", "request_hint"] = "submit_fix"
    sql_query: str | None = None


class SQLTutorEnv(EnvClient[SQLAction, TutorObservation, EpisodeState]):  # type: ignore[misc]
    """`base_url` is the server's root, which plays the pack sql_tutor unless told otherwise, or `/<pack>`."""

    def __init__(self, base_url: str | None = None, **options: Any) -> None:
        # Generation can block the caller's loop for minutes, and a late pong would then end the episode.
        super().__init__(base_url, **{"websocket_ping_timeout_s": None, **options})

    async def _reset_async(self, **options: Any) -> Any:
        # `.sync()` calls this and passes `reset` by.
        return await super()._reset_async(**{"rules": "sql_tutor", **options})

    def _set_base_url(self, base_url: str) -> None:
        super()._set_base_url(base_url)
        self._ws_url += "?default_pack=sql_tutor"

    def _step_payload(self, action: SQLAction | Mapping[str, Any]) -> Any:
        return msgspec.to_builtins(action)

    def _parse_result(self, payload: dict[str, Any]) -> "StepResult[TutorObservation]":
        observation = msgspec.convert(payload["observation"], TutorObservation)
        return StepResult(observation=observation, reward=payload["reward"], done=payload["done"])

    def _parse_state(self, payload: dict[str, Any]) -> EpisodeState:
        return msgspec.convert(payload, EpisodeState)
