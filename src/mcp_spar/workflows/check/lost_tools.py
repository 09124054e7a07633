"""Findings about tools that never reach the model: which, why, and what brings them back."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mcp_spar.base.text import count_of, excerpt
from mcp_spar.doctor.tool_list import problems_of
from mcp_spar.model_apis.fixes import RENAME_ONE, fix_for_rule
from mcp_spar.model_apis.names import colliding_with
from mcp_spar.model_apis.refusals import tool_refusals
from mcp_spar.protocol.revisions import LATEST_LEGACY, REVISIONS
from mcp_spar.protocol.values import nested_objects, text_at
from mcp_spar.workflows.check import fixes
from mcp_spar.workflows.check.conversation import HostConversation, server_failure
from mcp_spar.workflows.check.culprits import Culprits
from mcp_spar.workflows.check.model import ServerFinding, in_words

# A start that is quicker than this explains no lost server.
_PATIENCE_SECONDS = 2.0


def is_server_lost(host: HostConversation) -> bool:
    failed = host.listing is not None and host.listing.outcome != "result"
    return not host.offered and (failed or bool(host.served))


def lost_server(host: HostConversation, culprits: Culprits) -> Iterator[ServerFinding]:
    finding = partial(ServerFinding, client=host.client, kind="server-lost", severity="error")
    if not (host.served or host.listed or server_failure(host.judged)):
        yield _no_tools(host)
        return
    if len(host.listed) == 1 and culprits.tools and host.served:
        yield from lost_tools(host)  # With no other tool to lose, this is one lost tool.
        return
    what = f"All {count_of(len(host.served), 'tool')} are lost"
    what = what if len(host.served) > 1 else "The server is lost"
    for tool in culprits.tools:
        name = text_at(tool, "name") or f"tool number {host.listed.index(tool) + 1}"
        cause, reason, fix = _flaw_of(host, tool) or ("refused", _quoted(host.said), fixes.REFUSED)
        yield finding(cause=cause, tool=name, what=what, why=f" because of {name}{reason}", fix=fix)
    if not culprits.are_all:
        cause, reason, fix = _why_no_server(host)
        yield finding(cause=cause, what=what, why=reason, fix=fix)


def lost_tools(host: HostConversation) -> Iterator[ServerFinding]:
    if not host.served:
        yield _no_tools(host)
    finding = partial(ServerFinding, client=host.client, kind="tool-lost", severity="error")
    for name, tool in host.served.items():
        if name not in host.offered and name in host.program.off_when_headless:
            what = f"{name} is lost in headless runs"
            why = ": the host then switches off its own tool of that name, and yours with it."
            cause, fix = "name-reserved", fixes.OTHER_NAME
            yield finding(severity="warning", cause=cause, tool=name, what=what, why=why, fix=fix)
        elif name not in host.offered:
            cause, reason, fix = _why_no_tool(host, name, tool)
            yield finding(cause=cause, tool=name, what=f"{name} is lost", why=reason, fix=fix)
    names = [text_at(tool, "name") for tool in host.listed]
    for name in (name for name in host.offered if names.count(name) > 1):
        what, why = f"One of the tools named {name} is lost", ": a name can stand for only one."
        yield finding(cause="name-repeated", tool=name, what=what, why=why, fix=RENAME_ONE)


def _no_tools(host: HostConversation) -> ServerFinding:
    why = ": the server lists none, so there is nothing to check."
    if host.server.tools:
        why = f": the server listed none, though it listed {len(host.server.tools)} to mcp-spar."
    elif host.server.has_other_uses:
        why = ": the server lists only resources or prompts, which are not checked."
    return ServerFinding(
        client=host.client,
        kind="server-lost",
        severity="warning" if host.server.has_other_uses else "error",
        cause="no-tools",
        what="The model gets no tools",
        why=why,
        fix=fixes.REGISTER_TOOLS,
    )


def _why_no_tool(host: HostConversation, name: str, tool: Any) -> tuple[str, str, str]:
    if tool not in host.listed:
        return "page-unread", ": it is not on the first page of the list.", fixes.ONE_PAGE
    rivals = colliding_with(name, host.served)
    if not host.offered.keys() & rivals and (flaw := _flaw_of(host, tool)):
        return flaw
    if rivals:
        return "name-repeated", f": its name collides with {in_words(rivals)}.", RENAME_ONE
    told = host.said + "\n" + (host.listing.answer.seen if host.listing else "")
    lines = [line for line in told.splitlines() if f'"{name}"' in line or f"'{name}'" in line]
    return "refused", _quoted(" ".join(lines)), fixes.REFUSED


def _flaw_of(host: HostConversation, tool: Any) -> tuple[str, str, str] | None:
    """What the specification, or else the host's model API, has against this tool."""
    revision = REVISIONS.get(host.judged.revision or "", LATEST_LEGACY)
    problems = [text for level, text in problems_of(tool, revision) if level == "error"]
    if not problems:
        if any(isinstance(part.get("items"), list) for part in nested_objects(tool["inputSchema"])):
            return "tuple", ": it has a tuple, written as a list of `items`.", fixes.NO_TUPLE
        offer = {"name": "tool", "schema": tool.get("inputSchema")}
        for refusal in tool_refusals(text_at(host.details, "api"), {"tool": offer}):
            reason = f": the {refusal.api} API refuses {refusal.what}."
            return refusal.rule.id, reason, fix_for_rule(refusal.rule.id)
    doubts = [text for _, text in problems_of(tool, revision) if "name" not in text]
    reasons = [f": {excerpt(text)}." for text in problems]
    reasons += [f", perhaps because {excerpt(text)}." for text in doubts]
    return ("invalid", reasons[0], fixes.INVALID) if reasons else None


def _why_no_server(host: HostConversation) -> tuple[str, str, str]:
    if failure := server_failure(host.judged):
        return "server-failed", f": {excerpt(failure.reason, 700)}", fixes.SERVER_FAILED
    results = [page.result for page in host.pages if page.result is not None]
    if any(result.get("nextCursor", "") is None for result in results):
        return "null-cursor", ": `nextCursor` is null in the tool list.", fixes.NULL_CURSOR
    if not host.pages and not host.server.declares_tools:
        reason = ": the server does not declare the `tools` capability, so it never asks for them."
        return "undeclared", reason, fixes.DECLARE_TOOLS
    if host.gave_up_on_discover:
        reason = ": it gave up on `server/discover`, and the server then refused `initialize`."
        return "late-discover", reason, fixes.START_FASTER
    # A legacy server rightly refuses the modern probe, and any server a line that is no message.
    refused = [
        e for e in host.judged.wire if e.method in ("initialize", "tools/list") and e.failure
    ]
    if not results and refused and (refusal := refused[-1].failure):
        method, said = refused[-1].method, excerpt(refusal.message or "an error")
        reason = f": the server refused its `{method}` with {said!r}."
        fix = fixes.HANDSHAKE if method == "initialize" else fixes.UNEXPLAINED
        return "handshake-refused", reason, fix
    if not results and (seconds := host.server.startup_seconds or 0) > _PATIENCE_SECONDS:
        reason = f": it gave up on the server, which takes {seconds:.1f} s to start."
        return "slow-start", reason, fixes.START_FASTER
    return "unexplained", _quoted(host.said), fixes.UNEXPLAINED


def _quoted(said: str) -> str:
    return f". The host said: {excerpt(said, 400)}" if said.strip() else ", with no word of why."
