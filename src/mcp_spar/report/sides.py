"""Each step from both sides: what the server sent, and what the model or application saw."""

import functools
import html
import json
import re
from collections.abc import Iterator

import msgspec

from mcp_spar.base.markers import markers_in
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.finding import WORST_FIRST, Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import texts_of
from mcp_spar.records.record import StepRecord
from mcp_spar.report.crashes import CrashReport, crash_in
from mcp_spar.report.differences import not_observed_in, worst_first
from mcp_spar.report.model import NEEDS_ATTENTION, grouped
from mcp_spar.report.timeline import clipped, indented, shown
from mcp_spar.scenarios.matching import belongs_to
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.render import describe, status_line

TEXT_LENGTH = 6000
_MOST_REPLIES = 4
_MOST_MESSAGES = 6
_MOST_PHRASES = 20
_PHRASE_LENGTHS = range(4, 500)
_ROUTINE_HEADERS = ("cache-control", "x-accel-buffering", "mcp-session-id", "content-length")

# Text in pieces, of which every second one is the server's own words.
Pieces = list[str]


class Sides(msgspec.Struct, frozen=True, kw_only=True):
    """`is_routine` marks an opening step at which nothing happened that needs to be read."""

    recorded: StepRecord
    checks: list[Finding]
    is_routine: bool
    requests: int
    sent: Pieces
    seen: Pieces
    told_user: Pieces
    offered: object
    differences: list[Difference]
    not_observed: list[str]
    crash: CrashReport | None


def sides_of(cell: Judged) -> Iterator[Sides]:
    ranked = sorted(cell.own_checks, key=lambda check: WORST_FIRST.index(check.verdict))
    checks = grouped(ranked, lambda check: check.position)
    offered: dict[str, Json] = {}
    for position, recorded in enumerate(cell.record.steps):
        step, answer, own = cell.evidence(recorded), recorded.answer, checks.get(position, [])
        offered = answer.offered or offered
        is_graded = any(c.verdict in NEEDS_ATTENTION or c.facts for c in own)
        differences = worst_first(d for d in cell.differences if d.position == position)
        is_changed = any(difference.verdict != "pass" for difference in differences)
        is_routine = not recorded.number and recorded.outcome == "result" and not step.faults
        exchanges = [e for e in step.during if e.fault or belongs_to(e, recorded.step)]
        sent = _sent(step, exchanges)
        phrases = _phrases(exchanges, sent)
        # A model's copy is shown to the letter. An SDK's result is an object, so it is indented.
        seen = (clipped if step.traits.has_model else indented)(answer.seen, TEXT_LENGTH)
        yield Sides(
            recorded=recorded,
            checks=own,
            is_routine=is_routine and not is_graded and not is_changed and not answer.told_user,
            requests=len(step.attempts),
            sent=_pieces(sent, phrases),
            seen=_pieces(seen, phrases),
            told_user=_pieces(clipped(answer.told_user or "", TEXT_LENGTH), phrases),
            offered=offered.get(recorded.step.call or ""),
            differences=differences,
            not_observed=not_observed_in(cell, recorded),
            crash=crash_in(cell.record, recorded),
        )


def _sent(step: Evidence, exchanges: list[TracedExchange]) -> str:
    if not exchanges:
        return "(The server was down.)" if step.server_is_down else ""
    if len(exchanges) == 1:
        return _reply(exchanges[0], TEXT_LENGTH)
    numbered = list(enumerate(exchanges, 1))
    return "\n\n".join(
        f"(Reply {number} of {len(exchanges)}, to {exchange.method or 'an HTTP request'})\n"
        + _reply(exchange, TEXT_LENGTH // 2)
        for number, exchange in numbered[:-1][: _MOST_REPLIES - 1] + numbered[-1:]
    )


def _reply(exchange: TracedExchange, length: int) -> str:
    lines = []
    if exchange.status and (exchange.status != 200 or exchange.fault):
        headers = exchange.reply_headers
        lines.append(status_line(exchange.status))
        fields = [f"{k}: {v}" for k, v in headers.items() if k not in _ROUTINE_HEADERS]
        lines.append(clipped("\n".join(fields), length) + "\n")
    messages = exchange.sent[-_MOST_MESSAGES:]
    if earlier := len(exchange.sent) - len(messages):
        lines.append(f"({earlier:,} earlier messages or pieces.)")
    lines += [shown(message, length // min(len(messages), 3)) for message in messages]
    endings = [entry for entry in exchange.events if entry.event not in ("head", "fault")]
    lines += [f"({describe(entry)[1]})" for entry in endings]
    return "\n".join(lines).strip() or "(No reply.)"


def _phrases(exchanges: list[TracedExchange], sent: str) -> list[str]:
    markers = [marker.text for marker in markers_in(sent)]
    found = [e.failure.message or "" for e in exchanges if e.failure]
    found += [text for e in exchanges if e.result for text in texts_of(e.result)]
    fitting = (text for text in map(str.strip, markers or found) if len(text) in _PHRASE_LENGTHS)
    return list(dict.fromkeys(fitting))[:_MOST_PHRASES]


def _pieces(text: str, phrases: list[str]) -> Pieces:
    if not text or not phrases:
        return [text] if text else []
    longest_first = sorted(phrases, key=len, reverse=True)
    return re.split(f"({'|'.join(map(_through_escapes, longest_first))})", text)


@functools.lru_cache(maxsize=1000)
def _through_escapes(phrase: str) -> str:
    """A pattern for the phrase as it is, and under any layers of JSON, Python or HTML escapes."""

    def pattern(run: str) -> str:
        if run[0] == "\\":
            return r"\\++"
        if run.isascii() and run.isprintable() and run not in "\"'<>&/":
            return re.escape(run)
        written = {
            run,
            json.dumps(run)[1:-1],
            ascii(run)[1:-1],
            html.escape(run),
            f"u{ord(run):04x}",
        }
        forms = sorted({form.lstrip("\\") for form in written}, key=len, reverse=True)
        choices = "|".join(re.escape(form).replace(r"\\", r"\\++") for form in forms)
        return rf"\\*+(?:{choices})"

    return "".join(map(pattern, re.findall(r"\\+|.", phrase, re.DOTALL)))
