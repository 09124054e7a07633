"""Picks a program's answers out of everything that it prints."""

import asyncio
import codecs
import re
from collections.abc import AsyncIterator
from typing import Any

from mcp_spar.base import limits
from mcp_spar.base.files import detect_encoding
from mcp_spar.process.child import Output
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.lenient import LenientLines, as_text

_DEPTH = 900
_LONGEST_LINE = 4 * limits.MESSAGE_BYTES
_LIKE_AN_ANSWER = re.compile(rb"""\boutcome\\?["']?\s*[:=]""", re.IGNORECASE)
_SECONDS_FOR_NEWLINE = 0.5


class AnswerLines:
    """An answer is a JSON object with an `outcome`. All else goes to `chatter`."""

    def __init__(self, stream: asyncio.StreamReader) -> None:
        self.chatter = Output()
        self._stream = stream
        self._lines = LenientLines(_DEPTH)
        self._partial = bytearray()
        self._misread = b""

    def take_misread(self) -> str:
        """The latest output that was probably meant as an answer, but could not be read as one."""
        waiting = self._lines.unfinished + self._partial
        found = waiting if _LIKE_AN_ANSWER.search(waiting) else self._misread
        self._misread = b""
        return as_text(bytes(found)).strip()

    async def __aiter__(self) -> AsyncIterator[Json]:
        async for line in self._whole_lines():
            for answer in self._answers_among(self._lines.feed(line)):
                yield answer
        for answer in self._answers_among(self._lines.flush()):
            yield answer

    def _answers_among(self, found: list[tuple[bytes, Any]]) -> list[Json]:
        answers = []
        for raw, value in found:
            if isinstance(value, dict) and "outcome" in value:
                answers.append(value)
                self._misread = b""
            else:
                self.chatter.add(raw)
                self._misread = raw if _LIKE_AN_ANSWER.search(raw) else self._misread
        return answers

    async def _whole_lines(self) -> AsyncIterator[bytes]:
        """A closing brace followed by silence also ends a line, since its newline was forgotten."""
        decoder, is_first = None, True
        while True:
            patience = _SECONDS_FOR_NEWLINE if self._partial.endswith(b"}") else None
            try:
                data = await asyncio.wait_for(self._stream.read(2**20), patience)
            except TimeoutError:
                data = b"\n"
            else:
                if not data:
                    break
                if is_first and not (encoding := detect_encoding(data)).startswith("utf-8"):
                    decoder = codecs.getincrementaldecoder(encoding)("replace")
                is_first = False
                data = decoder.decode(data).encode() if decoder else data
            *ends, rest = data.split(b"\n")
            for end in ends:
                line, self._partial = bytes(self._partial) + end + b"\n", bytearray()
                yield line
            if len(self._partial) < _LONGEST_LINE:
                self._partial += rest
        if self._partial:
            line, self._partial = bytes(self._partial), bytearray()
            yield line
