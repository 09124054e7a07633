"""The steps of a reply plan that change the server itself, whatever the transport."""

from collections.abc import Callable

from mcp_spar.base.errors import SparError
from mcp_spar.faults.base import CannotAct
from mcp_spar.faults.plan import Act, ChangeTools, Plan, Push
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Backend, Session


def skip_reporter(server: SparServer, index: int, exchange: int) -> Callable[[str], None]:
    """Tells the trace and the log that a fault of rule `index` had nothing to act on."""

    def skipped(reason: str) -> None:
        server.trace.event("fault-skipped", exchange=exchange, rule=index + 1, reason=reason)
        server.log.line(f"WARNING rule {index + 1}: {reason}")

    return skipped


async def take_effect(
    server: SparServer,
    backend: Backend,
    plan: Plan,
    skipped: Callable[[str], None],
    session: Session | None = None,
) -> Plan:
    """Takes the steps that precede the reply, and returns the transport's steps."""
    rest: Plan = []
    for step in plan:
        if isinstance(step, ChangeTools | Push):
            try:
                backend.carry_out(step, session)
            except CannotAct as reason:
                skipped(str(reason))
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
