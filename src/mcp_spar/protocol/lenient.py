"""Reads JSON as other people's programs print it, where what they meant is clear.

A byte-order mark, a Windows code page, `NaN` and indentation over several lines are all accepted.
Requests to our own server are never read this way: `jsonrpc.decode` holds them to the standard.
"""

import codecs
import json
import re
from typing import Any

from mcp_spar.base import limits
from mcp_spar.protocol.jsonrpc import RpcError, TooDeep, decode, encode

NOT_JSON: Any = object()
TOO_DEEP: Any = object()

_ESCAPE = re.compile(rb"\\.")


def decode_leniently(data: bytes, depth: int = limits.JSON_DEPTH) -> Any:
    """Like `decode`. `NaN` and the infinities become text, so the value can be written again."""
    try:
        return decode(data, depth)
    except RpcError as error:
        try:
            value = json.loads(as_text(data), strict=False, parse_constant=str)
        except (ValueError, RecursionError):
            raise error from None
    try:
        return decode(encode(value), depth)
    except RecursionError:
        raise TooDeep(b"", f"nested deeper than {depth} levels") from None


def as_text(data: bytes) -> str:
    """UTF-8, or else the code page that a Windows console program most often writes."""
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


class LenientLines:
    """Turns lines into pairs of raw bytes and value. The value is `NOT_JSON` or `TOO_DEEP` if
    there is none.

    A line that opens an object and does not close it is held until the object is whole. A line
    that cannot continue it gives it up, so a stray `{` in a log costs no later message.
    """

    def __init__(self, depth: int = limits.JSON_DEPTH) -> None:
        self._depth = depth
        self._held = bytearray()
        self._open = 0

    @property
    def unfinished(self) -> bytes:
        return bytes(self._held)

    def feed(self, line: bytes) -> list[tuple[bytes, Any]]:
        bare = line.removeprefix(codecs.BOM_UTF8)
        found = [] if self._continues(bare) else self.flush()
        if not self._held:
            value = self._value(line)
            if value is not NOT_JSON or not bare.lstrip().startswith(b"{"):
                return [*found, (line, value)]
        self._held += line if line.endswith(b"\n") else line + b"\n"
        outside_strings = b"".join(_ESCAPE.sub(b"", line).split(b'"')[::2])
        self._open += outside_strings.count(b"{") - outside_strings.count(b"}")
        if self._open <= 0 or len(self._held) > limits.MESSAGE_BYTES:
            found += self.flush()
        return found

    def flush(self) -> list[tuple[bytes, Any]]:
        """What is still held. Call it when the stream ends."""
        data, self._held, self._open = bytes(self._held), bytearray(), 0
        return [(data, self._value(data))] if data else []

    def _continues(self, line: bytes) -> bool:
        """Within an object, another can open only as a member's value or as an item of a list."""
        if not line.lstrip().startswith(b"{"):
            return True
        last = bytes(self._held[-200:]).rstrip()[-1:]
        return last in (b":", b"[", b",") and (line[:1].isspace() or line.strip() == b"{")

    def _value(self, data: bytes) -> Any:
        try:
            return decode_leniently(data, self._depth)
        except RpcError as error:
            return TOO_DEEP if isinstance(error, TooDeep) else NOT_JSON
