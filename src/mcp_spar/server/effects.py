"""The steps of a reply plan that change the server itself, whatever the transport."""

import asyncio
from collections.abc import Callable

from mcp_spar.base.errors import SparError
from mcp_spar.faults.plan import Act, ChangeTools, Plan, Push
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Session
from mcp_spar.toolsets.entries import Tool


def skip_reporter(server: SparServer, index: int, exchange: int) -> Callable[[str], None]:
    """Tells the trace and the log that a fault of rule `index` had nothing to act on."""

    def skipped(reason: str) -> None:
        server.trace.event("fault-skipped", exchange=exchange, rule=index + 1, reason=reason)
        server.log.line(f"WARNING rule {index + 1}: {reason}")

    return skipped


async def take_effect(
    server: SparServer, plan: Plan, skipped: Callable[[str], None], session: Session | None = None
) -> Plan:
    """Carries out what comes ahead of any reply, and returns what is left for the transport."""
    rest: Plan = []
    for step in plan:
        if isinstance(step, ChangeTools):
            _change_tools(server, step, skipped)
        elif isinstance(step, Push):
            _push(server, step, session, skipped)
        elif isinstance(step, Act) and not rest and step.action != "server-down":
            await act_or_report(server, step.action, step.settings)
        else:
            rest.append(step)
    return rest


async def act_or_report(server: SparServer, action: str, settings: Json) -> None:
    try:
        await server.act(action, **settings)
    except SparError as error:
        server.trace.event("action-failed", reason=str(error))
        server.log.line(f"ERROR the action {action} could not be carried out")


def _push(
    server: SparServer, push: Push, session: Session | None, skipped: Callable[[str], None]
) -> None:
    if server.backend is not server.local:
        return skipped("send had no effect: the GET stream is an upstream server's")
    if session is None:
        return skipped("send had no effect: only a legacy session has a GET stream")

    async def send_all() -> None:
        for message in push.messages:
            session.push(message)
            await asyncio.sleep(push.seconds)

    def stop() -> None:
        sending.cancel()

    def forget(_: object) -> None:
        if stop in session.closers:
            session.closers.remove(stop)

    sending = asyncio.create_task(send_all())
    session.closers.append(stop)
    sending.add_done_callback(forget)


def _change_tools(server: SparServer, change: ChangeTools, skipped: Callable[[str], None]) -> None:
    if server.backend is not server.local:
        return skipped("change-tools had no effect: the tools are an upstream server's")
    for name in change.remove:
        for toolset in server.offering.toolsets:
            if name in toolset.tools:
                toolset.remove_tool(name)
    for fields in change.add:
        definition = {"inputSchema": {"type": "object", "properties": {}}, **fields}
        result = definition.pop("result", "Done.")
        server.offering.inline.add_tool(Tool.fixed(definition, result))
    added = [fields["name"] for fields in change.add]
    server.trace.event("tools-changed", added=added, removed=change.remove)
