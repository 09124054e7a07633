"""Replaces credentials by fingerprints, so that "the token changed" can still be checked."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

_SECRET_KEY = re.compile(
    r"(authorization|cookie|passw(or)?d|passphrase|secret|credentials?|token|assertion|verifier"
    r"|(api|private|access|secret)[-_]?key)$",
    re.IGNORECASE,
)
_HARMLESS_KEYS = frozenset({"progressToken"})
# Header names are open-ended, so every header that is not known to be harmless is masked.
_HARMLESS_HEADERS = re.compile(
    r"accept.*|content-.*|host|origin|user-agent|connection|cache-control|transfer-encoding|allow"
    r"|retry-after|www-authenticate|last-event-id|sec-fetch-.*|x-accel-buffering|traceparent"
    r"|mcp-(protocol-version|method|name|param-.*)"
)
_SECRET_TEXT = re.compile(
    r"(?<=[Bb]earer )(?=[\w.~+/-]*[\d_.-][\w+/-])(?!sha256:)[\w.~+/-]{8,}(?![\w.~+/-]*=\")=*"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|\bspar_(?:access|refresh|code|secret)_[\w-]+"
)
_QUERY_VALUE = re.compile(r"(?<==)[^&#]+")
_FINGERPRINT = re.compile(r"(\w+ )?sha256:[0-9a-f]{12}")


def fingerprint(secret: str) -> str:
    if _FINGERPRINT.fullmatch(secret):
        return secret
    return "sha256:" + hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:12]


def redact_text(text: str) -> str:
    """Masks bearer tokens, JWTs and our own tokens wherever they stand in a text."""
    return _SECRET_TEXT.sub(lambda match: fingerprint(match[0]), text)


def redact(value: Any) -> Any:
    """A copy of a JSON value, with the strings under secret-sounding keys masked too."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, dict):
        return {
            key: _credential(item) if isinstance(item, str) and _is_secret(key) else redact(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    return value


def redact_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Headers with lower-case names and masked values."""
    shown = {}
    for name, value in headers:
        name = name.lower()
        if name == "location":
            shown[name] = redact_url(value)
        elif _HARMLESS_HEADERS.fullmatch(name) and not _is_secret(name):
            shown[name] = redact_text(value)
        else:
            shown[name] = _credential(value)
    return shown


def redact_url(url: str) -> str:
    path, mark, query = url.partition("?")
    return path + mark + _QUERY_VALUE.sub(lambda match: fingerprint(match[0]), query)


def _is_secret(key: Any) -> bool:
    return isinstance(key, str) and key not in _HARMLESS_KEYS and bool(_SECRET_KEY.search(key))


def _credential(value: str) -> str:
    scheme, _, secret = value.partition(" ")
    if secret and scheme.lower() in ("bearer", "basic", "dpop"):
        return f"{scheme} {fingerprint(secret.strip())}"
    return fingerprint(value)
