"""What a client does with a result: carries a handle on, follows a link, goes on after an error."""

from mcp_spar.base.text import count_of
from mcp_spar.probe.evidence import Feature, Rows, cite, row
from mcp_spar.probe.traffic import ProbeTraffic
from mcp_spar.protocol.values import at, list_at, text_at, texts_of
from mcp_spar.trace.exchange import TracedExchange, objects_in

SECTION = "Results and state"


def _carried(givers: list[TracedExchange], takers: list[TracedExchange], given: str) -> Rows:
    """Whether a value from one call's result came back as the argument `given` of a later one."""
    first_given: dict[tuple[str, str], TracedExchange] = {}
    for giver in givers:
        in_texts = [data for text in texts_of(giver.result or {}) for data in objects_in(text)]
        for data in (giver.result, at(giver.result, "structuredContent"), *in_texts):
            for holder in (data, *list_at(data, "results")):
                if value := text_at(holder, given):
                    first_given.setdefault((giver.source, value), giver)
    for taker in sorted(takers, key=lambda call: not call.succeeded):
        source = first_given.get((taker.source, text_at(taker.params, "arguments", given)))
        if source and taker.follows(source):
            words = f"The {given} from {source.tool} (entry {source.position + 1}) came back in"
            if taker.succeeded:
                yield row("yes", f"{words} {taker.tool}", taker)
            yield row("partial", f"{words} {taker.tool}, but that call did not succeed", taker)


def _handle(traffic: ProbeTraffic) -> Rows:
    created = [call for call in traffic.calling("create_handle") if call.succeeded]
    used = traffic.calling("use_handle")
    yield from _carried(created, used, "handle")
    accepted = [call for call in used if call.succeeded]
    yield from cite("partial", "A handle was accepted that this trace did not issue", accepted)
    failed = [call for call in used if call.response is not None]
    yield from cite("no", "use_handle was given no handle that create_handle had issued", failed)
    yield from cite("unknown", "A handle was issued, and use_handle was not tried", created)
    yield row("unknown", "create_handle was not called")


def _search_and_fetch(traffic: ProbeTraffic) -> Rows:
    searches, fetches = traffic.calling("search"), traffic.calling("fetch")
    yield from _carried([call for call in searches if call.succeeded], fetches, "id")
    failed = [] if any(c.succeeded for c in fetches) else [c for c in fetches if c.response]
    yield from cite("no", "fetch was given no id that search had found", failed)
    yield from cite("partial", "fetch was called, but not with an id from search", fetches)
    yield from cite("unknown", "search was called, and fetch was not tried", searches)
    yield row("unknown", "search was not called")


def _structured(traffic: ProbeTraffic) -> Rows:
    calls = traffic.calling("structured_result")
    good = [call for call in calls if call.succeeded]
    whole = [call for call in good if "structuredContent" in (call.result or ())]
    yield from cite("yes", "structured_result was called and sent structuredContent", whole)
    yield from cite("partial", "structured_result was called, and sent only text", good)
    failed = [call for call in calls if call.response is not None]
    yield from cite("no", "The call of structured_result got {refusal}", failed)
    yield row("unknown", "structured_result was not called")


def _tool_error(traffic: ProbeTraffic) -> Rows:
    failed = [call for call in traffic.using("tools/call") if at(call.result, "isError") is True]
    # The planned failure is the best example.
    failed.sort(key=lambda call: call.tool != "tool_error")
    followed = filter(traffic.went_on_after, failed)
    yield from cite("yes", "The client went on after a result with isError", followed)
    yield from cite("unknown", "A result had isError, and nothing was asked after it", failed)
    yield row("unknown", "tool_error was not called")


def _read(reads: list[TracedExchange], subject: str, target: str) -> Rows:
    yield from cite("yes", f"{subject} was read", [read for read in reads if read.was_served])
    yield from cite("no", f"Reading {target} got {{refusal}}", [r for r in reads if r.was_refused])


def _resource_link(traffic: ProbeTraffic) -> Rows:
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
    yield from _read(reads, "The linked resource", "the linked resource")
    yield from cite("unknown", "A link was sent, and no read was tried", links.values())
    yield row("unknown", "No resource link was sent")


def _template(traffic: ProbeTraffic) -> Rows:
    reads = traffic.using("resources/read")
    reads = [read for read in reads if text_at(read.params, "uri").startswith("probe://documents/")]
    yield from _read(reads, "A URI made from the template", "a URI of the template")
    yield row("unknown", "No URI of the template was read")


def _list_changed(traffic: ProbeTraffic) -> Rows:
    notices = [s for s in traffic.pushed if s.method == "notifications/tools/list_changed"]
    for call in traffic.using("tools/list"):
        notice = next(filter(call.follows, reversed(notices)), None)
        # A client that starts a new process or session lists its tools anyway.
        if notice and not _reopened(traffic, notice, call):
            yield row("yes", "The client listed its tools again after the notice", call)
    yield from cite("unknown", "The notice was sent, and no new list was tried", notices)
    yield row("unknown", "No notice of a change was sent")


def _reopened(traffic: ProbeTraffic, notice: TracedExchange, call: TracedExchange) -> bool:
    openings = (*traffic.using("initialize"), *traffic.using("server/discover"))
    return call.pid != notice.pid or any(o.follows(notice) and call.follows(o) for o in openings)


def _progress(traffic: ProbeTraffic) -> Rows:
    calls = traffic.using("tools/call")
    if asking := [c for c in calls if at(c.params, "_meta", "progressToken") is not None]:
        words = f"{len(asking)} of {count_of(len(calls), 'call')} had a progress token"
        yield row("yes", words, asking[0])
    yield row("unknown", "No call had a progress token")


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
