"""Keeps credentials out of all that the doctor prints.

There are two kinds. A *sure* secret (by its name, its place or its look) is hidden everywhere.
Any other value of a variable is hidden in an entry and in what a server says, but not in our own
sentences, where MODE=server would blank a word. Hide first and shorten after, or half a secret
would get through.
"""

import base64
import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote, unquote

from mcp_spar.host_configs.variables import without_placeholders

HIDDEN = "<hidden>"
QUOTE_CHARACTERS = 300
_SHORTEST_SURE = 4
_WORDS = (
    r"token|secret|passw(?:or)?d|passphrase|credential|cookie|authorization|bearer|api-?key"
    r"|(?<![a-z])(?:key|pass|pat|pw|auth|dsn|sig|signature|creds)(?![a-z])|(?<=[a-z])(?-i:Key)"
)
_NAME = re.compile(_WORDS, re.IGNORECASE)
_TABLES = ("env", "environment", "headers", "http_headers")
_NAMES_ONLY = ("bearer_token_env_var", "env_vars", "env_http_headers", "authProviderType")
_HARMLESS = re.compile(r"(?i)true|false|yes|no|on|off|\d{0,5}|application/json.*|text/event-stream")
_SCHEME = re.compile(r"(?i)^(bearer|basic|token|dpop) +")
_URL = re.compile(r"(?i)\b[a-z][a-z0-9+.-]{0,20}://\S+")
_USER_INFO = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=://)[^/\s:@]+:(?!\d+/)[^\s@]+(?=@)")
_QUERY = re.compile(r"(?:(?<=[?&#])[^=&#\s]*=|(?<=[?&])(?![^&#\s]*=))([^&#\s\"']+)")
_OPAQUE = re.compile(
    r"\b(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|ntn|sbp|spar_[a-z]+)[-_][\w-]{10,}"
    r"|\b(?:AKIA|AIza|eyJ)[\w.-]{12,}|(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{24,}"
)
_SAID = re.compile(
    rf"(?i)((?:{_WORDS})[\"']?(?:=|: ?)[\"']?(?:bearer |basic )?|bearer )"
    r"(?=[\w.~+/-]*\d)[\w.~+/-]{8,}=*"
)
_ASSIGNMENT = re.compile(r"(-{0,2}[\w.-]+)(=|: ?)(?!//)(.+)", re.DOTALL)
_FLAG_IN_LINE = re.compile(r"""(?:^|\s)(-[\w-]+[ =]|\w+=)\s*("[^"]*"|'[^']*'|[^\s-]\S*)""")
_VALUE_FLAGS = ("-e", "--env", "-H", "--header", "--headers", "-u", "--user")
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Secrets:
    def __init__(self) -> None:
        self._sure: set[str] = set()
        self._values: set[str] = set()
        for name, value in os.environ.items():
            if _NAME.search(name) and len(value) >= 8 and not _is_plain("", value):
                self.add(value)

    def add(self, secret: str) -> None:
        """Also the forms in which a server may echo it."""
        secret = _SCHEME.sub("", secret.strip())
        if without_placeholders(secret).strip():
            self._sure |= _forms(secret)

    def learn_table(self, table: Mapping[str, Any], sure: bool = False) -> None:
        for name, value in table.items():
            text = str(value)
            if _is_plain(name, text):
                continue
            self.learn_text(text)
            if sure or _NAME.search(name):
                self.add(text)
            elif without_placeholders(text).strip():
                self._values |= _forms(text)

    def learn_text(self, text: str) -> None:
        """The credentials in any URL or command line that `text` holds."""
        for url in _URL.findall(text):
            for user in _USER_INFO.findall(url):
                self.add(user)
                self.add(user.partition(":")[2])
                self.add(base64.b64encode(unquote(user).encode(errors="replace")).decode())
            for value in _QUERY.findall(url):
                if len(value) >= 8:
                    self.add(value)
                elif not _HARMLESS.fullmatch(value):
                    self._values.add(value)
        for flag, value in _FLAG_IN_LINE.findall(text):
            self._learn_argument(flag[:-1], value.strip("\"'"))

    def learn_words(self, words: Sequence[str]) -> None:
        for before, word in zip(["", *words], words, strict=False):
            self.learn_text(word)
            self._learn_argument(before if re.fullmatch(r"-[\w-]+", before) else "", word)

    def _learn_argument(self, flag: str, word: str) -> None:
        if pair := _ASSIGNMENT.fullmatch(word):
            if not _is_plain(pair[1], pair[3]) and (flag in _VALUE_FLAGS or _NAME.search(pair[1])):
                self.add(pair[3])
            elif pair[1] in _VALUE_FLAGS:
                self._learn_argument(pair[1], pair[3])
        if _NAME.search(flag) and not word.startswith("-") and not os.path.exists(word):
            self.add(word)
        if word.startswith("{"):  # Some launchers take their settings as one JSON argument.
            for name, value in re.findall(r'"([^"]+)"\s*:\s*"([^"]+)"', word):
                self._learn_argument(name, value)

    def learn_entry(self, value: Any, key: str = "") -> None:
        if key in _NAMES_ONLY:
            return
        if isinstance(value, dict) and key in _TABLES:
            self.learn_table(value, sure="headers" in key)
        elif isinstance(value, dict):
            for name, item in value.items():
                self.learn_entry(item, name)
        elif isinstance(value, list):
            self.learn_words([str(item) for item in value])
            for item in value:
                self.learn_entry(item, key)
        elif isinstance(value, str):
            self.learn_text(value)
            if key in _TABLES or _NAME.search(key):
                self.add(value)

    def hide(self, text: str) -> str:
        """For our own sentences. The result is also safe for a terminal."""
        text = _replaced(text, {secret for secret in self._sure if len(secret) >= _SHORTEST_SURE})
        text = _URL.sub(lambda url: _hidden_url(url[0]), text)
        text = _SAID.sub(lambda said: said[1] + HIDDEN, text)
        text = _OPAQUE.sub(lambda word: word[0] if _is_folder_name(word) else HIDDEN, text)
        return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)

    def quote(self, text: str, most: int = QUOTE_CHARACTERS) -> str:
        """For one line of what a server said."""
        line = " ".join(self.tail(text, lines=None).split())
        return line if len(line) <= most else line[:most] + "..."

    def tail(self, text: str, lines: int | None = 12) -> str:
        """For the end of a server's output."""
        text = _replaced(_COLOUR.sub("", text), self._sure | self._values)
        kept = [line.rstrip().expandtabs(4) for line in text.splitlines() if line.strip()]
        if lines is None:
            return self.hide("\n".join(kept)[: 100 * QUOTE_CHARACTERS])
        shown = (self.hide(line[: 100 * QUOTE_CHARACTERS]) for line in kept[-lines:])
        return "\n".join(line[:QUOTE_CHARACTERS] for line in shown)

    def entry(self, value: Any, key: str = "") -> Any:
        """A copy of an entry's fields that is safe to show."""
        if isinstance(value, dict) and key in _TABLES:
            return {self.hide(name): self._table_value(name, item) for name, item in value.items()}
        if isinstance(value, dict):
            return {self.hide(name): self.entry(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.entry(item, key) for item in value]
        if not isinstance(value, str):
            return value
        is_secret = key in _TABLES or value in self._sure
        return HIDDEN if is_secret and key not in _NAMES_ONLY else self.hide(value)

    def _table_value(self, name: str, value: Any) -> Any:
        text = str(value)
        if _is_plain(name, text) or not _SCHEME.sub("", without_placeholders(text)).strip():
            return self.hide(re.sub(r":-[^}]+\}", f":-{HIDDEN}}}", text))
        return (scheme[0] if (scheme := _SCHEME.match(text)) else "") + HIDDEN


def _is_plain(name: str, value: str) -> bool:
    """A switch, a port or a place on this machine, under a name that sounds like no secret."""
    if _NAME.search(name):
        return False
    is_local = os.path.isabs(value) and os.path.exists(os.sep.join(value.split(os.sep)[:2]))
    return name == "PATH" or is_local or bool(_HARMLESS.fullmatch(value))


def _is_folder_name(word: re.Match[str]) -> bool:
    """Package stores and temporary folders have names that look like tokens."""
    before = re.split(r"[\s\"'=]", word.string[max(0, word.start() - 500) : word.start()])[-1]
    return os.path.isabs(before) and os.path.isdir(os.path.dirname(before))


def _forms(secret: str) -> set[str]:
    encoded = quote(secret, safe="", errors="replace")
    forms = {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], encoded, unquote(secret)}
    parts = re.split(r"\n|;\s*", secret) + re.findall(r":-([^}]+)\}", secret)
    return {form for form in forms if form} | {p.strip() for p in parts if len(p.strip()) >= 8}


def _replaced(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 8:
            text = text.replace(secret, HIDDEN)
        elif secret in text:
            text = re.sub(rf"(?<![A-Za-z0-9<]){re.escape(secret)}(?![A-Za-z0-9>])", HIDDEN, text)
    return text


def _hidden_url(url: str) -> str:
    def value(match: re.Match[str]) -> str:
        kept = match[1].rstrip(".,;:)")
        if not without_placeholders(kept):
            return match[0]
        return match[0].removesuffix(match[1]) + HIDDEN + match[1][len(kept) :]

    return _QUERY.sub(value, _USER_INFO.sub(HIDDEN, url))
