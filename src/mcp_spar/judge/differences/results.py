"""Compares the server's reply to a call, a read or a prompt with what the client passed on."""

from collections.abc import Iterator

from mcp_spar.clients.answer import Answer
from mcp_spar.judge.checks.evidence import FAILED, Evidence
from mcp_spar.judge.differences.added_words import AddedWords, added_words
from mcp_spar.judge.differences.content import (
    STRUCTURED,
    ContentChange,
    compare_content,
    count_own_texts,
    has_text,
    is_empty,
)
from mcp_spar.judge.differences.model import Change, Comparison, Difference, Grade, Place
from mcp_spar.judge.differences.texts import find_text
from mcp_spar.judge.differences.values import are_equal
from mcp_spar.judge.differences.wording import quote, quoted, sentence
from mcp_spar.judge.impact import impact_rank
from mcp_spar.judge.replies import SentResult, is_unreadable
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at, texts_of

_MEDIA = ("image", "audio", "resource", "resource_link")


def compare_results(step: Evidence, place: Place) -> Comparison:
    """Each of several parallel answers must have a reply of its own."""
    comparison, left = Comparison(), list(step.replies)
    answers = enumerate(step.answer.answers or [step.answer])
    # Successes choose first, since a call that failed may never have had a reply.
    for index, answer in sorted(answers, key=lambda pair: pair[1].outcome != "result"):
        if answer.outcome in ("not-offered", "not-reached"):
            continue
        own = _replies_for(step, index, left)
        options = [(list(_compare(step, place, answer, reply)), reply) for reply in reversed(own)]
        if options:
            differences, reply = min(options, key=lambda option: _cost(option[0]))
            left.remove(reply)
            comparison.saw("result", _shows_content(step, answer, reply))
        else:
            differences = list(_without_a_reply(step, place, answer))
        earlier = {d.reason for d in comparison.differences}
        comparison.differences += [d for d in differences if d.reason not in earlier]
    return comparison


def _replies_for(step: Evidence, index: int, replies: list[SentResult]) -> list[SentResult]:
    """Parallel calls with different arguments each own the reply to those arguments."""
    if len(step.asked) <= max(index, 1):
        return replies
    own = [r for r in replies if are_equal(step.asked[index], r.exchange.params.get("arguments"))]
    return own or replies


def _cost(differences: list[Difference]) -> tuple[int, int]:
    return -min((impact_rank(d.impact) for d in differences), default=99), len(differences)


def _shows_content(step: Evidence, answer: Answer, reply: SentResult) -> bool:
    """A user's own client may leave `seen` out. An empty one says that nothing was given."""
    if answer.outcome != "result" or answer.seen or is_empty(reply.result):
        return True
    return not step.traits.is_users_own or answer.seen_is_blank


def _compare(
    step: Evidence, place: Place, answer: Answer, reply: SentResult
) -> Iterator[Difference]:
    result = reply.result
    is_error = bool(result.get("isError"))
    if answer.outcome != "result" and not (is_error and answer.outcome in FAILED):
        if step.step.cancel_after is None:
            change = Change(change="dropped", sent=result, got=answer.seen or None)
            yield place.difference(change, _grade_of_no_result(step, answer, reply))
        return
    if is_error and answer.outcome == "result" and not step.traits.has_model:
        reason = f"The tool failed, but {step.audience} was given a success."
        change = Change(change="altered", path="/isError", sent=True, got=False)
        yield place.difference(change, Grade.of("failure-hidden", reason))
    if not _shows_content(step, answer, reply):
        return
    if is_empty(result) and not is_error and (other := _another_result_in(step, answer.seen)):
        reason = f"The result was empty, but {step.audience} got another call's: {quoted(other)}."
        yield place.difference(
            Change(change="added", got=other), Grade.of("result-invented", reason)
        )
        return
    wrapping = step.wrapping
    found = compare_content(result, answer, step.traits, wrapping)
    is_text = step.traits.has_model or (answer.value is None and not step.traits.is_library)
    if (
        is_text
        and not found
        and not is_error
        and (added := added_words(result, answer.seen, wrapping))
    ):
        yield place.difference(added.change, _grade_of_words(step, added))
    for item in found:
        grade = _grade(step, item, found, result)
        yield place.difference(item.change, _eased(grade, step, reply, item))


def _another_result_in(step: Evidence, seen: str) -> str | None:
    texts = (text for sent in step.so_far if sent.tool for text in texts_of(sent.result or {}))
    return next((text for text in texts if text.strip() and not find_text(text, seen)), None)


def _grade_of_words(step: Evidence, added: AddedWords) -> Grade:
    sent, got = quoted(added.change.sent), quoted(added.change.got)
    unusual = "It does not add those words to other results."
    if added.adjoin:
        reason = f"The result's text was {sent}, and reached {step.audience} as {got}. {unusual}"
        return Grade.of("words-added", reason)
    return Grade.of("remark-added", f"Beside the result, {step.audience} got {got}. {unusual}")


def _grade(step: Evidence, item: ContentChange, found: list[ContentChange], result: Json) -> Grade:
    change, audience = item.change, step.audience
    inner = change.path.partition(STRUCTURED)[2] or change.path.partition("/text")[2]
    what = f"the result's {'structured content' if item.of == 'structured' else item.of}"
    what = f"{what} block" if item.of in _MEDIA else what
    what = f"the result's {change.path}" if item.of == "detail" else what
    reason = sentence(change, f"{what} at {inner}" if inner else what, audience)
    if change.is_rounding:
        return Grade.of("number-rounded", reason)
    if change.change == "cut":
        return Grade.of("result-cut" if change.told else "result-cut-silently", reason)
    if item.of == "media form":
        reason = f"The {change.sent} reached the model as Base64 in a text, not as an attachment."
        return Grade.of("media-as-text", reason)
    if item.of == "order":
        return Grade.of("result-reordered", "The result's texts changed places.")
    if item.of == "mime type" or (item.of in _MEDIA and change.change == "altered"):
        return Grade.of("attachment-converted", reason)
    if item.of == "detail" and change.change != "altered":
        return Grade(
            "info", "data-lost" if change.change == "dropped" else "none", "detail", reason
        )
    if change.change != "dropped":
        return Grade.of("result-altered", reason)
    if step.traits.is_library or inner:
        return Grade.of("result-lost", reason)
    if item.of in ("text", "structured"):
        return _grade_of_a_lost_half(item, found, result, reason)
    if change.told:
        reason = f"In place of the {item.of} block, {audience} got a placeholder."
        return Grade("info", "data-lost", f"{item.of}-replaced", reason)
    reason = f"The {item.of} block did not reach {audience}, and nothing marks its place."
    return Grade("warn", "data-lost", f"{item.of}-lost", reason)


def _grade_of_a_lost_half(
    item: ContentChange, found: list[ContentChange], result: Json, reason: str
) -> Grade:
    """Text and structured content are two channels, and a client may choose one of them."""
    gone = {other.of for other in found if other.change.change == "dropped"}
    if item.of == "text":
        is_whole_gone = any(o.change.path == STRUCTURED and o.of in gone for o in found)
        # A client that passes some texts on has chosen that channel, and owes all of them.
        is_choice = sum(other.of == "text" for other in found) >= count_own_texts(result)
        if result.get("structuredContent") is not None and is_choice and not is_whole_gone:
            return Grade.of("prefers-structured", f"{reason} The structured content did.")
    elif not has_text(result):
        # The server should have sent the same as text, for clients that read nothing else.
        return Grade.of("structured-only-lost", f"{reason} It has no text.")
    elif "text" not in gone:
        return Grade.of("prefers-text", f"{reason} The text did.")
    return Grade.of("result-lost", reason)


def _eased(grade: Grade, step: Evidence, reply: SentResult, item: ContentChange) -> Grade:
    """Passing an error's text on is a SHOULD, and a client owes less to a reply that is broken."""
    if reply.result.get("isError"):
        if item.of == "structured" and grade.verdict == "info":
            return Grade("pass", "none", grade.cause, grade.reason)
        if grade.verdict == "fail":
            return Grade.of("message-kept", grade.reason)
    is_a_choice = "channel" in step.step.expect and not step.traits.is_library
    if is_a_choice and item.change.change == "dropped":
        return Grade("info", grade.impact, grade.cause, grade.reason)
    if grade.verdict == "pass" or step.was_legal(reply.exchange):
        return grade
    if item.of not in ("text", "structured", "order", "media form", "mime type", *_MEDIA):
        return Grade("pass", "none", grade.cause, grade.reason)
    if "\N{REPLACEMENT CHARACTER}" in str(item.change.got):
        reason = "It reported a success, with the bytes that it could not read replaced."
        return Grade.of("bytes-replaced", reason)
    return grade


def _grade_of_no_result(step: Evidence, answer: Answer, reply: SentResult) -> Grade:
    """Silence is graded as an error is, so that a client gains nothing by hanging."""
    impact = {"no-answer": "hang", "crash": "crash"}.get(answer.outcome, "call-failed")
    got = f"an error: {quote(answer.seen)}" if answer.outcome in FAILED else "no answer"
    if answer.outcome == "crash" or not step.was_legal(reply.exchange):
        reason = f"The server sent a result, and {step.audience} got {got}."
        return Grade.of("broken-reply-refused", reason, impact=impact)
    reason = f"The server sent a valid result, but {step.audience} got {got}."
    follows_a_fault = step.trouble_came_earlier and not step.server_is_within_its_rights
    if step.met_a_broken_list and answer.outcome in FAILED:
        return Grade.of("server-lost", reason)
    return Grade.of("valid-result-refused", reason, "warn" if follows_a_fault else "", impact)


def _without_a_reply(step: Evidence, place: Place, answer: Answer) -> Iterator[Difference]:
    refusals = [r.failure for r in step.requests if r.error is not None and r.failure]
    messages = [failure.message for failure in refusals if failure.message and not failure.status]
    changes = [find_text(message, answer.seen) for message in messages]
    is_told = any(step.was_given(failure.message) for failure in step.failures)
    if answer.outcome in FAILED and changes and all(changes) and not is_told:
        change = Change(change="dropped", path="/error/message", sent=messages[-1], got=answer.seen)
        reason = sentence(change, "the error's message", step.audience)
        yield place.difference(change, Grade.of("message-kept", reason))
    if answer.outcome != "result" or (is_told and step.traits.has_model) or _may_be_cached(step):
        return
    if step.went_to_neighbour and not step.requests:
        return  # The result is the neighbour's own, and `keeps-servers-apart` grades that.
    if not any(map(is_unreadable, step.requests)) and not step.was_handed_over:
        got = quote(answer.seen) if answer.seen.strip() else "an empty result"
        reason = f"It reported a success that the server never sent: {step.audience} got {got}."
        cause = "failure-hidden" if step.failures or step.faults else "result-invented"
        change = Change(change="added", got=answer.seen)
        yield place.difference(change, Grade.of(cause, reason))


def _may_be_cached(step: Evidence) -> bool:
    """A client may keep a resource that it has read. It may never keep the result of a call."""
    read = (c.get("uri") for e in step.so_far for c in objects_at(e.result, "contents"))
    return not step.requests and step.step.read is not None and step.step.read in read
