"""Which channels reach a real model: the markers that went out against those that it reported.

A model's word counts only when it repeats a number that it could not have guessed.
"""

import re
from collections.abc import Iterator
from functools import partial

from mcp_spar.base.markers import markers_in, markers_in_base64
from mcp_spar.probe.evidence import Feature, Rows, row
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.values import at, list_at, text_at
from mcp_spar.toolsets.probe.markers import CHANNELS
from mcp_spar.trace.exchange import TracedExchange

SECTION = "Channels"

_NUMBER = re.compile(r"(?<!\d)\d{8}(?!\d)")


def _markers_sent(traffic: ProbeTraffic) -> Iterator[tuple[str, str, TracedExchange]]:
    # Other tools echo their arguments, and a marker that a model put there proves nothing.
    greetings = ("initialize", "server/discover", "tools/list")
    for call in (c for c in traffic.calls if c.method in greetings or c.tool == "show_marker"):
        found = markers_in(encode(call.response or call.messages).decode())
        for block in list_at(call.result, "content"):
            found += markers_in_base64(text_at(block, "data"))
        yield from ((marker.channel, marker.code, call) for marker in found)


def _channel(name: str, traffic: ProbeTraffic) -> Rows:
    reports = traffic.calling("report_markers")
    if not reports:
        yield row("unknown", "No model called report_markers")
    sent = [(number, call) for channel, number, call in _markers_sent(traffic) if channel == name]
    said = [(encode(at(report.params, "arguments")).decode(), report) for report in reports]
    for text, report in said:
        numbers = set(_NUMBER.findall(text))
        if any(number in numbers and report.follows(call) for number, call in sent):
            yield row("yes", "The model reported the marker", report)
    if not sent:
        yield row("unknown", "This marker was not sent")
    for text, report in said:
        # From a list that the client had cached, or miscopied.
        if any(marker.channel == name for marker in markers_in(text)):
            yield row("unknown", "The model reported a marker that this trace did not send", report)
    later = [r for r in reports if r.succeeded and any(r.follows(call) for _, call in sent)]
    if later:
        yield row("no", "The marker was sent, and the model did not report it", later[-1])
    yield row("unknown", "The marker was sent, and no report came after it", sent[0][1])


FEATURES = [
    Feature(f"channel-{name}", title, partial(_channel, name)) for name, title in CHANNELS.items()
]
