"""Replaces credentials by their fingerprints.

A `Redactor` first learns secrets, from settings and from data, and then removes them wherever
they turn up. One secret gets one fingerprint however it is escaped or encoded. Redact a copy that
is about to be shown or saved, never a value that is still to be used or judged, and redact before
shortening a text.
"""

import base64
import copy
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any
from urllib.parse import unquote

from mcp_spar.base import secret_patterns as patterns
from mcp_spar.base.fingerprints import fingerprint
from mcp_spar.base.secret_patterns import FINGERPRINT, WORD_START, Span, without_scheme

# Peers can present any number of credentials, so only the newest of theirs are remembered.
_MOST_FROM_DATA = 200
_MOST_NAMES = 10_000
# Less of a secret than this tells a reader nothing, and is too often there by chance.
_SHORTEST_PIECE = 5
_CUT = re.compile(r" ?(?:\.\.\.|…) ?|\n|\\n")
# Header names are open-ended, so every header that is not known to be harmless is redacted.
_HARMLESS_HEADERS = re.compile(
    r"accept.*|content-.*|host|origin|user-agent|connection|cache-control|transfer-encoding|allow"
    r"|retry-after|www-authenticate|last-event-id|sec-fetch-.*|x-accel-buffering|traceparent"
    r"|date|server|vary|keep-alive|access-control-.*|mcp-(protocol-version|method|name|param-.*)"
)
# Verdicts depend on the values of these fields, so no secret that equals one is searched for.
_VOCABULARY_FIELDS = ("method", "event", "outcome", "protocolVersion", "progressToken", "call")
_COMMON_WORDS = ("password", "postgres", "required", "optional", "disabled", "localhost")
_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}


def redact(value: Any) -> Any:
    """A copy of a text or a JSON value, without the secrets that it gives away by itself."""
    return Redactor().learn(value).value(value)


def redact_url(url: str) -> str:
    return Redactor().command([url])[0]


class Redactor:
    """With `searches_words`, even a secret that is a short or common word is removed everywhere."""

    def __init__(
        self, replace: Callable[[str], str] = fingerprint, *, searches_words: bool = False
    ) -> None:
        self._replace = replace
        self._searches_words = searches_words
        # Each secret, with the part of it that no escaping changes, or None if it is too common.
        self._known: dict[str, str | None] = {}
        self._from_data: list[str] = []
        self._vocabulary: set[str] = set()
        self._names: set[str] = set()
        self._finds_pieces = False

    def for_comparing(self, text: str) -> str:
        """The text with its secrets hidden, so that it compares equal on another machine.

        Each machine has its own credentials, so those all read alike. A value that only looks like
        one gets 12 bits of a hash, which tells two apart and is too little to confirm a guess.
        """

        def hidden(secret: str) -> str:
            if secret in self._known and secret not in self._from_data:
                return "sha256:*"
            return "hidden-" + hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:3]

        other = self.with_pieces()
        other._replace = hidden
        return other.text(text)

    def with_pieces(self) -> "Redactor":
        """One that also removes the start or end of a secret where a text was shortened."""
        other = copy.copy(self)
        other._finds_pieces = True
        return other

    def keep_names(self, names: Iterable[str]) -> "Redactor":
        """These are public. With the password `shop`, a tool is still called `shop_search`."""
        if len(self._names) < _MOST_NAMES:
            self._names.update(names)
        return self

    def add(self, secret: str) -> None:
        secret = without_scheme(secret)
        if secret in self._known or patterns.is_stand_in(secret):
            return
        is_word = patterns.is_prose(secret) and (len(secret) < 8 or secret.lower() in _COMMON_WORDS)
        is_common = is_word or len(secret) < (8 if secret.isdigit() else 5)
        anchor = max(re.split(r"[^A-Za-z0-9]", secret), key=len)
        self._known[secret] = None if is_common and not self._searches_words else anchor
        for part in re.split(r"\n|; *", secret):  # A key's lines and a header's cookies.
            if part != secret and len(part) >= 16 and "-----" not in part:
                self.add(part)

    def learn(self, value: Any, name: str = "") -> "Redactor":
        """Learns the secrets that a JSON value gives away by their names or their looks."""
        if isinstance(value, dict):
            if "inputSchema" in value and isinstance(value.get("name"), str):
                self.keep_names([value["name"]])
            self.keep_names(map(str, value) if name == "properties" else ())
            for key, item in value.items():
                self.learn(item, patterns.name_of_member(name, key))
        elif isinstance(value, list | tuple):
            for item in value:
                self.learn(item, patterns.name_of_item(name, item))
        elif patterns.is_numeric_password(name, value):
            self._add_from_data(str(value))
        elif isinstance(value, str):
            if name in _VOCABULARY_FIELDS and len(value) < 40 and len(self._vocabulary) < 1000:
                self._vocabulary.add(value)
            found = [value[a:b] for a, b in patterns.spans_in_text(value, ())]
            for secret in [value] if patterns.is_secret_field(name, value) else found:
                self._add_from_data(without_scheme(secret))
            if value.startswith(("{", "[")) and "\\" in value:
                with suppress(ValueError, RecursionError):
                    self.learn(json.loads(value))
        return self

    def learn_settings(self, settings: Mapping[str, str]) -> "Redactor":
        """Learns from environment variables, or from any other named settings."""
        for name, value in settings.items():
            is_sure = len(value) >= 8 or patterns.is_secret_field(name, value)
            if is_sure and patterns.is_secret_setting(name, value):
                self.add(value)
            elif re.search(
                r"://.*[@?]|=.*[; ]\w+=", value[:10_000]
            ):  # A URL, or a connection string.
                self.command([value])
            elif patterns.is_random_setting(value):
                self.add(value)
            elif len(value) < 10_000:
                self.learn(value)
        return self

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        """Learns the headers that the user gave, which are credentials unless plainly harmless."""
        for name, value in headers.items():
            if not _is_harmless_header(name, value) and not patterns.is_plain_setting(name, value):
                self.add(value)

    def command(self, words: Sequence[str]) -> list[str]:
        """Learns the secrets of a command line or a URL, and gives its words without them."""
        found = []
        for before, word in zip(["", *words], words, strict=False):
            self.learn(word)
            spans = [(span, True) for span in patterns.spans_in_argument(before, word)]
            secrets = {}
            for (start, end), is_sure in [*spans, *patterns.spans_in_urls(word)]:
                secret = word[start:end]
                if not patterns.is_stand_in(secret):
                    is_literal = ((start, end), True) in spans
                    secrets[start, end] = secret if is_literal else unquote(secret)
                    if is_sure:
                        self.add(secrets[start, end])
                        self.add(secret)
            for user in re.findall(r"://([^/\s:]*:[^/\s]+)@", word):  # It is sent as HTTP Basic.
                if not patterns.is_stand_in(user.partition(":")[2]):
                    self.add(base64.b64encode(unquote(user).encode(errors="replace")).decode())
            found.append(secrets)
        return [self._without(word, secrets) for word, secrets in zip(words, found, strict=True)]

    def text(self, text: str) -> str:
        return self._without(text, {})

    def value(self, value: Any, name: str = "", *, guesses: bool = True) -> Any:
        """A redacted copy of a JSON value. Without `guesses`, only known secrets are removed."""
        if isinstance(value, dict):
            return {
                self._key(key): self.value(
                    item, patterns.name_of_member(name, key), guesses=guesses
                )
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.value(v, patterns.name_of_item(name, v), guesses=guesses) for v in value]
        if not isinstance(value, str):
            is_secret = guesses and patterns.is_numeric_password(name, value)
            return self._replace(str(value)) if is_secret else value
        if guesses and patterns.is_secret_field(name, value) and value not in self._vocabulary:
            return self._credential(value)
        return self._without(value, {}, guesses=guesses)

    def headers(self, headers: Iterable[tuple[str, str]]) -> dict[str, str]:
        """Learns from the headers of a message, and gives them redacted, by lower-case name."""
        shown = {}
        for name, value in headers:
            name = name.lower()
            self.learn(value, name)
            if name == "location":
                hidden = {span: value[slice(*span)] for span in patterns.query_spans(value)}
                shown[name] = self._without(value, hidden)
            else:
                is_harmless = _is_harmless_header(name, value)
                shown[name] = self.text(value) if is_harmless else self._credential(value)
        return shown

    def entry(self, entry: dict[str, Any]) -> dict[str, Any]:
        """Learns from a trace entry, and gives a redacted copy with its headers as a table."""
        self.learn(entry)
        if "headers" in entry:
            entry = {**entry, "headers": self.headers(dict(entry["headers"]).items())}
        elif "http" in entry:
            headers = self.headers(dict(entry["http"].get("headers", ())).items())
            entry = {**entry, "http": {**entry["http"], "headers": headers}}
        return dict(self.value(entry))

    def _key(self, key: Any) -> Any:
        is_word = not isinstance(key, str) or key.replace("_", "").isalpha()
        return key if is_word else self.value(key, guesses=False)

    def _add_from_data(self, secret: str) -> None:
        if secret not in self._known and len(secret) <= 10_000:
            count = len(self._known)
            self.add(secret)
            self._from_data += list(self._known)[count:]
            while len(self._from_data) > _MOST_FROM_DATA:
                self._known.pop(self._from_data.pop(0), None)

    def _credential(self, value: str) -> str:
        secret = without_scheme(value)
        if not secret or FINGERPRINT.fullmatch(secret):
            return value
        return value.strip().removesuffix(secret) + self._replace(secret)

    def _without(self, text: str, secrets: dict[Span, str], *, guesses: bool = True) -> str:
        """Replaces `secrets` and all others. Of two that overlap, the first and longest counts."""
        spans = patterns.spans_in_text(text, self._known) if guesses else ()
        by_look = {(start, end): text[start:end] for start, end in spans}
        found = {**by_look, **dict(self._known_in(text))}
        found = {span: s for span, s in found.items() if not self._is_in_a_name(text, span)}
        if not (found := found | secrets):
            return text
        found |= {match.span(): "" for match in FINGERPRINT.finditer(text)}
        pieces, position = [], 0
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            if start >= position:
                shown = self._replace(found[start, end]) if found[start, end] else text[start:end]
                pieces += [text[position:start], shown]
            position = max(position, end)
        return "".join(pieces) + text[position:]

    def _is_in_a_name(self, text: str, span: Span) -> bool:
        """A word with digits or signs may be a real key, and is hidden even in a name."""
        if not self._names or not re.fullmatch(r"[A-Za-z_.-]+", word := text[slice(*span)]):
            return False
        return any(
            name in text[max(span[1] - len(name), 0) : span[0] + len(name)]
            for name in self._names
            if word in name
        )

    def _known_in(self, text: str) -> Iterator[tuple[Span, str]]:
        # The oldest come last and so win: "a%40b" is reported as the "a@b" that it encodes.
        for secret, anchor in reversed(tuple(self._known.items())):
            if anchor is not None and anchor in text and secret not in self._vocabulary:
                yield from ((match.span(), secret) for match in _spellings(secret).finditer(text))
            if anchor is not None and len(text) >= 8:
                for sign, form in _in_base64(secret):
                    if sign in text:
                        yield from ((match.span(), secret) for match in form().finditer(text))
                if self._finds_pieces and len(secret) > _SHORTEST_PIECE:
                    yield from ((span, secret) for span in _pieces_of(secret, text))
            if len(secret) > 16 and secret[:12] in text:  # Another program may have cut it short.
                cuts = re.finditer(rf"{re.escape(secret[:12])}\S{{0,999}}?(?=\.\.\.|…)", text)
                yield from ((cut.span(), cut[0]) for cut in cuts if secret.startswith(cut[0]))


def _is_harmless_header(name: str, value: str) -> bool:
    is_listed = _HARMLESS_HEADERS.fullmatch(name.lower())
    return bool(is_listed) and not patterns.is_secret_field(name, value)


def _pieces_of(secret: str, text: str) -> Iterator[Span]:
    """Its start before a cut, and its end after one. A cut is an ellipsis or an end of a line."""
    for form in {secret, json.dumps(secret, ensure_ascii=False)[1:-1]}:
        sizes = range(min(len(form) - 1, len(text)), _SHORTEST_PIECE - 1, -1)
        has_start, has_end = form[:_SHORTEST_PIECE] in text, form[-_SHORTEST_PIECE:] in text
        cuts = [match.span() for match in _CUT.finditer(text)] if has_start or has_end else []
        if has_start:
            for end in (len(text), *(start for start, _ in cuts)):
                yield from [(end - n, end) for n in sizes if text.endswith(form[:n], 0, end)][:1]
        if has_end:
            for start in (0, *(end for _, end in cuts)):
                yield from [(start, start + n) for n in sizes if text.startswith(form[-n:], start)][
                    :1
                ]


@lru_cache(maxsize=1024)
def _in_base64(secret: str) -> Sequence[tuple[str, Callable[[], re.Pattern[str]]]]:
    """Quick signs of the secret in Base64, at each alignment, with the pattern that confirms them.

    Lines of Base64 may be folded, and then one of the two ends of the secret is still whole.
    """
    data, found = secret.encode(errors="replace"), []
    for lead in range(3) if len(data) >= 6 else ():
        encoded = base64.b64encode(bytes(lead) + data).decode()
        core = encoded[(lead * 8 + 5) // 6 : (lead + len(data)) * 8 // 6]
        size = min(12, len(core) if len(core) < 12 else len(core) // 2)
        signs = {max(re.split("[+/]", end), key=len) for end in (core[:size], core[-size:])}
        found += [(sign, partial(_base64_pattern, core)) for sign in signs]
    return found


@lru_cache(maxsize=512)
def _base64_pattern(core: str) -> re.Pattern[str]:
    """The character after the core holds the last bits of the secret, so it goes too."""
    forms = {"+": r"(?:[+-]|%2[bB])", "/": r"(?:\\*/|_|%2[fF])"}
    fold = r"(?:\r?\n|(?:\\+r)?\\+n)?"
    return re.compile(rf"{fold.join(forms.get(sign, sign) for sign in core)}[A-Za-z0-9+/]?=*")


@lru_cache(maxsize=512)
def _spellings(secret: str) -> re.Pattern[str]:
    """Matches a secret as it is, and under layers of JSON, Python, HTML or URL escaping."""
    pattern = "".join(map(_spellings_of_character, re.sub(r"\\+", r"\\", secret)))
    if len(secret) < 8 or secret.isalpha() or secret.isdigit():
        pattern = rf"{WORD_START}{pattern}(?![A-Za-z0-9])"
    return re.compile(pattern)


def _spellings_of_character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    if character == "\\":
        return r"(?:\\|%(?:25)*5[cC]){1,64}+"
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    octets = character.encode(errors="replace")
    code, slashes = ord(character), r"(?:\\{1,32}+|(?<=\\))"
    escaped = [re.escape(_ESCAPES.get(character, character)), f"x{code:02x}", f"U{code:08x}"]
    forms = [
        f"{slashes}(?:{'|'.join([*escaped, slashes.join(f'u{unit}' for unit in units)])})",
        "".join(f"%(?:25)*{octet:02x}" for octet in octets),
        rf"&#(?:0*{code}|x0*{code:x});",
        *(["&(?:amp|lt|gt|quot|apos);"] if character in "&<>\"'" else []),
        "[ +]" if character == " " else re.escape(character),
    ]
    return f"(?i:{'|'.join(forms)})"
