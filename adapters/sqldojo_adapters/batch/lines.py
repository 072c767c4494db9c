"""Cuts a byte stream into numbered lines, in bounded memory."""

import codecs
from io import IncrementalNewlineDecoder

MAX_LINE_CHARACTERS = 16_000_000

Line = tuple[int, str | None]
"""A line's number in the input, and its text. The text is None if the line is over the limit."""

# A byte-order mark can start any line of files that were joined with `cat`.
_PADDING = " \t\ufeff"


class LineSplitter:
    """Takes any line ending, and leaves blank lines out. Bytes that are not UTF-8 become lone surrogates."""

    def __init__(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._decode = IncrementalNewlineDecoder(decoder, translate=True).decode
        self._number = 0
        self._pieces: list[str] = []
        self._length = 0

    def feed(self, chunk: bytes) -> list[Line]:
        """The lines that `chunk` completes. An empty chunk means the end of the input."""
        *ended, rest = (self._decode(chunk, not chunk) + ("" if chunk else "\n")).split("\n")
        lines: list[Line] = []
        for piece in ended:
            self._number += 1
            self._keep(piece)
            if self._length > MAX_LINE_CHARACTERS:
                lines.append((self._number, None))
            elif text := "".join(self._pieces).strip(_PADDING):
                lines.append((self._number, text))
            self._pieces, self._length = [], 0
        self._keep(rest)
        return lines

    def _keep(self, piece: str) -> None:
        self._length += len(piece)
        if self._length <= MAX_LINE_CHARACTERS:
            self._pieces.append(piece)
