"""Finds the size at which a client starts to cut, from values of growing size.

The texts are those of a marked `pad`, in which each line starts with its position.
"""

import re
from collections.abc import Iterator

import msgspec

from mcp_spar.faults.kinds.pad import POSITION_MARK
from mcp_spar.host_configs.limits import SizeLimit
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.differences.texts import find_text
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import object_at, objects_at, text_at, texts_of

_IN_A_FILE = "the path of a file that holds it"


class SizeSample(msgspec.Struct, frozen=True):
    """`instead` is None if all `size` characters arrived. `kept` of them did in any case."""

    size: int
    instead: str | None = None
    kept: int = 0


def samples_in(step: Evidence) -> tuple[str, list[SizeSample]]:
    """The part that the step measures, and its samples."""
    if step.step.kind == "call":
        calls = [
            Evidence(step.record, recorded, step.traffic)
            for recorded in (*step.earlier, step.recorded)
        ]
        return "result", [_result(call) for call in calls if call.step.call and call.result]
    if step.step.kind == "connect":
        return "instructions", list(_instructions(step))
    tools = [tool for page in step.pages for tool in objects_at(page.result, "tools")]
    is_text = any(POSITION_MARK.search(text_at(tool, "description")) for tool in tools)
    part = "description" if is_text else "schema"
    return part, [_tool(step, tool, part) for tool in tools]


def cut_in(samples: list[SizeSample]) -> SizeLimit | None:
    """A client that keeps as much as it may shows its exact limit in what it kept."""
    if not (cut := sorted((s for s in samples if s.instead), key=lambda s: s.size)):
        return None
    at = max((s.size for s in samples if s.size < cut[0].size), default=0)
    return SizeLimit(max(at, min(s.kept for s in cut)), cut[0].size, str(cut[-1].instead))


def _result(call: Evidence) -> SizeSample:
    in_file = any(file.whole for file in call.answer.files)
    sample = _text("".join(texts_of(call.result or {})), call.seen, in_file)
    if sample.instead == "nothing" and call.wrapping.own_words(call.seen):
        return SizeSample(sample.size, "a notice")
    return sample


def _instructions(step: Evidence) -> Iterator[SizeSample]:
    if sent := next(filter(None, (text_at(e.result, "instructions") for e in step.during)), ""):
        places = [step.seen, *(step.answer.instructions or ())]
        yield max((_text(sent, got) for got in places), key=lambda sample: sample.kept)


def _tool(step: Evidence, tool: Json, part: str) -> SizeSample:
    offered = step.answer.offered
    offer = object_at(offered, tool["name"])
    got = step.seen if offered is None else encode(offer.get(part)).decode()
    if part == "description":
        return _text(tool["description"], "" if offer.get("in_file") else got, "in_file" in offer)
    size, fields = len(encode(tool["inputSchema"])), object_at(tool, "inputSchema", "properties")
    if offered is not None and not offer:
        return SizeSample(size, "no tool at all")
    if offer.get("in_file"):
        return SizeSample(size, _IN_A_FILE)
    if not set(fields) <= set(re.findall(r"\w+", got)):
        return SizeSample(size, "a schema without its properties")
    described = [text_at(field, "description") for field in fields.values()]
    if any(got.count(text) < described.count(text) for text in set(described)):
        return SizeSample(size, "the properties without their descriptions")
    return SizeSample(size)


def _text(sent: str, got: str, in_file: bool = False) -> SizeSample:
    marks, arrived = list(POSITION_MARK.finditer(sent)), set(POSITION_MARK.findall(got))
    lost = [index for index, mark in enumerate(marks) if mark[0] not in arrived]
    if not lost and sent[-20:].splitlines()[-1] in got:
        return SizeSample(len(sent), kept=len(sent))
    # The line before the first lost mark may itself be cut, so it is not counted.
    head = marks[max(lost[0] - 1, 0) if lost else -1].start()
    tail = len(sent) - marks[lost[-1] + 1].start() if lost and lost[-1] + 1 < len(marks) else 0
    ends = [f"{end} {size:,}" for end, size in (("first", head), ("last", tail)) if size]
    given = [f"the {' and '.join(ends)} characters"] if ends else []
    if in_file:
        given.append(_IN_A_FILE)
    elif (loss := find_text(sent, got)) and loss.told:
        given.append("a notice")
    return SizeSample(len(sent), ", and ".join(given) or "nothing", head + tail)
