"""Recognises credentials by their name, their place or their look.

Data (messages, results, logs) is read narrowly, so that ordinary values survive. Settings (command
lines, variables, URLs) are read broadly, since that is where people put credentials. Peers choose
the text, so every pattern takes linear time.
"""

import os
import re
from collections.abc import Container, Iterator
from functools import lru_cache

Span = tuple[int, int]

FINGERPRINT = re.compile(r"sha256:[0-9a-f]{12}")
_SCHEME = re.compile(r"(?i)^(?:bearer|basic|token|dpop) +(?=\S+$)")
OWN_TOKEN = re.compile(r"spar_(?:access|refresh|code|secret)_[\w-]{16,}")
# A word starts here, even if an escaped line break or a percent code stands before it.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"

_STRONG = r"passw(?:or)?d|passphrase|secret|authorization|(?:api|private|access|secret)[-_]?key"
_KEYWORDS = rf"{_STRONG}|credentials?|token|cookie|assertion|verifier|(?-i:_(?:KEY|PASS|PWD|PAT))"
_FIELD = re.compile(rf"(?i)(?:{_KEYWORDS})$")
_STRONG_FIELD = re.compile(
    rf"(?i)(?:{_STRONG}|(?:access|refresh|auth|api|bearer)[-_]?token|(?-i:_TOKEN))$"
)
_PAGING_FIELD = re.compile(r"(?i)(?:progress|page|next|continuation)[-_]?token$")
_SETTING = re.compile(
    rf"(?i){_STRONG}|credential|token(?!s|iz)|cookie|bearer|(?<=[a-z])(?-i:Key)|_pwd"
    r"|(?<![a-z])(?:key|pass|pat|pw|auth|sig|signature|creds)(?![a-z])"
)
_ABOUT_A_SECRET = re.compile(
    r"(?i)^--no-|[-_](?:file|path|dir|ur[li]|endpoint|name|type|mode|method|sock|env|vars?)$"
)
_PLACEHOLDER = re.compile(
    r"\$\{[\w./]+(?::\w[\w./-]*)?\}|\{(?:step\d|env:|file:)[^{}]*\}|\$[A-Z_]+|%[A-Z_]+%"
)
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|none|null|\d{0,5}|\*+")
_PROSE = re.compile(r"(?:(?:[A-Z]?[a-z]{1,11}+|[A-Z]{1,8}+)(?:[.,]? |\.?$))++")
_CODE = re.compile(r"[a-z_.]+")

_TOKEN = re.compile(
    # What follows "Bearer", unless it is a challenge's parameter or a plain word.
    r"(?i:bearer) (?![a-z_]++=)(?=[\w.~+/-]*[\d_.-][\w+/-]|\w{24})([\w.~+/-]{8,}+=*)"
    rf"|(eyJ[\w-]{{8,}}+\.[\w-]{{8,}}+\.[\w-]*|{OWN_TOKEN.pattern})"
    rf"|{WORD_START}((?:sk-|[sr]k_live_|[sr]k_test_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-)[\w-]{{10,}}"
    r"|(?:hf_|ntn_|sbp_|AIza)[\w-]{30,}|AKIA[A-Z0-9]{16}\b)"
    r"|PRIVATE KEY-----([\w\s\\+/=]{40,}+)|://[^/\s:@\"'\\]*+:([^/\s\"'\\]{1,200})@"
    # This steps over what only starts like a JWT, or each "eyJ" in it would be tried in turn.
    r"|eyJ[\w-]*",
    re.ASCII,
)
# Searching for these literals is many times faster than searching with the patterns.
_TOKEN_STARTS = (
    b"bearer eyj spar_ sk rk_ whsec_ gh github glpat xox hf_ ntn_ sbp_ aiza akia private ://"
)
_NAME_STARTS = b"pass secret author api private access credent token cookie assert verif _key _p"
# A name and its value, in JSON, Python, YAML or shell notation under any layers of escaping.
_ASSIGNED = re.compile(
    rf"(?i)({_KEYWORDS})(\\*+[\"'])?( ?[=:] ?| )(?=\\*+[\"']([^\"'\\\n]++)\\*+[\"']"
    r"|((?:bearer|basic) )?([^\s\"'\\,;&<>(){}\[\]]{0,999}[\w=/+!*#$%@^~-])(?![\w({]))"
)
_NAME_START = re.compile(r"(?:\\[nrt])?([\w-]*)$")
_URL = re.compile(r"(?i)(?<![a-z0-9+])([a-z][a-z0-9+]{0,20})://(?:([^\s/]+)@)?[^\s/?#]*([^\s\"']*)")
_URL_PART = re.compile(r"/([^/?#]+)|[?&#](?:([^=&#]*)=)?([^&#]*)")
_ARGUMENT = re.compile(
    r"""(?<![\w-])(?=(-[\w-]++ ++(?!-)|[\w.-]++"?(?:=|: ?(?!//)))("[^"]*"|'[^']*'|[^\s"';]+))"""
)
_PAIR = re.compile(r"([\w.-]+)(?:=|: ?(?!//))(.+)", re.DOTALL)
_PAIR_FLAGS = ("-e", "--env", "-H", "--header", "--headers", "--upstream-header", "-u", "--user")
RANDOM_WORD = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*+\d)(?=\d*+[A-Za-z])[A-Za-z0-9]{24,}")

# Most texts of a trace are short and hold none of the starts. One search then beats many.
_ANY_START = re.compile(b"|".join(map(re.escape, [*_TOKEN_STARTS.split(), *_NAME_STARTS.split()])))
_SHORT_TEXT = 200


def is_stand_in(value: str) -> bool:
    """Whether the value only refers to a secret, as a fingerprint or a variable does."""
    bare = _PLACEHOLDER.sub("", FINGERPRINT.sub("", without_scheme(value)))
    return bare.strip() in ("", "<hidden>")


def without_scheme(value: str) -> str:
    return _SCHEME.sub("", value.strip())


def is_prose(value: str) -> bool:
    return bool(_PROSE.fullmatch(value))


def is_secret_field(name: str, value: str) -> bool:
    """Under a name with other meanings, plain words are data: `{"token": "expired"}`."""
    name = name[-24:]
    if not _may_name_a_secret(name) or is_stand_in(value):
        return False
    return bool(_STRONG_FIELD.search(name)) or not (is_prose(value) or _SWITCH.fullmatch(value))


@lru_cache(maxsize=1024)
def _may_name_a_secret(name: str) -> bool:
    return bool(_FIELD.search(name)) and not _PAGING_FIELD.search(name)


def is_numeric_password(name: str, value: object) -> bool:
    """A PIN may be sent as a number. A smaller one is more likely a count or a switch."""
    return type(value) is int and value >= 1000 and name.lower().endswith(("password", "passwd"))


def name_of_item(list_name: str, item: object) -> str:
    """The items of `api_keys` are keys, but `{"password": ["is too short"]}` holds a message."""
    name = list_name.removesuffix("s")
    is_secret = isinstance(item, str) and _STRONG_FIELD.search(name[-24:]) and not is_prose(item)
    return name if is_secret else ""


def name_of_member(owner: str, key: object) -> str:
    """In the schema of a parameter such as `api_key`, the default is itself a key."""
    is_a_value = key in ("default", "const") and _STRONG_FIELD.search(owner[-24:])
    return owner if is_a_value else str(key)


def is_random_setting(value: str) -> bool:
    """Whether a variable's value looks generated, whatever the variable is called."""
    if (
        re.fullmatch(r"(?=.*\d)[!-~]{20,200}", value)
        and len({*re.findall(r"[^\w/:.=-]", value)}) > 4
    ):
        return True
    if not re.fullmatch(r"[\w+/=.~:-]{20,4000}", value, re.ASCII) or os.path.exists(value):
        return False
    if value.startswith("/") and os.path.exists("/" + value.split("/")[1]):
        return False
    runs = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", value)
    words = re.findall(r"[A-Za-z0-9]+", value)
    return bool(RANDOM_WORD.search(value)) or 5 * (len(runs) - len(words)) >= len(value)


def is_secret_setting(name: str, value: str) -> bool:
    if not _SETTING.search(name) or _ABOUT_A_SECRET.search(name) or is_stand_in(value):
        return False
    if _SWITCH.fullmatch(value):
        return value.isdigit() and len(value) > 1 and bool(_STRONG_FIELD.search(name))
    return bool(_STRONG_FIELD.search(name)) or not os.path.exists(value)


def is_plain_setting(name: str, value: str) -> bool:
    """Whether it is a switch, a port, a media type or a place on this machine."""
    is_local = os.path.isabs(value) and os.path.exists(os.sep.join(value.split(os.sep)[:2]))
    is_plain = is_local or _SWITCH.fullmatch(value) or value.startswith(("application/", "text/"))
    return bool(name == "PATH" or is_plain) and not is_secret_setting(name, value)


def spans_in_text(text: str, known: Container[str]) -> Iterator[Span]:
    """A word that is `known` to be secret counts only beside a name such as `password`."""
    lowered = text.encode("ascii", "replace").lower()
    if len(lowered) < _SHORT_TEXT and not _ANY_START.search(lowered):
        return
    for match in _matches(_TOKEN, _TOKEN_STARTS, text, lowered):
        if match.lastindex and not is_stand_in(match[match.lastindex]):
            yield match.span(match.lastindex)
    for match in _matches(_ASSIGNED, _NAME_STARTS, text, lowered):
        if match[3] == " " and "--" not in text[max(0, match.start() - 40) : match.start()]:
            continue
        group = 4 if match[4] else 6
        start = _NAME_START.search(text, max(0, match.start() - 40), match.start())
        name = (start[1] if start else "") + match[1]
        value = without_scheme(match[group])
        is_known = value in known and match[3] != " "
        if is_known or (is_secret_field(name, value) and _is_assignment(name, value, match)):
            end = match.start(group) + len(match[group].rstrip())
            yield end - len(value), end


def _matches(
    pattern: re.Pattern[str], starts: bytes, text: str, lowered: bytes
) -> Iterator[re.Match[str]]:
    for start in starts.split() if len(text) >= 8 else ():
        position = 0
        while (position := lowered.find(start, position)) >= 0:
            if match := pattern.match(text, position):
                yield match
            position = match.end() if match else position + 1


def _is_assignment(name: str, value: str, match: re.Match[str]) -> bool:
    """Tells `API_KEY=abc` from a sentence or a line of source code."""
    if match[3] == " ":
        return name.startswith("--") and not is_prose(value) and not value.startswith("-")
    if match[4] or (match[3] == "=" and match[1].isupper()):
        is_usage = value.isupper() and is_prose(value)  # As in "API_KEY=VALUE".
        return bool(match[4]) or not (is_usage or _SWITCH.fullmatch(value))
    if match[2] or len(value) < 6 or "://" in value or is_prose(value) or _CODE.fullmatch(value):
        return False
    is_sure = match[3] == "=" or _STRONG_FIELD.search(name)
    return bool(is_sure) or any(map(str.isdigit, value))


def spans_in_urls(text: str) -> Iterator[tuple[Span, bool]]:
    """What to hide in each URL, and whether it is surely secret. No query value is shown."""
    for url in _URL.finditer(text):
        if url[2]:
            user, colon, password = url[2].partition(":")
            if colon or url[1].startswith("http"):
                yield (url.end(2) - len(password or user), url.end(2)), True
        for part in _URL_PART.finditer(text, *url.span(3)):
            group = 1 if part[1] else 3
            name, value = part[2] or "", part[group]
            is_sure = _looks_random(value) or (len(value) > 5 and is_secret_setting(name, value))
            if group == 3 or (_looks_random(value) and url[1].startswith("http")):
                yield part.span(group), is_sure


def spans_in_argument(before: str, word: str) -> Iterator[Span]:
    """The secrets in one word of a command line, which may be a whole command or JSON itself."""
    is_flag = re.fullmatch(r"-[\w-]+", before) and not word.startswith("-")
    if (is_flag and is_secret_setting(before, word)) or RANDOM_WORD.fullmatch(word):
        yield len(word.rstrip()) - len(without_scheme(word)), len(word.rstrip())
    elif pair := _PAIR.fullmatch(word):
        name, value = pair.groups()
        is_given = before in _PAIR_FLAGS and not is_plain_setting(name, value)
        if name.startswith("-"):
            offset = pair.start(2)
            yield from ((a + offset, b + offset) for a, b in spans_in_argument(name, value))
        elif is_given or (before != "-c" and is_secret_setting(name, value)):
            yield len(word.rstrip()) - len(without_scheme(value)), len(word.rstrip())
    for match in _ARGUMENT.finditer(word[:100_000]):
        name, value = match[1].rstrip('=:" '), match[2].strip("\"'")
        offset = match.start(2) + (value != match[2])
        if word.startswith("{"):
            is_secret = value != match[2] and is_secret_field(name, value)
            yield from ([(offset, offset + len(value))] if is_secret else [])
        elif name.startswith("-") and len(value) < len(word):
            yield from ((a + offset, b + offset) for a, b in spans_in_argument(name, value))
        elif is_secret_setting(name, value) and value.lower() not in ("bearer", "basic"):
            yield offset, offset + len(value)


def _looks_random(word: str) -> bool:
    if len(word) < 12 or re.fullmatch(r"[\d.-]+|[a-z_-]+\.[a-z]+", word):
        return bool(re.match(r"(?i)(?:sk|key|token|secret)[-_].{4}", word))
    signs = re.search(r"(?<!v)\d|secret|token|key|[a-z]{16}", word)
    return bool(signs) or len(word) >= 24 or not word.islower()


def query_spans(url: str) -> Iterator[Span]:
    """The values in the query and the fragment of a URL, which may be relative."""
    return (part.span(3) for part in _URL_PART.finditer(url) if part[3])
