"""Makes each step of a flow once, and in order. The other hosts get a replay of its answer.

A host makes steps for real until it meets one that it cannot take. The next host then goes on from
there. Reads are replayed too, since the data that they saw may be gone by the end of the flow.
"""

from collections.abc import Mapping, Sequence

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.checks.forms import forms_sent
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json
from mcp_spar.protocol.values import at
from mcp_spar.scenarios.validation import EARLIER_FIELD
from mcp_spar.server.proxy.stand_in import HELD_BACK, ScriptedStep, StandInScript
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check.flow import FlowStep


def may_write(tool: Json | None) -> bool:
    return at(tool, "annotations", "readOnlyHint") is not True


def writes_shared_data(
    steps: Sequence[FlowStep], tools: Mapping[str, Json], upstream: Upstream
) -> bool:
    writes = any(step.call and may_write(tools.get(step.call)) for step in steps)
    return writes and not (upstream.has_own_state or upstream.reset)


class SharedFlow:
    """Hosts are known by their index. `made` has the steps that the server has answered."""

    def __init__(self, steps: Sequence[FlowStep], hosts: int) -> None:
        self._steps, self._hosts = dict(enumerate(steps, 1)), hosts
        self.made: dict[int, ScriptedStep] = {}
        self._failed: dict[int, set[int]] = {number: set() for number in self._steps}
        # What the server said where a host lost the user's consent, so that no work was done.
        self._declined: dict[int, ScriptedStep] = {}

    def next_host(self) -> int | None:
        """The host to make the next step. None once each step is made, or no host can make it."""
        waiting = self._waiting()
        return min(set(range(self._hosts)) - self._failed[waiting[0]]) if waiting else None

    def script(self) -> StandInScript:
        steps = self._declined | {n: _to_make(self._steps[n]) for n in self._waiting()} | self.made
        return StandInScript(steps=[steps[number] for number in sorted(steps)])

    def learn(self, host: int, cell: Judged) -> bool:
        """Whether the conversation can be judged, which it cannot if a step was held back."""
        waiting, is_whole = self._waiting(), True
        for recorded in (recorded for recorded in cell.record.steps if recorded.number in waiting):
            if not (evidence := cell.evidence(recorded)).requests:
                continue
            if at(evidence.requests[-1].error, "code") == HELD_BACK:
                is_whole = False
            elif _lost_consent(evidence):
                self._declined[recorded.number] = _replay(evidence)
            else:
                self.made[recorded.number] = _replay(evidence)
        for number in [number for number in waiting if number not in self.made][:1]:
            self._failed[number].add(host)
        return is_whole

    def _waiting(self) -> list[int]:
        unmade = [number for number in self._steps if number not in self.made]
        return [number for number in unmade if len(self._failed[number]) < self._hosts]


def _to_make(step: FlowStep) -> ScriptedStep:
    name = None if EARLIER_FIELD.search(step.read or "") else step.call or step.prompt or step.read
    return ScriptedStep(str(step.as_step().method), name, step.arguments)


def _lost_consent(step: Evidence) -> bool:
    given = step.step.elicit
    was_to_accept = given is not None and given.get("action", "accept") == "accept"
    return was_to_accept and any(at(form.answer, "action") != "accept" for form in forms_sent(step))


def _replay(step: Evidence) -> ScriptedStep:
    request = step.requests[-1]
    unanswered = f"mcp-spar: the server did not answer this in {step.record.client}."
    response = request.response or {"error": {"code": INTERNAL_ERROR, "message": unanswered}}
    return ScriptedStep(
        str(request.method),
        request.params.get("name", request.params.get("uri")),
        request.params.get("arguments") or {},
        {key: response[key] for key in ("result", "error") if key in response},
        [form.params for form in forms_sent(step)],
    )
