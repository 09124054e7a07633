"""Makes a flow's writes once. The first host to reach a step makes it, and the others replay it.

Reads are replayed too, since the data that they saw may be gone by the end of the flow.
"""

from collections.abc import Mapping, Sequence

from mcp_spar.judge.checks.forms import forms_sent
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json
from mcp_spar.protocol.values import at
from mcp_spar.server.proxy.stand_in import Replay, StandInScript
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check.flow import FlowStep


def writes_shared_data(
    steps: Sequence[FlowStep], tools: Mapping[str, Json], upstream: Upstream
) -> bool:
    calls = [step.call for step in steps if step.call]
    writes = any(at(tools, name, "annotations", "readOnlyHint") is not True for name in calls)
    return writes and not (upstream.has_own_state or upstream.reset)


def script_for(steps: Sequence[FlowStep], made: Mapping[int, Replay]) -> StandInScript:
    real = [step.call for number, step in enumerate(steps, 1) if step.call and number not in made]
    return StandInScript(replays=[made[number] for number in sorted(made)], real=tuple(real))


def replays_in(cell: Judged) -> dict[int, Replay]:
    """By the number of each step that reached the server."""
    replays = {}
    for recorded in (recorded for recorded in cell.record.steps if recorded.number):
        step, evidence = recorded.step, cell.evidence(recorded)
        if step.method is None or not evidence.requests:
            continue
        forms = [*forms_sent(evidence)]
        was_to_accept = step.elicit is not None and step.elicit.get("action", "accept") == "accept"
        if was_to_accept and any(at(form.answer, "action") != "accept" for form in forms):
            continue  # The host lost the user's consent, so the work is still to be done.
        request = evidence.requests[-1]
        unanswered = f"mcp-spar: the server did not answer this in {cell.record.client}."
        response = request.response or {"error": {"code": INTERNAL_ERROR, "message": unanswered}}
        replays[recorded.number] = Replay(
            step.method,
            str(step.call or step.prompt or request.params.get("uri")),
            request.params.get("arguments") or {},
            {key: response[key] for key in ("result", "error") if key in response},
            [form.params for form in forms],
        )
    return replays
