"""Which of the server's markers reached the application or the model. Recorded, not graded.

A marker is `SPAR-MARK:CHANNEL:CODE`, anywhere in what the server sends during the step. One inside
an image or a sound counts if that attachment was passed on, even re-encoded. For a marker in the
server's instructions, put the check on a `connect` step.
"""

from collections.abc import Iterator
from typing import Any

from mcp_spar.base.markers import markers_in, markers_in_base64
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import ANSWERED, Evidence
from mcp_spar.judge.finding import Finding

_DATA_CHARACTERS = 2000


def judge(step: Evidence) -> Finding | None:
    if step.outcome in ("crash", "no-answer"):
        return None
    channels: dict[str, bool] = {}
    attached = {found.type.partition("/")[0] for found in step.answer.attachments}
    attached |= {"file"} if attached - {"image", "audio"} else set()
    for exchange in step.requests:
        for channel, signs, block in _markers(exchange.sent):
            arrived = block in attached or any(map(step.was_given, signs))
            channels[channel] = channels.get(channel) or arrived
    if not channels or step.outcome not in ANSWERED:
        return Finding("inconclusive", "The server sent no marker during this step.")
    reached = [channel for channel, did in channels.items() if did]
    lost = [channel for channel, did in channels.items() if not did]
    said = [
        f"{verb} {step.audience}: {', '.join(names)}."
        for verb, names in (("Reached", reached), ("Did not reach", lost))
        if names
    ]
    failure = all(exchange.failure for exchange in step.requests)
    return Finding("info", " ".join(said), {"channels": channels, "failure": failure})


def _markers(value: Any) -> Iterator[tuple[str, list[str], str | None]]:
    """Each marker's channel, the texts that would show that it arrived, and its kind of block."""
    if isinstance(value, str):
        yield from ((found.channel, [found.text], None) for found in markers_in(value))
    elif isinstance(value, list):
        for item in value:
            yield from _markers(item)
    elif isinstance(value, dict):
        yield from _markers(list(value.values()))
        if isinstance(data := value.get("data") or value.get("blob"), str):
            for found in markers_in_base64(data):
                yield (
                    found.channel,
                    [found.text, data[:_DATA_CHARACTERS]],
                    str(value.get("type", "file")),
                )


CHECK = Check(judge)
