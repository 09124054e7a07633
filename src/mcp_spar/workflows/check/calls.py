"""What came of each call in one host: what was sent, what the model got, and the findings."""

from collections.abc import Iterator
from functools import partial

from mcp_spar.base.text import excerpt
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.mcp_client.display import json_text
from mcp_spar.model_apis.fixes import RENAME_ONE, fix_for_rule
from mcp_spar.model_apis.refusals import refusals_in
from mcp_spar.protocol.output_schema import OUTPUT_SCHEMA_FIX, output_problem
from mcp_spar.protocol.values import list_at, object_at, objects_at, text_at, texts_of
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.trace.entries import UpstreamFailed
from mcp_spar.workflows.check import fixes
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.flow import FlowStep
from mcp_spar.workflows.check.model import CallOutcome, ServerFinding, in_words

_SEVERITIES = {"fail": "error", "warn": "warning"}
_EARLIER_FAILURE = "Fix the earlier failure first."
_SPOKEN_FIELDS = ("text", "uri", "name", "title", "description")
_QUOTING = ("server-failed", "not-sent", "no-earlier-value")
_TRACEBACK = "Traceback (most recent call last):"
# These lose nothing that a model can use: the text is the half of a result that is written for it.
_HARMLESS = ("prefers-text", "detail", "attachment-converted")


class CheckedCall:
    """`number` counts the calls from 1."""

    def __init__(self, host: HostConversation, number: int, step: FlowStep) -> None:
        self._host, self._number, self._step = host, number, step
        position, self._done = next(
            p for p in enumerate(host.record.steps) if p[1].number == number
        )
        self._differences = host.differences("arguments", "result", "name", position=position)
        requests = host.judged.evidence(self._done).requests
        self._request = requests[-1] if requests else None
        self._result = (self._request.result if self._request else None) or {}
        self._failure = self._request.failure if self._request else None
        self._finding = partial(ServerFinding, client=host.client, tool=step.call, step=number)
        self._name = f"Call {number}, {step.call},"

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
            outcome=self._done.outcome,
            summary=self._summary(),
            sent=self.sent,
            seen=self._done.answer.seen,
        )

    def findings(self) -> Iterator[ServerFinding]:
        if problem := self._why_unanswered():
            cause, why, fix = problem
            yield self._error(
                "call-failed", cause, "failed", why, fix, why if cause in _QUOTING else ""
            )
            return
        yield from self._against_expectation()
        broken = output_problem(self._host.served.get(self._step.call, {}), self._result)
        if broken and self._failure is None:
            what, why = "breaks its outputSchema", f": {excerpt(broken)}."
            yield self._error("call-failed", "output-schema", what, why, OUTPUT_SCHEMA_FIX, broken)
        elif self._was_refused:
            why = f": the server's result was refused with {quoted(self._done.answer.seen)}."
            yield self._error(
                "call-failed",
                "result-refused",
                "failed",
                why,
                fixes.CALL_REFUSED,
                self._done.answer.seen,
            )
        for difference in self._differences:
            if not (self._was_refused and difference.part == "result"):
                yield from self._changed(difference)
        for refusal in refusals_in(self._done.answer.details):
            what, why = "can fail every later request", f". {refusal.message}."
            fix = fix_for_rule(refusal.rule.id)
            yield self._error("api-refuses", refusal.rule.id, what, why, fix)

    @property
    def _was_refused(self) -> bool:
        return bool(self._result) and self._failure is None and self._done.outcome != "result"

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
        return _has(self._done.answer.seen, text) and (has_a_twin or not is_cut_off)

    def _why_unanswered(self) -> tuple[str, str, str] | None:
        outcome, seen = self._done.outcome, self._done.answer.seen
        if outcome == "not-offered":
            return "not-offered", ": the model does not have the tool.", "Fix the lost tool first."
        if outcome == "not-reached" and seen:
            return "no-earlier-value", f". {seen}", fixes.EARLIER_VALUE
        if outcome == "not-reached":
            return "not-reached", ": it was not made.", _EARLIER_FAILURE
        if outcome == "crash":
            return "host-crashed", f". {excerpt(self._host.said)}", fixes.CALL_REFUSED
        if self._request is None and self._host.judged.traffic.of_kind(
            UpstreamFailed, self._host.listing.end_entry if self._host.listing else 0
        ):
            return "not-reached", ": the host had lost the server.", _EARLIER_FAILURE
        if self._request is None:
            return "not-sent", f": the host did not send it: {quoted(seen)}.", fixes.CALL_REFUSED
        # The error that the host then gets is the proxy's, so it meets no expectation of a failure.
        if gone := self._request.first(UpstreamFailed):
            return "server-failed", f": {excerpt(gone.reason, 700)}", fixes.CALL_FAILED
        if self._request.response is None and self._failure is None:
            why = f": the server had not answered after {self._done.seconds:.0f} s."
            return "no-answer", why, fixes.ANSWER_SOONER
        return None

    def _against_expectation(self) -> Iterator[ServerFinding]:
        step, error = self._step, partial(self._error, "call-failed")
        if self._failure is not None and not step.must_fail:
            said = self.sent.strip().splitlines()[-1] if _TRACEBACK in self.sent else self.sent
            yield error(
                "server-error",
                "failed",
                f": {excerpt(said, 300)}",
                fixes.CALL_FAILED,
                said or "no message",
            )
        elif self._failure is None and step.must_fail:
            yield error("did-not-fail", "succeeded", ", and should have failed.", fixes.EXPECTATION)
        elif step.fails_with is not None and step.fails_with not in self.sent:
            why = f" with {quoted(self.sent)}, which lacks {quoted(step.fails_with)}."
            yield error("other-error", "failed", why, fixes.EXPECTATION, self.sent or "no message")
        elif self._failure is None and self.sent.lstrip().startswith(_TRACEBACK):
            what, why = "returned a traceback as a success", "."
            yield error(
                "unflagged-error", what, why, fixes.FLAG_ERRORS, self.sent.strip().splitlines()[-1]
            )
        for text in as_tuple(step.contains):
            # A host's own words do not count, but it may lay out the server's JSON in its own way.
            was_sent = any(_has(part, text, ignore_spaces=True) for part in self._payloads)
            if not (was_sent and self._arrived(text)):
                is_cut = was_sent and any(d.change == "cut" for d in self._differences)
                fix = fixes.SMALL_RESULT if is_cut else fixes.BOTH_CHANNELS
                yield self._error(
                    "result-cut" if is_cut else "result-changed" if was_sent else "call-failed",
                    "text-missing",
                    f"did not give the model {quoted(text)}",
                    ", though the server sent it." if was_sent else ": the server did not send it.",
                    fix if was_sent else fixes.EXPECTATION,
                    text,
                )

    def _changed(self, change: Difference) -> Iterator[ServerFinding]:
        if change.cause == "detail":
            return  # It is a field such as `annotations`, which is for the host.
        severity = _SEVERITIES.get(change.verdict, "note")
        if change in self._losses and severity == "note":
            severity = "warning"
        cause, fix = self._cause_and_fix(change)
        if cause == "no-images":
            severity = "note"
        if change in self._losses and self._step.must_arrive_whole:
            severity = "error"
        finding = partial(self._finding, severity=severity, path=change.path)
        if change.part == "result" and change.change == "cut":
            yield finding(
                kind="result-cut",
                cause="result-cut",
                what=f"{self._name} is cut",
                detail=f"{self._cut(change)}.",
                lost_text=change.lost_text,
                fix=fixes.SMALL_RESULT,
            )
            return
        yield finding(
            kind="result-changed" if change.part == "result" else "arguments-changed",
            cause=cause,
            what=self._name,
            why=f": {change.reason[0].lower()}{change.reason[1:]}",
            fix=fix,
        )

    def _cause_and_fix(self, change: Difference) -> tuple[str, str]:
        if change.is_rounding:
            return change.cause, fixes.NUMBER_AS_TEXT
        if change.cause == "default-filled-in":
            return change.cause, fixes.NOTHING
        if change.part != "result":
            return change.cause, RENAME_ONE if change.part == "name" else fixes.DECLARE_ARGUMENT
        if change.cause.startswith("prefers-") or "structuredContent" in change.path:
            return change.cause, fixes.BOTH_CHANNELS
        blocks = enumerate(list_at(self._result, "content"))
        block = next((b for n, b in blocks if f"{change.path}/".startswith(f"/content/{n}/")), None)
        if text_at(block, "type") != "image":
            is_text = text_at(block, "type") in ("text", "")
            return (change.cause if is_text else "block-lost"), fixes.AS_TEXT
        if not self._host.program.passes_images:
            return "no-images", fixes.NO_IMAGES
        return "image-lost", fixes.PLAIN_IMAGE

    def _summary(self) -> str:
        if self._why_unanswered():
            return "no answer" if self._request else "not sent to the server"
        lead = "an error of " if self._failure else ""
        others = [b for b in objects_at(self._result, "content") if b.get("type") != "text"]
        kinds = in_words([*dict.fromkeys(str(block.get("type")) for block in others)])
        sent = f"{lead}{len(self.sent):,} characters" + f", with {kinds} content," * bool(kinds)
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
        rest = "the rest went to a file" if self._done.answer.details.get("files") else rest
        return f"{cut.sent_size:,} characters sent; {cut.got_size:,} reached the model, {rest}"

    def _error(
        self, kind: str, cause: str, what: str, why: str, fix: str, fault: str = ""
    ) -> ServerFinding:
        what = f"{self._name} {what}"
        return self._finding(
            kind=kind, severity="error", cause=cause, what=what, why=why, fix=fix, fault=fault
        )


def _has(whole: str, text: str, ignore_spaces: bool = False) -> bool:
    layers = GivenText(whole).layers
    if ignore_spaces:
        text, layers = "".join(text.split()), ["".join(layer.split()) for layer in layers]
    return any(text in layer for layer in layers)
