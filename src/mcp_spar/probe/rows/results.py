"""What a client does with a result: carries a handle on, follows a link, goes on after an error."""

from contextlib import suppress

from mcp_spar.base.text import count_of
from mcp_spar.probe.evidence import Feature, refusal, row
from mcp_spar.probe.model import FeatureRow
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode
from mcp_spar.protocol.values import at, list_at, text_at
from mcp_spar.trace.exchange import TracedExchange

SECTION = "Results and state"


def _data_in(call: TracedExchange) -> list[Json]:
    """The objects that a result holds: itself, its structured content, and JSON in its text."""
    found = [call.result, at(call.result, "structuredContent")]
    for block in list_at(call.result, "content"):
        with suppress(RpcError):
            found.append(decode(text_at(block, "text").encode(errors="replace")))
    return [data for data in found if isinstance(data, dict)]


def _carried(
    givers: list[TracedExchange], takers: list[TracedExchange], given: str, noun: str
) -> FeatureRow | None:
    """Whether a value from one call's result came back as the argument `given` of a later one."""
    first_given: dict[tuple[str, str], TracedExchange] = {}
    for giver in givers:
        for data in _data_in(giver):
            for holder in (data, *list_at(data, "results")):
                if value := text_at(holder, given):
                    first_given.setdefault((giver.source, value), giver)
    carried = [
        (taker, source)
        for taker in takers
        if (source := first_given.get((taker.source, text_at(taker.params, "arguments", given))))
        and taker.follows(source)
    ]
    if not carried:
        return None
    taker, giver = next((pair for pair in carried if pair[0].succeeded), carried[0])
    words = f"The {noun} from {giver.tool} (entry {giver.position + 1}) came back in {taker.tool}"
    if taker.succeeded:
        return row("yes", words, taker)
    return row("partial", f"{words}, but that call did not succeed", taker)


def _handle(traffic: ProbeTraffic) -> FeatureRow:
    created = [call for call in traffic.calling("create_handle") if call.succeeded]
    used = traffic.calling("use_handle")
    if found := _carried(created, used, "handle", "handle"):
        return found
    if accepted := [call for call in used if call.succeeded]:
        return row("partial", "A handle was accepted that this trace did not issue", accepted[0])
    if failed := [call for call in used if call.response is not None]:
        return row("no", "use_handle was given no handle that create_handle had issued", failed[0])
    if created:
        return row("unknown", "A handle was issued, and use_handle was not tried", created[0])
    return row("unknown", "create_handle was not called")


def _search_and_fetch(traffic: ProbeTraffic) -> FeatureRow:
    searches, fetches = traffic.calling("search"), traffic.calling("fetch")
    if found := _carried([call for call in searches if call.succeeded], fetches, "id", "id"):
        return found
    if failed := [call for call in fetches if call.response is not None and not call.succeeded]:
        if not any(call.succeeded for call in fetches):
            return row("no", "fetch was given no id that search had found", failed[0])
    if fetches:
        return row("partial", "fetch was called, but not with an id from search", fetches[0])
    if searches:
        return row("unknown", "search was called, and fetch was not tried", searches[0])
    return row("unknown", "search was not called")


def _structured(traffic: ProbeTraffic) -> FeatureRow:
    calls = traffic.calling("structured_result")
    if taken := [
        call for call in calls if call.succeeded and "structuredContent" in (call.result or ())
    ]:
        return row("yes", "structured_result was called and sent structuredContent", taken[0])
    if plain := [call for call in calls if call.succeeded]:
        return row("partial", "structured_result was called, and sent only text", plain[0])
    if failed := [call for call in calls if call.response is not None]:
        return row("no", f"The call of structured_result got {refusal(failed[0])}", failed[0])
    return row("unknown", "structured_result was not called")


def _tool_error(traffic: ProbeTraffic) -> FeatureRow:
    failed = [call for call in traffic.using("tools/call") if at(call.result, "isError") is True]
    # The planned failure is the best example.
    failed.sort(key=lambda call: call.tool != "tool_error")
    last = {call.source: call for call in traffic.calls if call.is_request}
    for call in failed:
        if last.get(call.source, call).follows(call):
            return row("yes", "The client went on after a result with isError", call)
    if failed:
        return row("unknown", "A result had isError, and nothing was asked after it", failed[0])
    return row("unknown", "tool_error was not called")


def _resource_link(traffic: ProbeTraffic) -> FeatureRow:
    links: dict[tuple[str, str], TracedExchange] = {}
    for call in traffic.using("tools/call"):
        for block in list_at(call.result, "content"):
            if at(block, "type") == "resource_link":
                links.setdefault((call.source, text_at(block, "uri")), call)
    reads = [
        read
        for read in traffic.using("resources/read")
        if (link := links.get((read.source, text_at(read.params, "uri")))) and read.follows(link)
    ]
    if done := [read for read in reads if read.was_served]:
        return row("yes", "The linked resource was read", done[0])
    if refused := [read for read in reads if read.was_refused]:
        return row("no", f"Reading the linked resource got {refusal(refused[0])}", refused[0])
    if links:
        return row("unknown", "A link was sent, and no read was tried", next(iter(links.values())))
    return row("unknown", "No resource link was sent")


def _template(traffic: ProbeTraffic) -> FeatureRow:
    reads = [
        read
        for read in traffic.using("resources/read")
        if text_at(read.params, "uri").startswith("probe://documents/")
    ]
    if done := [read for read in reads if read.was_served]:
        return row("yes", "A URI made from the template was read", done[0])
    if refused := [read for read in reads if read.was_refused]:
        return row("no", f"Reading a URI of the template got {refusal(refused[0])}", refused[0])
    return row("unknown", "No URI of the template was read")


def _list_changed(traffic: ProbeTraffic) -> FeatureRow:
    notices = [s for s in traffic.pushed if s.method == "notifications/tools/list_changed"]
    for call in traffic.using("tools/list"):
        notice = next(filter(call.follows, reversed(notices)), None)
        # A client that starts a new process or session lists its tools anyway.
        if notice and not _reopened(traffic, notice, call):
            return row("yes", "The client listed its tools again after the notice", call)
    if notices:
        return row("unknown", "The notice was sent, and no new list was tried", notices[0])
    return row("unknown", "No notice of a change was sent")


def _reopened(traffic: ProbeTraffic, notice: TracedExchange, call: TracedExchange) -> bool:
    openings = (*traffic.using("initialize"), *traffic.using("server/discover"))
    return call.pid != notice.pid or any(o.follows(notice) and call.follows(o) for o in openings)


def _progress(traffic: ProbeTraffic) -> FeatureRow:
    calls = traffic.using("tools/call")
    if asking := [c for c in calls if at(c.params, "_meta", "progressToken") is not None]:
        words = f"{len(asking)} of {count_of(len(calls), 'call')} had a progress token"
        return row("yes", words, asking[0])
    return row("unknown", "No call had a progress token")


FEATURES = [
    Feature("handle", "Carries a handle across calls", _handle),
    Feature("structured-result", "Calls a tool with an output schema", _structured),
    Feature("tool-error", "Goes on after a tool error", _tool_error),
    Feature("resource-link", "Reads a linked resource", _resource_link),
    Feature("resource-template", "Reads from a resource template", _template),
    Feature("search-fetch", "Fetches what it searched for", _search_and_fetch),
    Feature("list-changed", "Lists tools again when they change", _list_changed),
    Feature("progress", "Asks for progress", _progress),
]
