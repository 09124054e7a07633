"""What came of each step of a flow in one host, and the findings about it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from mcp_spar.base.text import excerpt, in_words
from mcp_spar.clients.answer import UNSUPPORTED
from mcp_spar.generate.values import NoValue, least_value
from mcp_spar.judge.causes import table
from mcp_spar.judge.checks.forms import forms_sent
from mcp_spar.judge.differences.given_text import GivenText
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client.display import json_text
from mcp_spar.model_apis.media import decoded, real_type
from mcp_spar.model_apis.refusals import refusals_in
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.output_schema import OUTPUT_SCHEMA_FIX, output_problems
from mcp_spar.protocol.values import at, list_at, object_at, objects_at, text_at, texts_of
from mcp_spar.scenarios.model import as_tuple
from mcp_spar.scenarios.validation import EARLIER_FIELD
from mcp_spar.trace.entries import UpstreamFailed
from mcp_spar.workflows.check.changed_tools import refused_by_api
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.flow import FlowStep
from mcp_spar.workflows.check.model import CallOutcome
from mcp_spar.workflows.check.replays import may_write

_SPOKEN_FIELDS = ("text", "uri", "name", "title", "description")
NOT_APPLICABLE = "n/a"
_SMALL_IMAGE_BYTES = 500_000
_TRACEBACK = "Traceback (most recent call last):"
# These lose nothing that a model can use: the text is the half of a result that is written for it.
_HARMLESS = ("prefers-text", "detail", "attachment-converted")


class CheckedCall:
    """`number` counts the steps from 1. `forms` are those that the server sent during the step."""

    def __init__(
        self,
        host: HostConversation,
        number: int,
        step: FlowStep,
        made_elsewhere: Collection[int] = (),
    ) -> None:
        self._host, self.number, self._step = host, number, step
        self._made_elsewhere = made_elsewhere
        position, self._recorded = next(
            p for p in enumerate(host.record.steps) if p[1].number == number
        )
        parts = ("arguments", "result", "name", "form")
        self._differences = host.differences(*parts, position=position)
        evidence = host.judged.evidence(self._recorded)
        self.forms = [*forms_sent(evidence)]
        self._request = evidence.requests[-1] if evidence.requests else None
        self._result = (self._request.result if self._request else None) or {}
        self._failure = self._request.failure if self._request else None
        place = host.place(step.call, step=number)
        self._place = replace(place, resource=step.read, prompt=step.prompt)

    @property
    def feature(self) -> tuple[str, str] | None:
        """What the step needs besides tools, and whether that `works`, `fails` or is `n/a`."""
        step = self._step
        if step.call and step.elicit is None:
            return None
        name = "forms" if step.call else "resources" if step.read else "prompts"
        if self._recorded.outcome == UNSUPPORTED or (step.call and self._has_no_forms):
            return name, NOT_APPLICABLE
        if step.call and not self.forms:
            return None
        has_failed = self._why_unanswered() or self._was_refused or self._lost_form
        return name, "fails" if has_failed else "works"

    @property
    def _has_no_forms(self) -> bool:
        request = self._request
        return request is not None and at(request.terms.capabilities, "elicitation") is None

    @property
    def _lost_form(self) -> bool:
        rows = [table()[d.cause] for d in self._differences if d.part == "form"]
        return any(row.severity == "error" for row in rows)

    @property
    def sent(self) -> str:
        if texts := texts_of(self._result):
            return "\n".join(texts)
        if "structuredContent" in self._result:
            return json_text(self._result["structuredContent"])
        return (self._failure.message or "") if self._failure else ""

    def outcome(self) -> CallOutcome:
        is_unsupported = self._recorded.outcome == UNSUPPORTED or self._follows_an_unsupported_step
        return CallOutcome(
            step=self.number,
            tool=str(self._place.name),
            title=self._place.title,
            outcome=NOT_APPLICABLE if is_unsupported else self._recorded.outcome,
            summary=self._summary(),
            seen="" if is_unsupported else self._recorded.answer.seen,
            is_replayed=self.number in self._made_elsewhere and self._request is not None,
        )

    def findings(self, has_a_form: bool = False) -> Iterator[Finding]:
        """The step `has_a_form` if the server sent one in any host."""
        if self._recorded.outcome == UNSUPPORTED or self._follows_an_unsupported_step:
            if self._step.elicit is not None:
                yield self._found("form-impossible")
            return
        if problem := self._why_unanswered():
            yield problem
            return
        if self._has_no_forms and (has_a_form or self._step.elicit is not None):
            yield self._found("form-impossible")
            return
        if self.forms and self._step.elicit is None:
            yield self._unanswered_form()
            if not (self._step.expect or self._step.contains or self._step.must_fail):
                return
        # What the server said after a lost form is the host's doing, and has that finding.
        missed = [] if self._lost_form else [*self._against_expectation()]
        if (skipped := self._skipped_write) and any(f.kind == "call-failed" for f in missed):
            missed = [self._found("after-a-skipped-write", skipped=skipped)]
        yield from missed
        broken = output_problems(self._host.served.get(self._step.call or "", {}), self._result)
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

    def _unanswered_form(self) -> Finding:
        form, example = self.forms[0].params, {}
        with suppress(NoValue):
            example = least_value(object_at(form, "requestedSchema") or {"const": {}})
        answer = ", ".join(f"{json_text(k)} = {json_text(v)}" for k, v in example.items())
        return self._found("form-unanswered", form=quoted(text_at(form, "message")), answer=answer)

    @property
    def _follows_an_unsupported_step(self) -> bool:
        """Whether it needs a value from a step that the host cannot take."""
        needed = {
            int(match[1])
            for match in EARLIER_FIELD.finditer(f"{self._step.arguments}{self._step.read}")
        }
        left_out = {s.number for s in self._host.record.steps if s.outcome == UNSUPPORTED}
        return bool(needed & left_out)

    @property
    def _skipped_write(self) -> int | None:
        """An earlier step that may write and was not made, so that the server's data differs."""
        for taken in self._host.record.steps:
            is_skipped = taken.outcome == UNSUPPORTED and taken.number not in self._made_elsewhere
            if is_skipped and taken.number < self.number and taken.step.call:
                if may_write(self._host.served.get(taken.step.call)):
                    return taken.number
        return None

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
        blocks = [*objects_at(self._result, "content"), *objects_at(self._result, "contents")]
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
        if step.elicit is not None and not self.forms and self._failure is None:
            yield self._found("form-not-asked")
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
            if not self._host.program.passes_images:
                return "no-images"
            return "sound-image-lost" if _is_a_sound_image(block) else "image-lost"
        is_known = text_at(block, "type") in ("text", "") and change.cause in table()
        return change.cause if is_known else "block-lost"

    def _summary(self) -> str:
        if self._recorded.outcome == UNSUPPORTED:
            why = self._recorded.answer.seen or "it cannot take this step"
            return f"n/a: {why if self._step.elicit is None else 'it has no forms'}"
        if self._follows_an_unsupported_step:
            return "n/a: it needs a value from a step that the host cannot take"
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


def features_in(calls: Sequence[CheckedCall]) -> dict[str, str]:
    found = [feature for call in calls if (feature := call.feature)]
    return dict(sorted(found, key=lambda feature: (feature[0], feature[1] == "fails")))


def _is_a_sound_image(block: Any) -> bool:
    """Whether it is already what the fix for a lost image asks for."""
    data = decoded(text_at(block, "data"))
    is_plain = text_at(block, "mimeType") == real_type(data) in ("image/png", "image/jpeg")
    return is_plain and len(data) <= _SMALL_IMAGE_BYTES


def _has(whole: str, text: str, ignore_spaces: bool = False) -> bool:
    layers = GivenText(whole).layers
    if ignore_spaces:
        text, layers = "".join(text.split()), ["".join(layer.split()) for layer in layers]
    return any(text in layer for layer in layers)
