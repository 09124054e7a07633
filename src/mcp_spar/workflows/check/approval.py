"""Whether each tool runs, asks or is refused under a host's default permissions."""

from collections.abc import Iterator

from mcp_spar.judge.finding import Finding
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.model import Approval

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def approvals_in(host: HostConversation) -> dict[str, Approval]:
    """A call that the host refused never came up for approval, so it says nothing."""
    approvals = {}
    for recorded in host.record.steps:
        name, attended = recorded.step.call, recorded.answer.approval
        if name in host.served and name not in approvals and attended is not None:
            if attended != "runs" or host.judged.evidence(recorded).requests:
                hints = object_at(host.served[name], "annotations")
                options = host.program.annotations_that_run if attended != "runs" else ()
                possible = [option for option in options if not _contradicts(option, hints)]
                approvals[name] = Approval(attended, host.program.unattended(attended), possible)
    return approvals


def approval_findings(host: HostConversation, approvals: dict[str, Approval]) -> Iterator[Finding]:
    for name, approval in approvals.items():
        has_hints = object_at(host.served[name], "annotations").keys() & _HINTS
        if approval.would_run_with and not has_hints:
            row = "no-annotations:refused" if approval.unattended == "refused" else "no-annotations"
            yield Finding.of(row, host.place(name))


def _contradicts(option: Json, hints: Json) -> bool:
    """A tool that gives any hint about its writes has said that it writes."""
    writes = hints.get("destructiveHint") is True or hints.get("readOnlyHint") is False
    if option.get("readOnlyHint") is True and writes:
        return True
    return any(hints.get(key, value) != value for key, value in option.items())
