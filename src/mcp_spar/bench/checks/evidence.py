"""One step of a record, with the questions that checks ask about it."""

from functools import cached_property

from mcp_spar.bench.record import Record, StepRecord
from mcp_spar.bench.text import appears_in, excerpt
from mcp_spar.bench.wire import Failure, WireExchange, texts_of
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.model import as_tuple

FAILED = ("error", "tool-error")
ANSWERED = ("result", *FAILED)


class Evidence:
    """`wire` holds every exchange of the cell; `during` and `requests` narrow it to this step."""

    def __init__(self, record: Record, done: StepRecord, wire: list[WireExchange]) -> None:
        self.record = record
        self.done = done
        self.wire = wire
        self.step = done.step
        self.answer = done.answer
        self.outcome = done.outcome
        self.seen = done.answer.seen
        self.is_host = record.kind == "host"
        self.audience = "the model" if self.is_host else "the application"

    @cached_property
    def during(self) -> list[WireExchange]:
        """All exchanges that began during this step."""
        start = self.done.first_entry
        if self.is_host and self.step.kind == "list":
            # A host lists the tools while it connects, not when it is asked.
            start = max(d.first_entry for d in self._so_far if d.step.kind == "connect")
        return [e for e in self.wire if start <= e.position < self.done.end_entry]

    @cached_property
    def requests(self) -> list[WireExchange]:
        """The exchanges that are this step's own request."""
        return [exchange for exchange in self.during if exchange.belongs_to(self.step)]

    @cached_property
    def attempts(self) -> list[WireExchange]:
        """The same, without the retries that only bring input which the server asked for."""
        return [exchange for exchange in self.requests if not exchange.continues_a_call]

    @cached_property
    def faults(self) -> list[WireExchange]:
        return [exchange for exchange in self.during if exchange.fault]

    @cached_property
    def earlier(self) -> list[StepRecord]:
        return self._so_far[:-1]

    @cached_property
    def server_is_down(self) -> bool:
        before = self.record.trace[: self.done.first_entry]
        moves = [e["action"] for e in before if e.get("action") in ("server-down", "server-up")]
        return moves[-1:] == ["server-down"]

    @property
    def met_trouble(self) -> bool:
        """Whether the stimulus happened. Without it, the reaction cannot be graded."""
        refused = any(exchange.failure for exchange in self.requests)
        return bool(self.faults) or refused or self.server_is_down

    @property
    def trouble_came_earlier(self) -> bool:
        before = self.record.trace[: self.done.first_entry]
        by_action = any(done.step.action for done in self.earlier)
        return by_action or any(entry.get("event") == "fault" for entry in before)

    @property
    def client_was_lost(self) -> bool:
        """Whether an earlier crash or silence, with its own finding, kept it from this step."""
        lost = any(done.outcome in ("crash", "no-answer") for done in self.earlier)
        return lost and self.outcome == "not-reached"

    @cached_property
    def result(self) -> Json | None:
        """The successful result that the server sent for this step, if it sent one."""
        return next((e.result for e in reversed(self.requests) if e.succeeded), None)

    @cached_property
    def failures(self) -> list[Failure]:
        """What the server said each time it refused during this step."""
        refused = [exchange for exchange in self.during if exchange.failure]
        meant = [e for e in refused if e.fault or e.belongs_to(self.step)]
        return [exchange.failure for exchange in meant if exchange.failure]

    @property
    def given(self) -> str:
        """What the client passed on, quoted for a reason."""
        return f'"{excerpt(self.seen)}"' if self.seen.strip() else "nothing"

    def was_given(self, text: str | None) -> bool:
        return text is not None and appears_in(text, self.seen)

    def lost_texts(self) -> list[str]:
        """The texts of the result that did not reach the application or the model."""
        result = self.result or {}
        # A host may pass on the structured half in place of the text; that is not graded.
        if not self.seen or (self.is_host and "structuredContent" in result):
            return []
        return [text for text in texts_of(result) if not self.was_given(text.strip())]

    def tool_definition(self) -> Json:
        """The called tool as the server last listed it."""
        for exchange in reversed(self.wire):
            for tool in as_tuple((exchange.result or {}).get("tools")):
                if isinstance(tool, dict) and tool.get("name") == self.step.call:
                    return tool
        return {}

    @cached_property
    def _so_far(self) -> list[StepRecord]:
        steps = self.record.steps
        return steps[: next(i for i, done in enumerate(steps) if done is self.done) + 1]
