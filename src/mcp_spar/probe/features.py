"""From traces to a capability report. A pure function, so that a saved trace can be read again."""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec.structs import replace

from mcp_spar.probe.evidence import Feature, safe_names
from mcp_spar.probe.model import Capabilities
from mcp_spar.probe.rows import (
    apps,
    channels,
    http,
    primitives,
    protocol,
    questions,
    results,
    sign_in,
    skills,
)
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.entries import ServerStarted

_SECTIONS = (protocol, primitives, results, questions, apps, skills, http, sign_in, channels)
FEATURES: dict[str, Feature] = {
    feature.id: replace(feature, section=section.SECTION)
    for section in _SECTIONS
    for feature in section.FEATURES
}


def capabilities_in(
    *traces: Sequence[Json], names: Sequence[str] = (), only: str | None = None
) -> Capabilities:
    """Pools one client's traces, which the evidence cites by `names`.

    With `only`, it keeps the clients whose own name contains that.
    """
    named: dict[str, Sequence[Json]] = {}
    for number, (trace, name) in enumerate(zip_longest(traces, names), 1):
        if not name or name in named:
            name = f"{name or 'trace'} {number}" if len(traces) > 1 else ""
        named[name] = trace
    traffic = ProbeTraffic(named, only)
    served = protocol.served(traffic)
    return Capabilities(
        clients=safe_names([call.terms.client for call in traffic.calls]),
        eras=sorted({"modern" if call.terms.modern else "legacy" for call in served}, reverse=True),
        revisions=protocol.revisions_of(served),
        transports=_transports(traffic),
        declared=questions.declared_in(traffic),
        features={id: next(feature.judge(traffic)) for id, feature in FEATURES.items()},
    )


def _transports(traffic: ProbeTraffic) -> list[str]:
    starts = traffic.happened(ServerStarted)
    piped = {(e.source, e.pid) for e in starts if e.transport == "stdio"}
    over_http = [call for call in traffic.calls if call.over_http]
    found = {"http+sse" if http.is_old_transport(call) else "http" for call in over_http}
    return sorted(found | {"stdio" for call in traffic.calls if (call.source, call.pid) in piped})
