"""Whether a client told why something failed, or only that it did. No word is read for its meaning.

The evidence is the server's own words. Where the server gave none, it is whether the client's text
differs from its text for an unlike fault.
"""

import re
from http.client import responses

import msgspec

from mcp_spar.clients.hosts.naming import mentions_server
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.controls import gist_of
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.judge.differences.wording import quote
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.values import list_at
from mcp_spar.trace.entries import OAuthStep
from mcp_spar.trace.failure import ServerFailure

# The digits of a port or an id must not pass for a status.
_STATUS = re.compile(r"(?<![\w:.-])\d{3}(?![\w-])|(?<=\":)\d{3}\b")

_WORD = re.compile(r"\w+|[^\x00-\x7f]")


class Told(msgspec.Struct, frozen=True):
    """What the model or the application was `given` of a failure, and what a host `showed`."""

    given: str
    showed: str

    @property
    def text(self) -> str:
        return self.given or self.showed


def failure_told(step: Evidence) -> Told:
    """What a host tells its model as it starts is mostly its own prompt, which is left out."""
    if not (step.traits.has_model and step.is_opening):
        return Told(step.seen.strip(), (step.answer.told_user or "").strip())
    connects = [recorded for recorded in step.earlier[-1:] if recorded.step.kind == "connect"]
    showed = "\n".join(recorded.answer.told_user or "" for recorded in (*connects, step.recorded))
    given = "\n".join(filter(mentions_server, step.seen.splitlines()))
    return Told(_unusual(step, given), _unusual(step, showed))


def what_it_said(step: Evidence) -> str:
    """A sentence to add, which quotes this step's error, or that of the opening that blocked it."""
    steps = (step.recorded, *reversed([r for r in step.earlier if r.step.kind != "call"]))
    failed = next((recorded for recorded in steps if recorded.outcome in FAILED), None)
    text = failure_told(Evidence(step.record, failed, step.traffic)).text if failed else ""
    return f" It said {quote(text)}." if text else ""


def _unusual(step: Evidence, text: str) -> str:
    """The lines that the client does not also have for a healthy server, each once."""
    usual = {"", *map(gist_of, step.controls.calls.opening)}
    lines = dict.fromkeys(line.strip() for line in text.splitlines())
    return "\n".join(line for line in lines if gist_of(line) not in usual)


def explanations_in(step: Evidence) -> list[ServerFailure]:
    """What the server said of the failure.

    A probe that the client got past is no part of it, nor is a challenge that it answered.
    """
    has_gone_on = any(exchange.method == "initialize" for exchange in step.during)
    probes = [e.failure for e in step.during if e.method == "server/discover" and has_gone_on]
    approvals = [event for event in step.traffic.of_kind(OAuthStep) if event.access]
    probes += [
        sent.failure
        for sent in step.during
        if "www-authenticate" in sent.reply_headers
        if any(step.recorded.first_entry <= e.position < step.recorded.end_entry for e in approvals)
    ]
    failures = (failure for failure in step.failures if all(failure is not p for p in probes))
    said = [failure for failure in failures if failure.message or failure.status or failure.code]
    return said + [ServerFailure(status=status) for status in _to_notifications(step)]


def _to_notifications(step: Evidence) -> list[int]:
    """A status is all the answer that a notification gets, so an odd one is the whole fault."""
    return [e.status for e in step.faults if e.method and not e.is_request and e.status]


def has_status(text: str, status: int | None) -> bool:
    """As a number, or by its standard name."""
    name = responses.get(status or 0, "")
    return str(status) in _STATUS.findall(text) or (" " in name and name in text)


def has_servers_words(step: Evidence, text: str) -> bool:
    """Whether the text has the server's explanation, its status or its code."""
    statuses = [exchange.status for exchange in step.faults if exchange.status != 200]
    statuses += [202, *odd] if (odd := _to_notifications(step)) else []
    return any(has_status(text, status) for status in statuses) or any(
        has_status(text, failure.status)
        or any(appears_in(words, text) for words in (failure.message, failure.code) if words)
        for failure in step.failures
    )


def names_served_revisions(step: Evidence) -> bool:
    """The error for an unsupported revision has its whole meaning in its data."""
    refusals = (exchange.response for exchange in step.during if exchange.failure)
    served = [name for sent in refusals for name in list_at(sent, "error", "data", "supported")]
    return bool(served) and all(step.was_given(str(name)) for name in served)


def comparable(step: Evidence, text: str) -> str:
    """The text without the call's own name and arguments, which any wrapper may repeat."""
    if step.step.call:
        asked = [arguments for arguments in step.asked if arguments]
        text = GivenText(text).without(lambda value: value in asked, "{}").text
        for arguments in asked:
            text = text.replace(encode(arguments).decode(), "{}")
        text = re.sub(rf"(?<![^\W_]){re.escape(step.step.call)}(?![^\W_])", "*", text)
    return text


def said_of_unlike_fault(step: Evidence, text: str, kind: str | None) -> str | None:
    """An unlike kind of fault for which the client has this very text, if there is one.

    With no `kind` the fault is a reply that never came whole, which a client may take either for a
    lost connection or for a bad reply.
    """
    own = _own_words(step, comparable(step, text))
    same = {
        other
        for other, said in step.controls.failures
        if own in (_own_words(step, said), _own_words(step, _unusual(step, said)))
    }
    if kind is None and len(same) == 1:
        same -= {"connection", "reply"}
    # Such a reply may well be a lost connection, so any other fault makes the better example.
    return min(same - {kind}, key=lambda k: (kind is None and k == "connection", k), default=None)


def _own_words(step: Evidence, text: str) -> list[str]:
    """The words and codes of an error, less its ids and any echo of the call's arguments."""
    echo = _WORD.findall(gist_of(encode(step.asked).decode())) if any(step.asked) else []
    gist = gist_of(step.controls.without_ids(text))
    return [word for word in _WORD.findall(gist) if word not in echo] or [gist]


def can_be_compared(step: Evidence, kind: str | None) -> bool:
    """A host has other words for a call than for its start, whatever went wrong there."""
    said = step.controls.failures
    if step.traits.has_model and step.is_opening:
        said = [item for item in said if item not in step.controls.calls.failures.items()]
    return any(other != kind for other, _ in said)
