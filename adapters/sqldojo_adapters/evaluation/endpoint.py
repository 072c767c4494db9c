"""Asks an OpenAI-compatible endpoint for replies, through rate limits and outages."""

import json
import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import msgspec
import openai
from msgspec import Struct

from sqldojo_adapters.evaluation.address import Address
from sqldojo_adapters.evaluation.policies import Outage, PolicyError, Reply, SetUpError
from sqldojo_adapters.text import Message

_FIRST_WAIT_SECONDS = 0.5
_LONGEST_BACKOFF_SECONDS = 30
_LONGEST_ASKED_WAIT_SECONDS = 120
_RETRIED_STATUSES = (408, 409, 425, 429)
_MAX_ERROR_CHARACTERS = 300


class Sampling(Struct, frozen=True):
    """What is asked of the model. A value of None is left to the endpoint."""

    model: str
    temperature: float | None = None
    max_tokens: int | None = None
    extra_body: dict[str, Any] | None = None


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


class _Passing(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.wait = 0.0
        with suppress(ValueError):
            self.wait = min(_LONGEST_ASKED_WAIT_SECONDS, max(0.0, float(retry_after)))


class Endpoint:
    """Retries are made here, since the client's own miss a 200 with no reply and a body that trickles."""

    def __init__(
        self,
        client: openai.AsyncOpenAI,
        address: Address,
        sampling: Sampling,
        timeout: float,
        retries: int,
        notify: Callable[[str], None],
    ) -> None:
        self._client = client
        self._address = address
        self._sampling = sampling
        self._timeout = timeout
        self._retries = retries
        self._notify = notify
        self._causes_told: set[str] = set()
        self._has_replied = False

    async def reply(self, messages: Sequence[Message]) -> Reply:
        tries = 0
        while True:
            tries += 1
            try:
                return await self._try(messages)
            except _Passing as failure:
                if tries > self._retries:
                    raise Outage(f"{failure} (tries: {tries})") from None
                if (kind := str(failure).partition(":")[0]) not in self._causes_told:
                    self._causes_told.add(kind)
                    self._notify(f"Retrying. {failure}")
                backoff = min(_FIRST_WAIT_SECONDS * 2 ** min(tries - 1, 10), _LONGEST_BACKOFF_SECONDS)
                await anyio.sleep(max(failure.wait, backoff * random.uniform(0.75, 1)))

    async def _try(self, messages: Sequence[Message]) -> Reply:
        try:
            with anyio.fail_after(self._timeout):
                response = await self._client.chat.completions.with_raw_response.create(
                    **self._request(messages)
                )
        except TimeoutError:
            raise _Passing(f"The endpoint gave no reply in {self._timeout:g} s.") from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIError as error:
            cause = self._quote(repr(error.__cause__ or error))
            raise _Passing(f"Cannot reach {self._address.public_url}: {cause}") from None
        reply = self._read(response.text)
        self._has_replied = True
        return reply

    def _request(self, messages: Sequence[Message]) -> dict[str, Any]:
        sampling = self._sampling
        # OpenAI's reasoning models refuse the old name, and many other servers know no other.
        limit = "max_completion_tokens" if self._address.host == "api.openai.com" else "max_tokens"
        request = {
            "model": sampling.model,
            # Some servers refuse a conversation that holds an empty message.
            "messages": [m if m["content"].strip() else {**m, "content": "(empty)"} for m in messages],
            "temperature": sampling.temperature,
            limit: sampling.max_tokens,
            "extra_body": sampling.extra_body,
        }
        return {name: value for name, value in request.items() if value is not None}

    def _refusal(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        cause = f"The endpoint answered {status}: {self._quote(error.response.text)}"
        if status in _RETRIED_STATUSES or status >= 500:
            return _Passing(cause, error.response.headers.get("retry-after", ""))
        if status not in (401, 402, 403, 404, 405):
            return PolicyError(cause)
        if self._has_replied:
            return Outage(cause)
        if status in (404, 405):
            return SetUpError(f"{cause}\nCheck the model's name and the base URL, which often ends in /v1.")
        return SetUpError(f"{cause}\nCheck {self._address.key_variable}.")

    def _read(self, body: str) -> Reply:
        try:
            choice = msgspec.convert(json.loads(body), _Completion).choices[0]
        except (ValueError, msgspec.ValidationError, IndexError, RecursionError):
            raise _Passing(f"The endpoint sent no completion: {self._quote(body)}") from None
        content = choice.message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        # A model that ends its turn in silence has answered, and asking again would flatter it.
        if choice.finish_reason in ("error", "abort") or not (text or choice.finish_reason):
            raise _Passing(f"The endpoint sent an unfinished completion: {self._quote(body)}")
        text = self._address.redact_reply(text).encode(errors="replace").decode()
        return Reply(text, cut=choice.finish_reason == "length")

    def _quote(self, text: str) -> str:
        return " ".join(self._address.redact(text)[:_MAX_ERROR_CHARACTERS].split()) or "(empty)"


@asynccontextmanager
async def open_endpoint(
    address: Address, sampling: Sampling, *, timeout: float, retries: int, notify: Callable[[str], None]
) -> AsyncIterator[Endpoint]:
    """`timeout` is the seconds for one try. `notify` is told of the first retry of each kind."""
    async with openai.AsyncOpenAI(
        base_url=address.url,
        # The client insists on a key, and local servers ignore it.
        api_key=address.key or "none",
        default_query=address.query,
        timeout=None,
        max_retries=0,
    ) as client:
        yield Endpoint(client, address, sampling, timeout, retries, notify)
