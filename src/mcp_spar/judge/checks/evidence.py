"""One step of a record, with the questions that checks ask about it."""

from functools import cached_property

from mcp_spar.judge.text import appears_in, excerpt
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS, Revision
from mcp_spar.protocol.values import objects_at, texts_of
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
# From this length on, a host may shorten a text for its model, or put it in a file.
LONG_TEXT = 10_000


class Evidence:
    """`wire` holds every exchange of the cell; `during` and `requests` narrow it to this step."""

    def __init__(self, record: Record, done: StepRecord, traffic: Traffic) -> None:
        self.record = record
        self.done = done
        self.traffic = traffic
        self.wire = traffic.exchanges
        self.step = done.step
        self.answer = done.answer
        self.outcome = done.outcome
        self.seen = done.answer.seen
        self.traits = record.traits
        self.audience = f"the {self.traits.audience}"

    @cached_property
    def during(self) -> list[TracedExchange]:
        """All exchanges that began during this step."""
        start = self.done.first_entry
        if self.traits.has_model and self.step.kind == "list":
            # A host lists the tools while it connects, not when it is asked.
            start = max(d.first_entry for d in self._steps_so_far if d.step.kind == "connect")
        return [e for e in self.wire if start <= e.position < self.done.end_entry]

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
        return self.traffic.server_is_down(self.done.first_entry)

    @property
    def met_trouble(self) -> bool:
        """Whether the stimulus happened. Without it, the reaction cannot be graded."""
        refused = any(exchange.failure for exchange in self.requests)
        return bool(self.faults) or refused or self.server_is_down or self._struck_at_start

    @property
    def _struck_at_start(self) -> bool:
        firings = self.traffic.of_kind(RuleFired, self.done.first_entry, self.done.end_entry)
        return any(firing.exchange is None for firing in firings)

    @cached_property
    def so_far(self) -> list[TracedExchange]:
        """All exchanges up to the end of this step."""
        return [exchange for exchange in self.wire if exchange.position < self.done.end_entry]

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
        by_action = any(done.step.action for done in self.earlier)
        return by_action or bool(self.traffic.of_kind(RuleFired, end=self.done.first_entry))

    @property
    def client_was_lost(self) -> bool:
        """Whether an earlier crash or silence, with its own finding, kept it from this step."""
        lost = any(done.outcome in ("crash", "no-answer") for done in self.earlier)
        return lost and self.outcome == "not-reached"

    @property
    def connect_failed(self) -> bool:
        """Whether the last connect failed, and has checks of its own."""
        connects = [done for done in self.earlier if done.step.kind == "connect"]
        return any(done.step.expect and done.outcome != "result" for done in connects[-1:])

    @cached_property
    def result(self) -> Json | None:
        """The successful result that the server sent for this step, if it sent one."""
        return next((e.result for e in reversed(self.requests) if e.succeeded), None)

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
        return f'"{excerpt(self.seen)}"' if self.seen.strip() else "nothing"

    def was_given(self, text: str | None) -> bool:
        return text is not None and appears_in(text, self.seen)

    def lost_texts(self) -> list[str]:
        """The texts of the result that did not reach the application or the model."""
        result = self.result or {}
        # A host may pass on the structured half in place of the text; that is not graded.
        if not self.seen or (self.traits.has_model and "structuredContent" in result):
            return []
        texts = [t for t in texts_of(result) if not self.traits.has_model or len(t) < LONG_TEXT]
        return [text for text in texts if not self.was_given(text.strip())]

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
        return steps[: next(i for i, done in enumerate(steps) if done is self.done) + 1]
