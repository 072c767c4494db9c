"""Lines in and out. Threads do the waiting, which works alike for pipes, files and terminals."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import AsyncIterator
from contextlib import suppress

import anyio
from anyio import to_thread
from anyio.streams.memory import MemoryObjectReceiveStream

from sqldojo_adapters.protocol.messages import MAX_READ_BYTES

_CHUNK_BYTES = 2**16


def claim_standard_streams() -> tuple[int, int]:
    """Private ends of stdin and stdout. Whatever else writes to stdout, C code too, then reaches stderr."""
    source, sink = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return source, sink


async def read_lines(source: int) -> AsyncIterator[bytes]:
    """Lines that are not blank. Of a line past `MAX_READ_BYTES`, only the start is kept."""
    partial = bytearray()
    while chunk := await to_thread.run_sync(os.read, source, _CHUNK_BYTES, abandon_on_cancel=True):
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            if line := _trimmed(partial + end):
                yield line
            partial.clear()
        if len(partial) <= MAX_READ_BYTES:
            partial += rest
    if line := _trimmed(partial):
        yield line


def _trimmed(line: bytearray) -> bytes:
    return bytes(line).removeprefix(BOM_UTF8).strip()


async def write_lines(lines: MemoryObjectReceiveStream[bytes], sink: int) -> None:
    """Write until `lines` ends, all that are waiting in one go."""

    def write(batch: list[bytes]) -> None:
        data = memoryview(b"\n".join(batch) + b"\n")
        while data:
            data = data[os.write(sink, data) :]

    with lines:
        async for first in lines:
            batch = [first]
            with suppress(anyio.WouldBlock, anyio.EndOfStream):
                while True:
                    batch.append(lines.receive_nowait())
            await to_thread.run_sync(write, batch, abandon_on_cancel=True)
