"""What an attachment's bytes really are, whatever type it claims."""

import base64
import hashlib
import re

import msgspec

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


class Attachment(msgspec.Struct, frozen=True, omit_defaults=True):
    """An image, a sound or a file that a model got as such. `data` is its Base64."""

    type: str
    real_type: str | None
    size: int
    sha256: str
    data: str = ""
    # An early release kept only the start of `data`.
    is_shortened: bool = False

    @classmethod
    def of(cls, mime_type: str, data: str) -> "Attachment":
        content = decoded(data)
        digest = hashlib.sha256(content).hexdigest()
        return cls(mime_type, real_type(content), len(content), digest, data)


def attachment_label(mime_type: str) -> str:
    """What stands before an attachment's data where a model's request is shown as text."""
    kind = mime_type.partition("/")[0]
    return f"[{kind if kind in ('image', 'audio') else 'file'} attached: {mime_type}]"
