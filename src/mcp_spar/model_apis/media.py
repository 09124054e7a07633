"""What an attachment's bytes really are, whatever type it claims."""

import base64
import hashlib
import re

from mcp_spar.protocol.jsonrpc import Json

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb"....ftypavif",
    "image/heic": rb"....ftyphei[cx]",
    "image/svg+xml": rb"(\xef\xbb\xbf)?\s*(<[?!].{0,2000}?)?<svg",
    "audio/wav": rb"RIFF....WAVE",
    "audio/mpeg": rb"ID3",
    "audio/ogg": rb"OggS",
    "application/pdf": rb"%PDF-",
}


def real_type(data: bytes) -> str | None:
    """None if the bytes are of no type that is known here."""
    return next((t for t, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def decoded(data: str) -> bytes:
    """Empty if `data` is not base64."""
    try:
        return base64.b64decode(data.replace("-", "+").replace("_", "/") + "==")
    except ValueError:
        return b""


def describe_attachment(mime_type: str, data: str) -> Json:
    """The facts about base64 `data` that a record keeps."""
    content = decoded(data)
    return {
        "type": mime_type,
        "real_type": real_type(content),
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }
