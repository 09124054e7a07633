"""Findings about tools that never reach the model: which, why, and what brings them back."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from mcp_spar.base.text import excerpt, in_words
from mcp_spar.doctor.tool_list import problems_of
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.model_apis.names import colliding_with
from mcp_spar.model_apis.refusals import tool_refusals
from mcp_spar.protocol.revisions import LATEST_LEGACY, REVISIONS
from mcp_spar.protocol.values import nested_objects, text_at
from mcp_spar.workflows.check.changed_tools import refused_by_api
from mcp_spar.workflows.check.conversation import HostConversation, server_failure
from mcp_spar.workflows.check.culprits import Culprits

# A start that is quicker than this explains no lost server.
_PATIENCE_SECONDS = 2.0


def is_server_lost(host: HostConversation) -> bool:
    failed = host.listing is not None and host.listing.outcome != "result"
    return not host.offered and (failed or bool(host.served))


def lost_server(host: HostConversation, culprits: Culprits) -> Iterator[Finding]:
    if not (host.served or host.listed or server_failure(host.judged)):
        yield _no_tools(host)
        return
    if len(host.listed) == 1 and culprits.tools and host.served:
        yield from lost_tools(host)  # With no other tool to lose, this is one lost tool.
        return
    lost = (
        f"All {len(host.served)} tools are lost" if len(host.served) > 1 else "The server is lost"
    )
    found = []
    for tool in culprits.tools:
        place = host.place(text_at(tool, "name") or f"tool number {host.listed.index(tool) + 1}")
        refused = Finding.of("refused:server-lost", place, words=_quoted(host.said))
        found.append(_flaw_of(host, tool, place, "server-lost") or refused)
    if not culprits.are_all:
        found.append(_why_no_server(host))
    yield from (replace(finding, facts={**finding.facts, "lost": lost}) for finding in found)


def lost_tools(host: HostConversation) -> Iterator[Finding]:
    if not host.served:
        yield _no_tools(host)
    for name, tool in host.served.items():
        if name not in host.offered:
            yield _why_no_tool(host, name, tool)
    names = [text_at(tool, "name") for tool in host.listed]
    for name in (name for name in host.offered if names.count(name) > 1):
        yield Finding.of("name-repeated:twice", host.place(name))


def _no_tools(host: HostConversation) -> Finding:
    if host.server.tools:
        return Finding.of("no-tools:to-this-host", host.place(), count=len(host.server.tools))
    name = "no-tools:other-uses" if host.server.has_other_uses else "no-tools"
    return Finding.of(name, host.place())


def _why_no_tool(host: HostConversation, name: str, tool: Any) -> Finding:
    place = host.place(name)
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
    return Finding.of("refused:tool-lost", place, words=_quoted(" ".join(lines)))


def _flaw_of(host: HostConversation, tool: Any, place: FindingPlace, kind: str) -> Finding | None:
    """What the specification, or else the host's model API, has against this tool."""
    revision = REVISIONS.get(host.judged.revision or "", LATEST_LEGACY)
    problems = [text for level, text in problems_of(tool, revision) if level == "error"]
    if not problems:
        if any(isinstance(part.get("items"), list) for part in nested_objects(tool["inputSchema"])):
            return Finding.of(f"tuple:{kind}", place)
        offer = {"name": "tool", "schema": tool.get("inputSchema")}
        for refusal in tool_refusals(host.answer.api, {"tool": offer}):
            return refused_by_api(f"api-rule:{kind}", place, refusal)
    doubts = (
        [text for _, text in problems_of({**tool, "name": "tool"}, revision)]
        if not problems
        else []
    )
    reasons = [f": {excerpt(text)}." for text in problems]
    reasons += [f", perhaps because {excerpt(text)}." for text in doubts]
    return Finding.of(f"invalid:{kind}", place, words=reasons[0]) if reasons else None


def _why_no_server(host: HostConversation) -> Finding:
    place = host.place()
    if failure := server_failure(host.judged):
        return Finding.of("server-failed", place, said=excerpt(failure.reason, 700))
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
    return f". The host said: {excerpt(said, 400)}" if said.strip() else ", with no word of why."
