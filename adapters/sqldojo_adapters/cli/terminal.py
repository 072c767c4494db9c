"""Keeps text from databases, packs and models from driving the terminal."""

import re

# JSON itself escapes the controls below U+0020, but not these.
_HIGH_CONTROLS = r"\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_CONTROLS = re.compile(rf"[\x00-\x08\x0b-\x1f{_HIGH_CONTROLS}\ud800-\udfff]")
_CONTROLS_IN_JSON = re.compile(f"[{_HIGH_CONTROLS}]")


def printable(text: str) -> str:
    """`text` with control characters spelt out. Give rich the result as `Text`, so that it is not markup."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def printable_json(data: bytes) -> bytes:
    """The same JSON values, with every control character escaped."""
    if data.isascii() and b"\x7f" not in data:
        return data
    return _CONTROLS_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", data.decode()).encode()
