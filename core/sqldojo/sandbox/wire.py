"""The frames between the pool and its workers: a length, then msgpack."""

import struct
from enum import IntEnum
from typing import TypeVar

from msgspec import msgpack

from sqldojo.sandbox.results import RawText

T = TypeVar("T")

LENGTH = struct.Struct("<I")
_RAW_TEXT = 1


class Status(IntEnum):
    """The first byte of a reply."""

    READY = 0
    ANSWER = 1
    ERROR = 2
    TOO_SLOW = 3


def frame(payload: bytes) -> bytes:
    return LENGTH.pack(len(payload)) + payload


def decoder(expected: type[T]) -> "msgpack.Decoder[T]":
    return msgpack.Decoder(expected, ext_hook=lambda _, data: RawText(bytes(data)))


def _encode_raw_text(value: object) -> msgpack.Ext:
    if not isinstance(value, RawText):
        raise NotImplementedError(type(value))
    return msgpack.Ext(_RAW_TEXT, value.data)


encode = msgpack.Encoder(enc_hook=_encode_raw_text).encode
