"""Draws a marker's number as a PNG, for a model that is shown images."""

import struct
import zlib

_SCALE = 8
# Each digit is seven rows of five dots.
_DIGITS = {
    "0": (0x0E, 0x11, 0x11, 0x11, 0x11, 0x11, 0x0E),
    "1": (0x04, 0x0C, 0x04, 0x04, 0x04, 0x04, 0x0E),
    "2": (0x0E, 0x11, 0x01, 0x02, 0x04, 0x08, 0x1F),
    "3": (0x1E, 0x01, 0x01, 0x0E, 0x01, 0x01, 0x1E),
    "4": (0x02, 0x06, 0x0A, 0x12, 0x1F, 0x02, 0x02),
    "5": (0x1F, 0x10, 0x1E, 0x01, 0x01, 0x11, 0x0E),
    "6": (0x06, 0x08, 0x10, 0x1E, 0x11, 0x11, 0x0E),
    "7": (0x1F, 0x01, 0x02, 0x04, 0x08, 0x08, 0x08),
    "8": (0x0E, 0x11, 0x11, 0x0E, 0x11, 0x11, 0x0E),
    "9": (0x0E, 0x11, 0x11, 0x0F, 0x01, 0x02, 0x0C),
}


def picture_of(marker: str) -> bytes:
    """The whole marker is in the file's comment, which is how the report finds it in a trace."""
    number = marker.rpartition("-")[2]
    rows = ["00".join(f"{_DIGITS[digit][row]:05b}" for digit in number) for row in range(7)]
    margin = ["0" * len(rows[0])] * 3
    lines = [
        bytes(0 if dot == "1" else 255 for dot in f"000{row}000" for _ in range(_SCALE))
        for row in (*margin, *rows, *margin)
        for _ in range(_SCALE)
    ]
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", len(lines[0]), len(lines), 8, 0, 0, 0, 0),
        b"tEXtComment\0" + marker.encode(),
        b"IDAT" + zlib.compress(b"".join(b"\0" + line for line in lines)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
