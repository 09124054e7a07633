"""Puts a row into words. All text that a client or a tester chose is made safe here."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from mcp_spar.base.redaction import redact
from mcp_spar.base.text import count_of
from mcp_spar.probe.model import FeatureRow, Result
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.revisions import META_VERSION, REVISIONS
from mcp_spar.protocol.values import at
from mcp_spar.trace.entries import OAuthStep, TraceEntry
from mcp_spar.trace.exchange import TracedExchange

NAME_CHARACTERS = 60
EXCERPT_CHARACTERS = 240
MOST_NAMES = 12

# A path, a URL, an address, a word long enough to be a key, or one that starts like a key.
_PRIVATE = re.compile(
    r"(?<![\w.@-])(?:~?[/\\]|[A-Za-z]:[/\\]).*|\w+://\S+|[\w.+-]+@[\w-]+\.[A-Za-z]\S*"
    r"|(?=[\w+=-]*\d)[\w+=-]{28,}|\b(?:sk|pk|gh[pousr]|xox[a-z])[-_][\w-]{6,}"
)
_SHOWN_KEYS = re.compile(
    "name|arguments|_meta|protocolVersion|capabilities|clientInfo|uri|cursor|ref|argument|level"
    "|notifications|inputResponses|requestState|progressToken|message|label|target|handle|query"
    f"|topic|id|region|markers|place|mode|requestedSchema|{re.escape(META_VERSION)}"
)
_SHOWN_VALUES = re.compile(
    "echo_meta|structured_result|(create|use)_handle|needs_(form_input|roots|sampling|write_scope)"
    "|tool_error|resource_link_result|search|fetch|header_param|change_tools|report_markers|"
    "show_app|app_report|" + "|".join(REVISIONS)
)


Rows = Iterator[FeatureRow]


class Feature(Struct, frozen=True):
    """`judge` yields rows from the strongest evidence to the weakest, and the first one stands."""

    id: str
    title: str
    judge: Callable[[ProbeTraffic], Rows]
    section: str = ""


def row(result: Result, words: str, sent: TraceEntry | None = None) -> FeatureRow:
    """`words` is a sentence without its full stop, and `sent` the message that bears it out."""
    if sent is None:
        return FeatureRow(result, f"{words}.")
    place = (
        f"{sent.source}, entry {sent.position + 1}" if sent.source else f"entry {sent.position + 1}"
    )
    return FeatureRow(result, f"{words} ({place}).", _excerpt(sent))


def cite(result: Result, words: str, evidence: Iterable[TraceEntry]) -> Rows:
    """A row for each piece of evidence. `{refusal}` in `words` stands for how it was refused."""
    return (row(result, words.replace("{refusal}", refusal(sent)), sent) for sent in evidence)


def share(good: Sequence[TraceEntry], bad: Sequence[TraceEntry], what: str, untried: str) -> Rows:
    """For something that each of several requests should have done."""
    words = f"{len(good)} of {count_of(len(good) + len(bad), 'request')} {what}"
    yield from cite("partial" if good else "no", words, bad)
    yield from cite("yes", words, good)
    yield row("unknown", untried)


def refusal(sent: TraceEntry) -> str:
    """Only the code: an error's text may quote an argument."""
    if not isinstance(sent, TracedExchange):
        return safe_name(sent.error or "") if isinstance(sent, OAuthStep) else ""
    code = at(sent.error, "code")
    if type(code) is int and abs(code) < 10**6:
        return f"error {code}"
    return f"HTTP {sent.status}" if (sent.status or 0) >= 400 else "an error"


def safe_name(text: str) -> str:
    """One short printable line, without paths, addresses or anything like a credential."""
    printable = "".join(c if c.isprintable() else " " for c in text[: 10 * NAME_CHARACTERS])
    line = " ".join(_PRIVATE.sub("...", redact(printable)).split())
    return line if len(line) <= NAME_CHARACTERS else line[: NAME_CHARACTERS - 3] + "..."


def safe_names(texts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(safe_name, filter(None, dict.fromkeys(texts)))))[:MOST_NAMES]


def _excerpt(sent: TraceEntry) -> str:
    if not isinstance(sent, TracedExchange) or not sent.method:
        return ""
    outline: dict[str, Any] = {"method": safe_name(sent.method)}
    if sent.params:
        outline["params"] = _outline(sent.params, 2)
    text = encode(outline).decode()
    return text if len(text) <= EXCERPT_CHARACTERS else text[: EXCERPT_CHARACTERS - 3] + "..."


def _outline(value: Any, depth: int) -> Any:
    """Keeps the keys and the values that we know, and elides all others."""
    if isinstance(value, dict) and depth:
        known = [key for key in value if _SHOWN_KEYS.fullmatch(key)]
        return {key: _outline(value[key], depth - 1) for key in known}
    is_known = isinstance(value, str) and _SHOWN_VALUES.fullmatch(value)
    return value if is_known else "..."
