"""One host's conversation with the server, with the questions that a check asks about it."""

from functools import cached_property
from typing import Any

from mcp_spar.clients.answer import Answer
from mcp_spar.clients.base import Client
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.judge.judged import Judged
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import list_at
from mcp_spar.records.record import StepRecord
from mcp_spar.runner.starvation import gave_up_on_discover, starved_start
from mcp_spar.trace.entries import UpstreamFailed
from mcp_spar.trace.exchange import TracedExchange

# The group of a scenario whose calls were generated.
REHEARSAL = "rehearsal"


class HostConversation:
    def __init__(self, judged: Judged, server: ServerFacts, program: Client) -> None:
        self.program = program
        self.judged = judged
        self.record = judged.record
        self.client = judged.record.client
        self.server = server
        # A rehearsal's calls are graded by their effect, and not by the judge's checks.
        self.is_a_rehearsal = REHEARSAL in judged.scenario.groups
        # The list that follows the connect, or the connect itself if the client got no further.
        opening = [
            recorded for recorded in self.record.steps[:2] if recorded.outcome != "not-reached"
        ]
        self.listing: StepRecord | None = opening[-1] if opening else None

    @property
    def why_skipped(self) -> str | None:
        # The runner does not grade a client if the server failed. Here that failure is the finding.
        is_complete = sum(s.number > 0 for s in self.record.steps) >= len(
            self.judged.scenario.steps
        )
        is_the_finding = server_failure(self.judged) and (is_complete or never_listed(self.judged))
        if reason := self.record.skipped or (None if is_the_finding else self.record.problem):
            return reason
        if self.listing is None:
            return None if server_failure(self.judged) else "It did not get as far as the tools."
        if self.listing.outcome == "result" and self.listing.answer.tools is None:
            return "It does not show which tools it has."
        if starved := self._starved_out():
            return (
                f"It gave up on the server after waiting {starved:.0f} s for a core. "
                "Check again with --jobs 1, or on a quieter machine."
            )
        return None

    def _starved_out(self) -> float:
        """Its seconds without a core, if they and not the server made its start run out of time."""
        if self.offered or server_failure(self.judged):
            return 0
        return starved_start(self.record, self.said, self.server.startup_seconds or 0)

    @property
    def gave_up_on_discover(self) -> bool:
        """Whether it went on to `initialize` though the probe was answered, and was refused."""
        return not self.listed and gave_up_on_discover(self.judged.wire)

    @cached_property
    def pages(self) -> list[TracedExchange]:
        end = self.listing.end_entry if self.listing else 0
        return [e for e in self.judged.wire if e.method == "tools/list" and e.position < end]

    @cached_property
    def listed(self) -> list[Any]:
        """The items of the last tool list that the host read, as far as it read it."""
        items: list[Any] = []
        for page in (page for page in self.pages if page.result is not None):
            items = (items if page.params.get("cursor") else []) + list_at(page.result, "tools")
        return items

    @property
    def left_pages_unread(self) -> bool:
        results = [page.result for page in self.pages if page.result is not None]
        return bool(results and results[-1].get("nextCursor"))

    @cached_property
    def served(self) -> dict[str, Json]:
        """A server may list other tools to this host than it did to us, so its own list counts."""
        if self.left_pages_unread or not any(page.result for page in self.pages):
            return self.server.tools | by_name(self.listed)
        return by_name(self.listed)

    @cached_property
    def offered(self) -> dict[str, Json]:
        copies = self.answer.offered or {}
        names = (self.listing.answer.tools or ()) if self.listing else ()
        return {name: copies.get(name, {}) for name in self.served if name in names}

    @property
    def answer(self) -> Answer:
        """The tool list as the host has it."""
        return self.listing.answer if self.listing else Answer(outcome="not-reached")

    def place(
        self, tool: str | None = None, path: str = "", step: int | None = None
    ) -> FindingPlace:
        return FindingPlace(client=self.client, tool=tool, path=path, step=step)

    @property
    def said(self) -> str:
        """What the host told its user, or an SDK its application, while it connected."""
        answers = [recorded.answer for recorded in self.record.steps[:2]]
        texts = [a.told_user if self.record.traits.has_model else a.seen for a in answers]
        return "\n".join(dict.fromkeys(filter(None, texts)))

    def other_findings(self) -> list[Finding]:
        """What the judge's checks found by a row of the table that also grades the server."""
        found = [finding for finding in self.judged.checks if finding.severity]
        return [f for f in found if not self.is_a_rehearsal or (f.position or 0) < 2]

    def differences(self, *parts: str, position: int | None = None) -> list[Difference]:
        found = self.judged.differences
        return [d for d in found if d.part in parts and position in (None, d.position)]


def by_name(tools: list[Any]) -> dict[str, Json]:
    """The tools that are meant for a model. One that is only for an app is left out."""
    named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    audiences = {id(tool): list_at(tool, "_meta", "ui", "visibility") for tool in named}
    return {tool["name"]: tool for tool in named if "model" in (audiences[id(tool)] or ["model"])}


def server_failure(judged: Judged) -> UpstreamFailed | None:
    return judged.traffic.upstream_failure()


def never_listed(judged: Judged) -> bool:
    return bool(judged.wire) and not any(e.method == "tools/list" and e.result for e in judged.wire)
