"""Makes another program's text fit to show: it cannot act on the terminal or leak a credential."""

import json
import re
from collections.abc import Iterable
from typing import Any

from mcp_spar.trace.redact import fingerprint, redact, redact_text

# Controls other than tab and newline, marks that reorder text, the BOM, and half surrogate pairs.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
# Masking anything shorter would garble ordinary words.
SHORTEST_SECRET = 6


def printable(text: str) -> str:
    """`text` with its control characters written as JSON escapes. Lines and tabs stay."""
    return _ACTIVE.sub(lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str, length: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 3] + "..."


def indented(text: str, margin: str = "  ") -> str:
    return "\n".join(margin + line for line in text.rstrip().split("\n"))


def json_text(value: Any, indent: int | None = None) -> str:
    separators = None if indent else (",", ":")
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)


class Mask:
    """Replaces the secrets it was told of, and whatever looks like one, by fingerprints."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        known = {secret for secret in secrets if len(secret) >= SHORTEST_SECRET}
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
        return text if masked == value else json_text(masked)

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
