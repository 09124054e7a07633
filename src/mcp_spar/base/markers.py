"""A marker, `SPAR-MARK:CHANNEL:CODE`, shows whether a part of a reply reached the model."""

import binascii
import re
from contextlib import suppress
from typing import NamedTuple

# The second form, `SPAR-CHANNEL-NUMBER`, is no longer sent. Stored probe traces have it.
MARKER = re.compile(r"SPAR-MARK:([\w-]{1,100}):(\w{1,100})|SPAR-([a-z-]{1,40})-(\d{8})", re.ASCII)


class Marker(NamedTuple):
    text: str
    channel: str
    code: str


def marker(channel: str, code: object) -> str:
    return f"SPAR-MARK:{channel}:{code}"


def markers_in(text: str) -> list[Marker]:
    return [Marker(m[0], m[1] or m[3], m[2] or m[4]) for m in MARKER.finditer(text)]


def markers_in_base64(data: str) -> list[Marker]:
    """Those in an image or a sound, which carries its marker as a comment."""
    with suppress(ValueError):
        return markers_in(binascii.a2b_base64(data).decode("latin-1"))
    return []
