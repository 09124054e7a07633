"""Findings about tools that never reach the model: which, why, and what brings them back."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from mcp_spar.base.text import excerpt, in_words
from mcp_spar.doctor.tool_list import problems_of
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.mcp_client.display import json_text
from mcp_spar.model_apis.names import colliding_with
from mcp_spar.protocol import pointer
from mcp_spar.protocol.revisions import LATEST_LEGACY, REVISIONS
from mcp_spar.protocol.values import at, text_at
from mcp_spar.trace.entries import UpstreamFailed
from mcp_spar.workflows.check.cause_of_loss import CauseOfLoss
from mcp_spar.workflows.check.conversation import HostConversation, server_failure
from mcp_spar.workflows.check.culprits import Culprits

# A start that is quicker than this explains no lost server.
_PATIENCE_SECONDS = 2.0
_ROWS = {"keyword": "refused-keyword", "name": "refused-name"}


def is_server_lost(host: HostConversation) -> bool:
    failed = host.listing is not None and host.listing.outcome != "result"
    return not host.offered and (failed or bool(host.served))


def lost_server(host: HostConversation, culprits: Culprits) -> Iterator[Finding]:
    if not (host.served or host.listed or server_failure(host.judged)):
        yield _no_tools(host)
        return
    if len(host.listed) == 1 and culprits.tools and host.served:
        yield from lost_tools(
            host, culprits.causes
        )  # With no other tool to lose, this is one lost tool.
        return
    lost = (
        f"All {len(host.served)} tools are lost" if len(host.served) > 1 else "The server is lost"
    )
    found = []
    for tool in culprits.tools:
        place = host.place(text_at(tool, "name") or f"tool number {host.listed.index(tool) + 1}")
        cause = culprits.causes.get(text_at(tool, "name"))
        known = _flaw_of(host, tool, place, "server-lost") or _shrunk(cause, place, "server-lost")
        found.append(known or Finding.of("refused:server-lost", place, words=_quoted(host.said)))
    if not culprits.are_all:
        found.append(_why_no_server(host))
    yield from (replace(finding, facts={**finding.facts, "lost": lost}) for finding in found)


def unexplained(host: HostConversation) -> list[str]:
    """The lost tools whose cause only further trials can show."""
    lost = {n: _why_no_tool(host, n, None) for n in host.served if n not in host.offered}
    return [name for name, finding in lost.items() if finding.cause == "refused"]


def lost_tools(host: HostConversation, causes: Mapping[str, CauseOfLoss]) -> Iterator[Finding]:
    if not host.served:
        yield _no_tools(host)
    for name in host.served:
        if name not in host.offered or name in host.program.off_when_headless:
            yield _why_no_tool(host, name, causes.get(name))
    names = [text_at(tool, "name") for tool in host.listed]
    for name in (name for name in host.offered if names.count(name) > 1):
        yield Finding.of("name-repeated:twice", host.place(name))


def _no_tools(host: HostConversation) -> Finding:
    if host.server.tools:
        return Finding.of("no-tools:to-this-host", host.place(), count=len(host.server.tools))
    name = "no-tools:other-uses" if host.server.has_other_uses else "no-tools"
    return Finding.of(name, host.place())


def _why_no_tool(host: HostConversation, name: str, cause: CauseOfLoss | None) -> Finding:
    place, tool = host.place(name), host.served[name]
    if name in host.program.off_when_headless:
        return Finding.of("name-reserved", place)
    if tool not in host.listed:
        return Finding.of("page-unread", place)
    rivals = colliding_with(name, host.served)
    if not host.offered.keys() & rivals and (flaw := _flaw_of(host, tool, place, "tool-lost")):
        return flaw
    if rivals:
        return Finding.of("name-repeated:collides", place, rivals=in_words(rivals))
    told = f"{host.said}\n{host.answer.seen}"
    lines = [line for line in told.splitlines() if f'"{name}"' in line or f"'{name}'" in line]
    unknown = Finding.of("refused:tool-lost", place, words=_quoted(" ".join(lines)))
    return _shrunk(cause, place, "tool-lost") or unknown


def _flaw_of(host: HostConversation, tool: Any, place: FindingPlace, kind: str) -> Finding | None:
    """What the specification has against this tool."""
    revision = REVISIONS.get(host.judged.revision or "", LATEST_LEGACY)
    if problems := [text for level, text in problems_of(tool, revision) if level == "error"]:
        return Finding.of(f"invalid:{kind}", place, words=excerpt(problems[0]))
    return None


def _shrunk(cause: CauseOfLoss | None, place: FindingPlace, kind: str) -> Finding | None:
    if cause is None:
        return None
    part, key = pointer.split(cause.at)[0], pointer.split(cause.at)[-1]
    parameter = cause.parameter.replace("/", ".")[1:]
    where = f"{parameter} in its {part}" if parameter else f"its {part}"
    shown = excerpt(json_text(cause.value), 120)
    what = {
        "keyword": f"`{key}` {shown} on {where}",
        "parameter": f"the schema of {where}, {shown}",
    }.get(cause.kind, where)
    is_a_tuple = cause.kind == "parameter" and isinstance(at(cause.value, "items"), list)
    row = "tuple" if is_a_tuple else _ROWS.get(cause.kind, "refused-part")
    return Finding.of(f"{row}:{kind}", replace(place, path=cause.parameter), part=what)


def _why_no_server(host: HostConversation) -> Finding:
    place = host.place()
    if failure := server_failure(host.judged):
        return Finding.of("server-failed", place, said=excerpt(failure.reason, 700))
    if host.judged.traffic.of_kind(UpstreamFailed) and not host.pages:
        return Finding.of("dies-of-discover", place)
    results = [page.result for page in host.pages if page.result is not None]
    if any(result.get("nextCursor", "") is None for result in results):
        return Finding.of("null-cursor", place)
    if not host.pages and not host.server.declares_tools:
        return Finding.of("undeclared", place)
    if host.gave_up_on_discover:
        return Finding.of("late-discover", place)
    # A legacy server rightly refuses the modern probe, and any server a line that is no message.
    refused = [
        e for e in host.judged.wire if e.method in ("initialize", "tools/list") and e.failure
    ]
    if not results and refused and (refusal := refused[-1].failure):
        method, said = refused[-1].method, excerpt(refusal.message or "an error")
        name = "handshake-refused" if method == "initialize" else "handshake-refused:list"
        return Finding.of(name, place, method=method, said=said)
    if not results and (seconds := host.server.startup_seconds or 0) > _PATIENCE_SECONDS:
        return Finding.of("slow-start:lost", place, seconds=seconds)
    return Finding.of("unexplained", place, words=_quoted(host.said))


def _quoted(said: str) -> str:
    return f"The host said: {excerpt(said, 400)}" if said.strip() else "The host gave no reason."
