"""Replaces credentials by fingerprints, so that "the token changed" can still be checked.

Peers choose the text, so every pattern takes linear time. Checks compare what the server sent with
what a client passed on, often inside JSON, so a text is masked alike however it is escaped.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

_SECRET_KEY = re.compile(
    r"(authorization|cookie|passw(or)?d|passphrase|secret|credentials?|token|assertion|verifier"
    r"|(api|private|access|secret)[-_]?key)$",
    re.IGNORECASE,
)
_HARMLESS_KEY = re.compile(r"(progress|page|next|continuation)[-_]?token$", re.IGNORECASE)
_KEY_ENDING = 24  # Only this much of a key can decide.
# Header names are open-ended, so every header that is not known to be harmless is masked.
_HARMLESS_HEADERS = re.compile(
    r"accept.*|content-.*|host|origin|user-agent|connection|cache-control|transfer-encoding|allow"
    r"|retry-after|www-authenticate|last-event-id|sec-fetch-.*|x-accel-buffering|traceparent"
    r"|date|server|vary|keep-alive"
    r"|mcp-(protocol-version|method|name|param-.*)"
)
_SECRET_TEXT = re.compile(
    # Not a challenge's parameter, and not a plain word.
    r"(?<=[Bb]earer |BEARER )(?![a-z_]++=)(?=[\w.~+/-]*[\d_.-][\w+/-]|\w{24})[\w.~+/-]{8,}+=*"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"
    r"|spar_(?:access|refresh|code|secret)_[\w-]{16,}"
    # Steps over what only starts like a JWT, or each "eyJ" in it would be tried in turn.
    r"|(?P<harmless>eyJ[\w-]*)",
    re.ASCII,
)
# The end of a key and its string value, in JSON or Python notation under any layers of escaping.
_QUOTED_VALUE = re.compile(r"""(["']: ?\\*+["'])([^"'\\\n]++)(?=\\*+["'])""")
_QUERY_VALUE = re.compile(r"(?<==)[^&#]+")
_FINGERPRINT = re.compile(r"(\w+ )?sha256:[0-9a-f]{12}")


def fingerprint(secret: str) -> str:
    if _FINGERPRINT.fullmatch(secret):
        return secret
    return "sha256:" + hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:12]


def redact_text(text: str) -> str:
    """Masks bearer tokens, JWTs and our own tokens wherever they stand in a text."""
    if not any(sign in text for sign in ("earer ", "EARER ", "eyJ", "spar_")):
        return text
    return _SECRET_TEXT.sub(lambda match: match["harmless"] or fingerprint(match[0]), text)


def redact(value: Any) -> Any:
    """A copy of a JSON value, with the strings under secret-sounding keys masked too."""
    if isinstance(value, str):
        # A tool's text often repeats its structured content as JSON.
        return redact_text(_QUOTED_VALUE.sub(_quoted_value, value))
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
    """Masks the values in the query and in the fragment."""
    start = len(url.partition("?")[0].partition("#")[0])
    return url[:start] + _QUERY_VALUE.sub(lambda match: fingerprint(match[0]), url[start:])


def _is_secret(key: Any) -> bool:
    ending = key[-_KEY_ENDING:] if isinstance(key, str) else ""
    return bool(_SECRET_KEY.search(ending)) and not _HARMLESS_KEY.search(ending)


def _quoted_value(match: re.Match[str]) -> str:
    key = match.string[max(0, match.start() - 2 * _KEY_ENDING) : match.start()].rstrip("\\")
    return match[1] + _credential(match[2]) if _is_secret(key) else match[0]


def _credential(value: str) -> str:
    scheme, _, secret = value.partition(" ")
    if secret and scheme.lower() in ("bearer", "basic", "dpop"):
        return f"{scheme} {fingerprint(secret.strip())}"
    return fingerprint(value)


class Redactor:
    """Replaces the secrets it was told of, and whatever looks like one, by fingerprints."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = {secret for secret in secrets if len(secret) >= 6}
        longest_first = sorted(known, key=len, reverse=True)
        self._known = re.compile("|".join(map(re.escape, longest_first))) if known else None

    def text(self, text: str) -> str:
        if self._known is not None:
            text = self._known.sub(lambda match: fingerprint(match[0]), text)
        return redact_text(text)

    def body(self, text: str) -> str:
        """For text that may be JSON, whose keys then say which values are secret."""
        try:
            value = json.loads(text)
            masked = self.value(value)
        except (ValueError, RecursionError):
            return self.text(text)
        return text if masked == value else json.dumps(masked)

    def value(self, value: Any) -> Any:
        return redact(self._strings(value))

    def _strings(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._strings(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._strings(item) for item in value]
        if isinstance(value, str):
            return self.body(value) if value.startswith("{") else self.text(value)
        return value


def redact_entry(entry: dict[str, Any]) -> dict[str, Any]:
    """A copy of `entry`. Its HTTP headers come as pairs, and leave as a table."""
    if "headers" in entry:
        entry = {**entry, "headers": redact_headers(entry["headers"])}
    elif "http" in entry:
        http = entry["http"]
        entry = {**entry, "http": {**http, "headers": redact_headers(http["headers"])}}
    copy: dict[str, Any] = redact(entry)
    return copy
