"""What came of each call in one host: what was sent, what the model got, and the findings."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcp_spar.base.text import excerpt, in_words
from mcp_spar.judge.causes import table
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client.display import json_text
from mcp_spar.model_apis.refusals import refusals_in
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.output_schema import OUTPUT_SCHEMA_FIX, output_problems
from mcp_spar.protocol.values import list_at, object_at, objects_at, text_at, texts_of
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.trace.entries import UpstreamFailed
from mcp_spar.workflows.check.changed_tools import refused_by_api
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.flow import FlowStep
from mcp_spar.workflows.check.model import CallOutcome

_SPOKEN_FIELDS = ("text", "uri", "name", "title", "description")
_TRACEBACK = "Traceback (most recent call last):"
# These lose nothing that a model can use: the text is the half of a result that is written for it.
_HARMLESS = ("prefers-text", "detail", "attachment-converted")


class CheckedCall:
    """`number` counts the calls from 1."""

    def __init__(self, host: HostConversation, number: int, step: FlowStep) -> None:
        self._host, self._number, self._step = host, number, step
        position, self._recorded = next(
            p for p in enumerate(host.record.steps) if p[1].number == number
        )
        self._differences = host.differences("arguments", "result", "name", position=position)
        requests = host.judged.evidence(self._recorded).requests
        self._request = requests[-1] if requests else None
        self._result = (self._request.result if self._request else None) or {}
        self._failure = self._request.failure if self._request else None
        self._place = host.place(step.call, step=number)

    @property
    def sent(self) -> str:
        if texts := texts_of(self._result):
            return "\n".join(texts)
        if "structuredContent" in self._result:
            return json_text(self._result["structuredContent"])
        return (self._failure.message or "") if self._failure else ""

    def outcome(self) -> CallOutcome:
        return CallOutcome(
            step=self._number,
            tool=self._step.call,
            outcome=self._recorded.outcome,
            summary=self._summary(),
            sent=self.sent,
            seen=self._recorded.answer.seen,
        )

    def findings(self) -> Iterator[Finding]:
        if problem := self._why_unanswered():
            yield problem
            return
        yield from self._against_expectation()
        broken = output_problems(self._host.served.get(self._step.call, {}), self._result)
        if broken and self._failure is None:
            for problem_text in broken:
                yield self._found(
                    "output-schema", said=excerpt(problem_text), fix=OUTPUT_SCHEMA_FIX
                )
        elif self._was_refused:
            yield self._found("result-refused", said=quoted(self._recorded.answer.seen))
        for difference in self._differences:
            if not (self._was_refused and difference.part == "result"):
                yield from self._changed(difference)
        for refusal in refusals_in(self._recorded.answer):
            yield refused_by_api("api-rule:result", self._place, refusal)

    def _found(self, name: str, **facts: object) -> Finding:
        return Finding.of(name, self._place, **facts)

    @property
    def _was_refused(self) -> bool:
        return bool(self._result) and self._failure is None and self._recorded.outcome != "result"

    @property
    def _losses(self) -> list[Difference]:
        results = [d for d in self._differences if d.part == "result" and d.change != "added"]
        return [d for d in results if d.cause not in _HARMLESS]

    @property
    def _payloads(self) -> list[str]:
        """What the tool said, without the protocol's envelope around it."""
        blocks = objects_at(self._result, "content")
        parts = [part for block in blocks for part in (block, object_at(block, "resource"))]
        texts = [text_at(part, key) for part in parts for key in _SPOKEN_FIELDS]
        if self._result.get("structuredContent") is not None:
            texts.append(json_text(self._result["structuredContent"]))
        return [self.sent, *texts]

    def _arrived(self, text: str) -> bool:
        """The host's own wrapping may hold the same word, which does not make up for a loss."""
        cuts = [d for d in self._losses if isinstance(d.sent, str) and text in (d.lost_text or "")]
        is_cut_off = any(d.sent.count(text) == str(d.lost_text).count(text) for d in cuts)
        has_a_twin = sum(text in part for part in self._payloads[1:]) > len(cuts)
        return _has(self._recorded.answer.seen, text) and (has_a_twin or not is_cut_off)

    def _why_unanswered(self) -> Finding | None:
        outcome, seen = self._recorded.outcome, self._recorded.answer.seen
        if outcome == "not-reached" and seen:
            return self._found("no-earlier-value", said=seen)
        if outcome in ("not-offered", "not-reached"):
            return self._found(outcome)
        if outcome == "crash":
            return self._found("host-crashed", said=excerpt(self._host.said))
        if self._request is None and self._host.judged.traffic.of_kind(
            UpstreamFailed, self._host.listing.end_entry if self._host.listing else 0
        ):
            return self._found("not-reached:server-lost")
        if self._request is None:
            return self._found("not-sent", said=quoted(seen))
        # The error that the host then gets is the proxy's, so it meets no expectation of a failure.
        if gone := self._request.first(UpstreamFailed):
            return self._found("server-failed:call", said=excerpt(gone.reason, 700))
        if self._request.response is None and self._failure is None:
            return self._found("no-answer", seconds=self._recorded.seconds)
        return None

    def _against_expectation(self) -> Iterator[Finding]:
        step = self._step
        said = self.sent.strip().splitlines()[-1] if _TRACEBACK in self.sent else self.sent
        if self._failure is not None and not step.must_fail:
            yield self._found("server-error", said=excerpt(said, 300))
        elif self._failure is None and step.must_fail:
            yield self._found("did-not-fail")
        elif step.fails_with is not None and step.fails_with not in self.sent:
            yield self._found("other-error", said=quoted(self.sent), wanted=quoted(step.fails_with))
        elif self._failure is None and self.sent.lstrip().startswith(_TRACEBACK):
            yield self._found("unflagged-error", said=excerpt(said, 300))
        for text in as_tuple(step.contains):
            # A host's own words do not count, but it may lay out the server's JSON in its own way.
            if not any(_has(part, text, ignore_spaces=True) for part in self._payloads):
                yield self._found("text-missing", wanted=quoted(text), text=text)
            elif not self._arrived(text):
                way = "cut" if any(d.change == "cut" for d in self._differences) else "changed"
                yield self._found(f"text-missing:{way}", wanted=quoted(text), text=text)

    def _changed(self, change: Difference) -> Iterator[Finding]:
        name = self._row_for(change)
        if not table()[name].kind:
            return  # A field such as `annotations` is for the host.
        facts: Json = {"part": "result" if change.part == "result" else "arguments"}
        if name == "result-cut":
            facts |= {"sizes": self._cut(change), "lost_text": change.lost_text}
        finding = Finding.of(name, replace(self._place, path=change.path), **facts)
        severity = finding.severity
        if change in self._losses and self._step.must_arrive_whole:
            severity = "error"
        elif change.cause == "attachment-converted":
            severity = "note"
        yield replace(finding, reason=change.reason, severity=severity)

    def _row_for(self, change: Difference) -> str:
        """The judge's cause, or a narrower one where the author's fix depends on the block."""
        if change.part != "result" or change.is_rounding or change.cause == "detail":
            return change.cause
        if change.change == "cut":
            return "result-cut"
        if "structuredContent" in change.path and f"{change.cause}:structured" in table():
            return f"{change.cause}:structured"
        blocks = enumerate(list_at(self._result, "content"))
        block = next((b for n, b in blocks if f"{change.path}/".startswith(f"/content/{n}/")), None)
        if text_at(block, "type") == "image":
            return "image-lost" if self._host.program.passes_images else "no-images"
        is_known = text_at(block, "type") in ("text", "") and change.cause in table()
        return change.cause if is_known else "block-lost"

    def _summary(self) -> str:
        if self._why_unanswered():
            return "no answer" if self._request else "not sent to the server"
        lead = "an error of " if self._failure else ""
        others = [b for b in objects_at(self._result, "content") if b.get("type") != "text"]
        kinds = in_words([*dict.fromkeys(str(block.get("type")) for block in others)])
        sent = f"{lead}{len(self.sent):,} characters" + (
            f", with {kinds} content," if kinds else ""
        )
        if self._was_refused:
            return f"{sent} sent; the model got an error in their place"
        if cuts := [d for d in self._losses if d.change == "cut"]:
            return self._cut(cuts[0])
        if any(d.cause == "prefers-structured" for d in self._differences):
            return f"{sent} sent; the model got the structured content in their place"
        if self._losses:
            return f"{sent} sent; the model's copy differs"
        if any(d.cause == "prefers-text" for d in self._differences):
            return f"{sent} sent; they reached the model, but the structured content did not"
        return f"{sent} sent; all reached the model"

    def _cut(self, cut: Difference) -> str:
        rest = "and it was told of the cut" if cut.told else "with no word of the cut"
        rest = "the rest went to a file" if self._recorded.answer.files else rest
        return f"{cut.sent_size:,} characters sent; {cut.got_size:,} reached the model, {rest}"


def _has(whole: str, text: str, ignore_spaces: bool = False) -> bool:
    layers = GivenText(whole).layers
    if ignore_spaces:
        text, layers = "".join(text.split()), ["".join(layer.split()) for layer in layers]
    return any(text in layer for layer in layers)
