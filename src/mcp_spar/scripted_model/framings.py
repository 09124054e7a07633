"""The ways in which the model APIs put the events of a streamed reply on the wire."""

import struct
import zlib
from collections.abc import Callable

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode

_STRING_HEADER = 7


class StreamFormat(msgspec.Struct, frozen=True):
    content_type: str
    frame: Callable[[Json], bytes]
    ending: bytes = b""

    def stream(self, events: list[Json]) -> bytes:
        return b"".join(map(self.frame, events)) + self.ending


def _line(event: Json) -> bytes:
    # Gemini's and Ollama's libraries end a line at these characters, and would lose the event.
    text = encode(event).decode()
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text.encode() + b"\n"


def _event(event: Json) -> bytes:
    return b"data: " + _line(event) + b"\n"


def _named_event(event: Json) -> bytes:
    return f"event: {event['type']}\n".encode() + _event(event)


def _aws_message(event: Json) -> bytes:
    """The event's one key is its type. Each message has its lengths and two checksums."""
    ((kind, content),) = event.items()
    named = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)])
        + name.encode()
        + struct.pack(">BH", _STRING_HEADER, len(value))
        + value.encode()
        for name, value in named.items()
    )
    body = encode(content)
    lengths = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    return _with_checksum(_with_checksum(lengths) + headers + body)


def _with_checksum(data: bytes) -> bytes:
    return data + struct.pack(">I", zlib.crc32(data))


EVENTS = StreamFormat("text/event-stream", _event)
EVENTS_THEN_DONE = StreamFormat("text/event-stream", _event, b"data: [DONE]\n\n")
NAMED_EVENTS = StreamFormat("text/event-stream", _named_event)
JSON_LINES = StreamFormat("application/x-ndjson", _line)
AWS_EVENTS = StreamFormat("application/vnd.amazon.eventstream", _aws_message)
