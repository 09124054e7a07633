"""What `check` showed of one host, worked out again from the record of their conversation."""

from msgspec.structs import replace

from mcp_spar.clients.base import Client
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.workflows.check.calls import CheckedCall
from mcp_spar.workflows.check.changed_tools import changed_tools
from mcp_spar.workflows.check.conversation import REHEARSAL, HostConversation
from mcp_spar.workflows.check.flow import FlowStep
from mcp_spar.workflows.check.lost_tools import lost_tools
from mcp_spar.workflows.check.model import shown_cause
from mcp_spar.workflows.check.rehearsed_tools import RehearsedTools

SCENARIO = "check"
# These are the server's own doing, so they make no report against a host.
_NOT_THE_HOSTS = ("server-error", "unflagged-error", "output-schema", "no-tools", "not-rehearsed")


def findings_in_check(cell: Judged, client: Client) -> list[Finding]:
    """Each has its kind as its `id`, and its message as its `reason`."""
    host = HostConversation(cell, ServerFacts(name="", transport=cell.record.transport), client)
    if cell.record.scenario not in (SCENARIO, REHEARSAL) or host.why_skipped is not None:
        return []
    found = [*lost_tools(host, {}), *changed_tools(host), *RehearsedTools(host).findings()]
    for taken in cell.record.steps:
        if taken.step.call and host.offered and not host.is_a_rehearsal:
            found += CheckedCall(host, taken.number, FlowStep(call=taken.step.call)).findings()
    positions = {taken.number: position for position, taken in enumerate(cell.record.steps)}
    return [
        replace(
            finding,
            id=finding.kind,
            cause=shown_cause(finding),
            reason=finding.message,
            place=replace(finding.place, position=positions.get(finding.place.step or 0)),
        )
        for finding in found
        if finding.cause not in _NOT_THE_HOSTS and not finding.row.routine
    ]
