"""Reads a JSON object, and adds keys to it without respelling those that it has."""

import json
import re
from collections.abc import Iterator, Set
from typing import Any

import msgspec

from sqldojo import InvalidRequest

# The standard decoder takes what json.dumps writes and msgspec refuses: NaN, Infinity and lone surrogates.
# Numbers are only passed through, and float() has no limit on digits.
_DECODER = json.JSONDecoder(parse_int=float)
_BETWEEN_VALUES = re.compile(r"[\s:,]*")
_EXPECTED = "Each line must be one JSON object."


def read_object(text: str) -> dict[str, Any]:
    try:
        text.encode()
        fields = _DECODER.decode(text)
    except UnicodeEncodeError:
        raise InvalidRequest("The line is not UTF-8. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"Invalid JSON: {error.msg}: column {error.colno}. {_advice(text)}") from None
    except RecursionError:
        raise InvalidRequest("The JSON is nested too deeply.") from None
    if not isinstance(fields, dict):
        raise InvalidRequest(_advice(text))
    return fields


def _advice(text: str) -> str:
    is_array = text.startswith("[")
    return _EXPECTED + (" If the file is one JSON array, convert it: jq -c '.[]'" if is_array else "")


def without_keys(text: str, keys: Set[str]) -> str:
    """The object in `text`, less those keys."""
    return "{" + ", ".join(member for key, member in _members(text) if key not in keys) + "}"


def with_fields(text: str, fields: dict[str, Any]) -> bytes:
    """The object in `text` with more fields at its end, as a line."""
    start = text[:-1].rstrip()
    return b"%s%s%s\n" % (start.encode(), b"" if start == "{" else b",", msgspec.json.encode(fields)[1:])


def _members(text: str) -> Iterator[tuple[str, str]]:
    """Each key of a valid object, with the text of the key and its value."""
    start = _skip_separators(text, 1)
    while text[start] != "}":
        key, end = _DECODER.raw_decode(text, start)
        _, end = _DECODER.raw_decode(text, _skip_separators(text, end))
        yield key, text[start:end]
        start = _skip_separators(text, end)


def _skip_separators(text: str, position: int) -> int:
    separators = _BETWEEN_VALUES.match(text, position)
    return separators.end() if separators else position
