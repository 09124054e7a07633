"""Every part of a result is passed on: each block, and the structured content.

Losing a text fails, and so does an error in place of a legal result. An SDK must keep everything.
For a host or your own client, a placeholder in place of a block is recorded, as are a shortened
long text and a choice between text and structured content; a block that vanishes warns.
"""

from collections.abc import Iterator
from typing import Any

from mcp_spar.judge.checks.base import WORST_FIRST, Check, Finding
from mcp_spar.judge.checks.evidence import ANSWERED, FAILED, LONG_TEXT, Evidence
from mcp_spar.judge.text import excerpt
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at

_PAYLOAD_CHARACTERS = 200


def judge(step: Evidence) -> Finding | None:
    if step.outcome not in ANSWERED:
        return None
    if step.result is None:
        return Finding("inconclusive", "The server did not send a successful result.")
    if step.outcome in FAILED:
        verdict = "fail" if step.server_is_within_its_rights else "warn"
        return Finding(verdict, f"The server sent a result, but {step.audience} got an error.")
    blocks = objects_at(step.result, "content")
    structured = step.result.get("structuredContent")
    values = list(_values(structured))
    lost = [value for value in values if not step.was_given(value)]
    has_structured = structured is not None and not lost
    found = [_judge_block(step, block, has_structured) for block in blocks]
    if lost:
        verdict = "fail" if step.traits.is_library else "info" if blocks else "warn"
        part = "The structured content"
        if len(lost) < len(values) or len(values) == 1:
            part = f'The value "{excerpt(lost[0], 80)}" of the structured content'
        found.append(Finding(verdict, f"{part} did not reach {step.audience}."))
    whole = Finding("pass", f"Every part of the result reached {step.audience}.")
    return min(filter(None, found), key=lambda f: WORST_FIRST.index(f.verdict), default=whole)


def _judge_block(step: Evidence, block: Json, has_structured: bool) -> Finding | None:
    kind, is_sdk = str(block.get("type")), step.traits.is_library
    fields = block["resource"] if isinstance(block.get("resource"), dict) else block
    key = next((key for key in ("text", "data", "blob", "uri") if key in fields), None)
    payload = str(fields.get(key or "", "")).strip()
    if step.was_given(payload[:_PAYLOAD_CHARACTERS] if key in ("data", "blob") else payload):
        return None
    if kind == "text":
        if not is_sdk and has_structured:
            return Finding("info", f"The structured content reached {step.audience}, not the text.")
        if step.traits.has_model and len(payload) >= LONG_TEXT:
            sizes = f"{len(step.seen):,} characters for a text of {len(payload):,}"
            return Finding("info", f"The model was given {sizes}.")
        return Finding("fail", f'The text "{excerpt(payload, 80)}" did not reach {step.audience}.')
    marks = [fields.get("uri"), fields.get("mimeType"), fields.get("name")]
    is_marked = any(step.was_given(mark) for mark in marks if isinstance(mark, str))
    if not is_sdk and (is_marked or kind.partition("_")[0] in step.seen.lower()):
        return Finding("info", f"In place of the {kind} block, {step.audience} got a placeholder.")
    reason = f"The {kind} block did not reach {step.audience}, and nothing marks its place."
    return Finding("fail" if is_sdk else "warn", reason)


def _values(value: Any) -> Iterator[str]:
    """The texts and whole numbers in a JSON value, which any notation writes alike."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield str(value)


CHECK = Check(judge)
