"""Leads a person through a scenario's steps, with a client of their own."""

from collections.abc import Collection, Iterable

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import excerpt
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.actions import action_label, automatic_steps, is_taken_by, manual_steps
from mcp_spar.scenarios.matching import belongs_to
from mcp_spar.scenarios.model import Scenario, Step
from mcp_spar.trace.entries import ActionTaken, TraceEntry
from mcp_spar.trace.exchange import TracedExchange

_ACTION_WORDS = {
    "server-down": "Close the server's port",
    "server-up": "Open the port again",
    "forget-sessions": "Make the server forget its sessions",
    "expire-tokens": "Expire the tokens",
    "revoke-tokens": "Revoke the sign-in",
    "fail-access-lookup": "Make the access look-up fail",
    "restore-access-lookup": "Restore the access look-up",
    "backend-fault": "Set the backend's fault",
}


class StepGuide:
    """`position` is the index of the next step. `tools` is None if the tools are an upstream's."""

    def __init__(self, scenario: Scenario, tools: Collection[str] | None) -> None:
        self._tools = tools
        self._signs_in = scenario.oauth is not None
        self.untaken = manual_steps(scenario)
        self.steps = list(scenario.steps[len(automatic_steps(scenario)) :])
        # A run connects before its first step, and some faults need that.
        if self.steps and "connect" not in [step.kind for step in self.steps[:2]]:
            self.steps.insert(0, Step(connect=True))
        self.position = 0

    @property
    def is_finished(self) -> bool:
        return self.position == len(self.steps)

    def step(self, number: int) -> Step:
        if not 1 <= number <= len(self.steps):
            raise InputError(f'Give "step": a number from 1 to {len(self.steps)}.')
        return self.steps[number - 1]

    def note_action(self, entry: ActionTaken) -> None:
        self.untaken = [s for s in self.untaken if not is_taken_by(s, entry.action, entry.settings)]

    def follow(self, happened: Iterable[TraceEntry]) -> None:
        """Moves on past each step that a request or an action has carried out."""
        for entry in happened:
            for index, step in enumerate(self.steps[self.position :], self.position):
                if self._carries_out(entry, step):
                    self.position = index + 1
                    break
                # The server cannot see a wait or a turn, but it does see every action.
                if step.action:
                    break

    def as_json(self) -> list[Json]:
        return [
            {"text": self._words(step), "action": step.action, "done": index < self.position}
            for index, step in enumerate(self.steps)
        ]

    def _is_offered(self, step: Step) -> bool:
        return self._tools is not None and step.call in self._tools

    def _carries_out(self, entry: TraceEntry, step: Step) -> bool:
        if isinstance(entry, ActionTaken):
            return is_taken_by(step, entry.action, entry.settings)
        if not isinstance(entry, TracedExchange) or entry.continues_a_call:
            return False
        return belongs_to(entry, step) or bool(
            step.call and entry.tool and not self._is_offered(step)
        )

    def _words(self, step: Step) -> str:
        match step.kind:
            case "action":
                words = _ACTION_WORDS.get(str(step.action), "Take the action")
                return f"{words} ({action_label(step.action, step.arguments)})."
            case "call":
                return self._call_words(step)
            case "connect" if self._signs_in:
                return "Connect your client, and have it sign in afresh."
            case "connect":
                return "Connect your client, or start a new conversation in it."
            case "turn":
                return "Start a new turn in the same conversation."
            case "list":
                return f"Have your client list the {step.listed}."
            case "read":
                return f"Have your client read {step.read}."
            case "prompt":
                return f"Have your client get the prompt {step.prompt}."
        return f"{step.label.capitalize()}."

    def _call_words(self, step: Step) -> str:
        is_offered = self._is_offered(step)
        words = f"Have your client call {step.call if is_offered else 'a tool'}"
        if step.arguments and is_offered:
            words += f" with {excerpt(encode(step.arguments).decode())}"
        if step.parallel > 1:
            words += f", {step.parallel} times at once"
        return words + (", and then cancel the call." if step.cancel_after is not None else ".")
