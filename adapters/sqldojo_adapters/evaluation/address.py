"""Where a model is served, and which secrets go there."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from sqldojo import InvalidRequest

# Not hf.space: anyone can serve a Space, and read the tokens that it is sent.
_HUGGING_FACE_HOST = re.compile(r"([a-z0-9-]+\.)*(huggingface\.co|endpoints\.huggingface\.cloud)")
_NAMES_A_KEY = re.compile("key|token|secret|passw|auth|credential", re.IGNORECASE)
_SHORTEST_SECRET = 4
_SHORTEST_SECRET_IN_A_REPLY = 8


class Address:
    """A base URL, with the key from `environment` that it may be sent. `body` may hold further keys."""

    def __init__(self, base_url: str, environment: Mapping[str, str], body: object = None) -> None:
        try:
            parts = urlsplit(base_url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or re.search(r"[\s\\]", base_url.strip()):
            raise InvalidRequest("The base URL must look like http://127.0.0.1:8000/v1.")
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.host = parts.hostname or ""
        self.url = f"{parts.scheme}://{parts.netloc}{path}"
        self.query = dict(parse_qsl(parts.query))
        self.public_url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
        """Without a user, a password or a query, so it is fit for logs and messages."""

        keys = {name: environment.get(name, "").strip() for name in ("OPENAI_API_KEY", "HF_TOKEN")}
        at_hugging_face = parts.scheme == "https" and _HUGGING_FACE_HOST.fullmatch(self.host)
        self.key_variable = "HF_TOKEN" if at_hugging_face and keys["HF_TOKEN"] else "OPENAI_API_KEY"
        self.key = keys[self.key_variable]
        if not (self.key.isascii() and self.key.isprintable()):
            raise InvalidRequest(f"{self.key_variable} holds characters that a key cannot have.")
        secrets = {*keys.values(), unquote(parts.password or parts.username or ""), *self.query.values()}
        secrets |= set(_keys_in(body))
        if "@" in parts.netloc:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            secrets.add(b64encode(login.encode(errors="replace")).decode())
        secrets |= {spelling for secret in secrets for spelling in _spellings(secret)}
        self._secrets = sorted((s for s in secrets if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)

    def redact(self, text: str) -> str:
        """Servers quote the key in their errors."""
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text

    def redact_reply(self, text: str) -> str:
        """Spares a placeholder key such as `password` or `EMPTY`, which may be a word in a right query."""
        for secret in self._secrets:
            if secret not in self.query.values() and _looks_random(secret):
                text = text.replace(secret, "[hidden]")
        return text


def _keys_in(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for field, item in value.items():
            yield from _keys_in(item, field)
    elif isinstance(value, list):
        for item in value:
            yield from _keys_in(item, name)
    elif isinstance(value, str) and _NAMES_A_KEY.search(name):
        yield value


def _spellings(secret: str) -> tuple[str, ...]:
    """As a server may quote it: in a URL, or in JSON."""
    in_json = json.dumps(secret)[1:-1]
    return quote(secret, safe="", errors="replace"), in_json, in_json.replace("/", "\\/")


def _looks_random(secret: str) -> bool:
    return len(secret) >= _SHORTEST_SECRET_IN_A_REPLY and not (secret.isalpha() or secret.isdigit())
