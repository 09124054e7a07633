"""One step of a record, with the questions that checks ask about it."""

from functools import cached_property

from mcp_spar.faults.registry import fault_classes
from mcp_spar.judge.controls import Controls
from mcp_spar.judge.differences.model import Comparison
from mcp_spar.judge.differences.texts import appears_in
from mcp_spar.judge.differences.wording import quote
from mcp_spar.judge.differences.wrapping import Wrapping
from mcp_spar.judge.replies import SentResult, is_valid_result, reply_to
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS, Revision
from mcp_spar.protocol.values import objects_at, text_at
from mcp_spar.records.record import Record, StepRecord
from mcp_spar.scenarios.matching import belongs_to
from mcp_spar.trace.entries import (
    RuleFired,
    TokenRefused,
)
from mcp_spar.trace.exchange import TracedExchange
from mcp_spar.trace.failure import ServerFailure
from mcp_spar.trace.traffic import Traffic

FAILED = ("error", "tool-error")
ANSWERED = ("result", *FAILED)


class Evidence:
    """`wire` holds every exchange of the cell; `during` and `requests` narrow it to this step."""

    def __init__(
        self,
        record: Record,
        recorded: StepRecord,
        traffic: Traffic,
        comparison: Comparison | None = None,
    ) -> None:
        self.record = record
        self.recorded = recorded
        self.traffic = traffic
        self.wire = traffic.exchanges
        self.step = recorded.step
        self.answer = recorded.answer
        self.outcome = recorded.outcome
        self.seen = recorded.answer.seen
        self.traits = record.traits
        self.audience = f"the {self.traits.audience}"
        self.comparison = comparison or Comparison()

    @cached_property
    def controls(self) -> Controls:
        return Controls(self.record)

    @property
    def wrapping(self) -> Wrapping:
        """What the client puts around any result. It may repeat the call there."""
        return self.controls.wrapping.with_words_of(f"{self.step.call} {self.asked}")

    @property
    def is_opening(self) -> bool:
        return self.step.kind == "connect" or self.step.method == "tools/list"

    @cached_property
    def during(self) -> list[TracedExchange]:
        """All exchanges that began during this step."""
        start = self.recorded.first_entry
        if self.traits.has_model and self.step.kind == "list":
            # A host lists the tools while it connects, not when it is asked.
            start = max(d.first_entry for d in self._steps_so_far if d.step.kind == "connect")
        return [e for e in self.wire if start <= e.position < self.recorded.end_entry]

    @cached_property
    def requests(self) -> list[TracedExchange]:
        """The exchanges that are this step's own request."""
        return [exchange for exchange in self.during if belongs_to(exchange, self.step)]

    @cached_property
    def attempts(self) -> list[TracedExchange]:
        """The same, without the retries that only bring input which the server asked for."""
        return [exchange for exchange in self.requests if not exchange.continues_a_call]

    @cached_property
    def faults(self) -> list[TracedExchange]:
        return [exchange for exchange in self.during if exchange.fault]

    @cached_property
    def earlier(self) -> list[StepRecord]:
        return self._steps_so_far[:-1]

    @cached_property
    def server_is_down(self) -> bool:
        return self.traffic.server_is_down(self.recorded.first_entry)

    @property
    def met_trouble(self) -> bool:
        """Whether the stimulus happened. Without it, the reaction cannot be graded."""
        refused = any(exchange.failure for exchange in self.requests)
        return bool(self.faults) or refused or self.server_is_down or self._struck_at_start

    @property
    def _struck_at_start(self) -> bool:
        firings = self.traffic.of_kind(
            RuleFired, self.recorded.first_entry, self.recorded.end_entry
        )
        return any(firing.exchange is None for firing in firings)

    @cached_property
    def so_far(self) -> list[TracedExchange]:
        """All exchanges up to the end of this step."""
        return [exchange for exchange in self.wire if exchange.position < self.recorded.end_entry]

    @property
    def has_get_stream(self) -> bool:
        return any(e.http_method == "GET" and e.status == 200 for e in self.so_far)

    @property
    def revision(self) -> Revision | None:
        return REVISIONS.get(self.traffic.revision or "")

    @property
    def server_is_within_its_rights(self) -> bool:
        return self.record.definition.get("legality") == "legal"

    @cached_property
    def pages(self) -> list[TracedExchange]:
        """The answered requests of the latest listing up to the end of this step."""
        method = self.step.method if self.step.kind == "list" else "tools/list"
        pages = [e for e in self.so_far if e.method == method and e.result is not None]
        starts = [index for index, page in enumerate(pages) if page.params.get("cursor") is None]
        return pages[starts[-1] :] if starts else pages

    @cached_property
    def tools_sent(self) -> list[str]:
        """The names in that listing, each once."""
        tools = [tool for page in self.pages for tool in objects_at(page.result, "tools")]
        names = [tool.get("name") for tool in tools]
        return list(dict.fromkeys(name for name in names if isinstance(name, str)))

    @property
    def trouble_came_earlier(self) -> bool:
        by_action = any(recorded.step.action for recorded in self.earlier)
        return by_action or bool(self.traffic.of_kind(RuleFired, end=self.recorded.first_entry))

    @property
    def client_was_lost(self) -> bool:
        """Whether an earlier crash or silence, with its own finding, kept it from this step."""
        lost = any(recorded.outcome in ("crash", "no-answer") for recorded in self.earlier)
        return lost and self.outcome == "not-reached"

    @property
    def connect_failed(self) -> bool:
        """Whether the last connect failed, and has checks of its own."""
        connects = [recorded for recorded in self.earlier if recorded.step.kind == "connect"]
        return any(
            recorded.step.expect and recorded.outcome != "result" for recorded in connects[-1:]
        )

    @cached_property
    def result(self) -> Json | None:
        """The successful result that the server sent for this step, if it sent one."""
        return next((e.result for e in reversed(self.requests) if e.succeeded), None)

    @cached_property
    def replies(self) -> list[SentResult]:
        """The final results that went out for this step, those with `isError` included."""
        resumed = any("last-event-id" in exchange.headers for exchange in self.during)
        reached = [request for request in self.requests if resumed or not request.met("parked")]
        return [reply for request in reached if (reply := reply_to(request))]

    @property
    def was_handed_over(self) -> bool:
        """Whether an SDK gave its application a task or a round of input, to go on with itself."""
        last = self.requests[-1] if self.requests else None
        if self.traits.has_model or last is None or not last.is_unfinished or last.task_requests:
            return False
        return self.was_given(text_at(last.task, "taskId") or "input_required")

    @property
    def went_to_neighbour(self) -> bool:
        """Whether the second server got a call during this step."""
        began, ended = self.recorded.started, self.recorded.started + self.recorded.seconds + 0.001
        calls = Traffic(self.record.neighbour_trace).exchanges
        return any(call.tool and began <= call.ts <= ended for call in calls)

    @property
    def asked(self) -> list[Json]:
        """The arguments that the client was given, for each of the step's calls."""
        return self.recorded.asked or [self.step.arguments]

    def was_legal(self, exchange: TracedExchange) -> bool:
        """Whether the server kept to the protocol here, so that no client may refuse the reply."""
        if self.server_is_within_its_rights:
            return True
        if exchange.fault and not all(f.only_waits for f in fault_classes(exchange.fault.faults)):
            return False
        if exchange.method == "tools/list":
            tools = objects_at(exchange.result, "tools")
            return not any(self.is_odd_tool(tool.get("name")) for tool in tools)
        if exchange.tool is None:
            return True
        return not self.is_odd_tool(exchange.tool) and is_valid_result(
            exchange.result, self.tool_definition()
        )

    @property
    def met_a_broken_list(self) -> bool:
        """Whether the tools were last listed in a way that the protocol does not allow."""
        return not all(map(self.was_legal, self.pages))

    def is_inline_tool(self, name: object) -> bool:
        """Whether the scenario writes this tool out itself."""
        return any(tool["name"] == name for tool in self.record.definition.get("tools", ()))

    def is_odd_tool(self, name: object) -> bool:
        """Whether it is the tool by which a scenario bends or breaks the protocol."""
        is_legal = self.record.definition.get("legality", "legal") == "legal"
        return not is_legal and self.is_inline_tool(name)

    @property
    def tests_the_listing(self) -> bool:
        """Whether the tools are a subject of the cell, and not only the means to call one."""
        is_ours = self.record.definition.get("toolsets") != [] or self.record.definition.get(
            "tools"
        )
        return bool(self.recorded.number) or not is_ours

    @cached_property
    def failures(self) -> list[ServerFailure]:
        """What the server said each time it refused during this step."""
        refused = [exchange for exchange in self.during if exchange.failure]
        meant = [e for e in refused if e.fault or belongs_to(e, self.step)]
        # The 401 that starts a sign-in explains nothing that anyone needs to be told.
        meant = [
            e for e in meant if not ((token := e.first(TokenRefused)) and token.why == "no token")
        ]
        return [exchange.failure for exchange in meant if exchange.failure]

    @property
    def given(self) -> str:
        """What the client passed on, quoted for a reason."""
        return quote(self.seen) if self.seen.strip() else "nothing"

    def was_given(self, text: str | None) -> bool:
        return text is not None and appears_in(text, self.seen)

    def tool_definition(self) -> Json:
        """The called tool as the server last listed it."""
        for exchange in reversed(self.wire):
            for tool in objects_at(exchange.result, "tools"):
                if tool.get("name") == self.step.call:
                    return tool
        return {}

    @cached_property
    def _steps_so_far(self) -> list[StepRecord]:
        steps = self.record.steps
        return steps[: next(i for i, recorded in enumerate(steps) if recorded is self.recorded) + 1]
