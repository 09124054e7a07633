"""Writes small PNG images for the built-in toolsets."""

import struct
import zlib


def png(rows: list[bytes], *, colour: bool = False, comment: str = "") -> bytes:
    """Each row has one byte of grey for each pixel, or with `colour` three bytes of RGB."""
    width, colour_type = (len(rows[0]) // 3, 2) if colour else (len(rows[0]), 0)
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, len(rows), 8, colour_type, 0, 0, 0),
        *([b"tEXtComment\0" + comment.encode()] if comment else []),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row for row in rows)),
        b"IEND",
    )
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
