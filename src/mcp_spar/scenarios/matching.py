"""Whether a rule selects a request, and if not, how near it came."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import RequestFacts
from mcp_spar.scenarios.model import Names, Step, When, as_tuple

if TYPE_CHECKING:
    from mcp_spar.trace.exchange import TracedExchange


class Seen(msgspec.Struct, RequestFacts, frozen=True):
    """What rules can see of a request. `method` is None for HTTP that carries no message.

    `headers` has lower-case names. `is_start` marks the start of a stdio server's process.
    """

    method: str | None = None
    params: Json = {}
    is_request: bool = False
    http_method: str | None = None
    path: str | None = None
    headers: dict[str, str] = {}
    is_start: bool = False
    dead_session: bool = False


def selects(when: When, seen: Seen) -> bool:
    """Whether all selectors agree, leaving aside those that count."""
    return next(_misses(when, seen), None) is None


def is_due(when: When, count: int) -> bool:
    """Whether the counting selectors pick the `count`th request that the others selected."""
    if when.nth is not None and count not in as_tuple(when.nth):
        return False
    if when.first is not None and count > when.first:
        return False
    if count <= (when.after or 0) or count % (when.every or 1):
        return False
    if when.probability is None:
        return True
    import random

    # Seeded by the count as well, so that a restarted process draws the same numbers.
    return random.Random(f"{when.seed}:{count}").random() < when.probability


def nearest_miss(when: When, requests: Iterable[Seen]) -> str:
    """One sentence on why a rule never fired."""
    if when.start:
        return "The server's process was not started, or not as often as the rule asks."
    misses = [(seen, list(_misses(when, seen))) for seen in requests]
    if not misses:
        return "The server received no request."
    count = sum(not missed and not seen.continues_a_call for seen, missed in misses)
    if any(is_due(when, number) for number in range(1, count + 1)):
        return "An earlier rule answered each request that it selected."
    if count:
        counting = ", ".join(f"{key} = {_show(value)}" for key, value in when.counting.items())
        return f"It selected {count} request{'' if count == 1 else 's'}, but asks for {counting}."
    # A tool call is nearer to a rule about tools than any other request is.
    seen, missed = min(reversed(misses), key=lambda pair: (len(pair[1]), pair[0].tool is None))
    differences = "; ".join(
        f"{selector} is {_show(actual)}, not {_show(wanted)}" for selector, wanted, actual in missed
    )
    label = " ".join(filter(None, (seen.method, seen.tool))) or f"{seen.http_method} {seen.path}"
    return f"The nearest request was {label}: {differences}."


def as_rules_saw(exchanges: Iterable["TracedExchange"]) -> list[Seen]:
    return [
        Seen(e.method, e.params, e.is_request, e.http_method or None, e.path or None, e.headers)
        for e in exchanges
        if e.method or e.is_bare
    ]


def belongs_to(exchange: "TracedExchange", step: Step) -> bool:
    """Whether it is the request that the step asks a client to send."""
    if step.kind == "connect":
        return exchange.method in ("initialize", "server/discover")
    return (
        step.method is not None
        and exchange.method == step.method
        and step.call in (None, exchange.tool)
    )


def _misses(when: When, seen: Seen) -> Iterator[tuple[str, Any, Any]]:
    """Each selector that disagrees, with what it wants and what the request has."""
    if when.start or seen.is_start:
        if when.start != seen.is_start:
            yield "start", when.start, seen.is_start
        return
    if when.tool is not None and not _named(seen.tool, when.tool):
        yield "tool", when.tool, seen.tool
    if when.method is not None and not _named(seen.method, when.method):
        yield "method", when.method, seen.method
    if when.method is None and not seen.is_request and not when.selects_http:
        yield "kind", "request", "notification" if seen.method else "plain HTTP"
    if when.not_method is not None and _named(seen.method, when.not_method):
        yield "method", "any other", seen.method
    if when.arguments is not None and not _holds(seen.params.get("arguments", {}), when.arguments):
        yield "arguments", when.arguments, seen.params.get("arguments")
    if when.params is not None and not _holds(seen.params, when.params):
        yield "params", when.params, {key: seen.params.get(key) for key in when.params}
    if when.era is not None and when.era != seen.era:
        yield "era", when.era, seen.era
    if when.dead_session and not seen.dead_session:
        yield "dead_session", True, False
    if when.http_method is not None and seen.http_method not in [
        name.upper() for name in as_tuple(when.http_method)
    ]:
        yield "http_method", when.http_method, seen.http_method
    if when.path is not None and not _named(seen.path, when.path):
        yield "path", when.path, seen.path
    for name, wanted in when.headers.items() if when.headers else ():
        sent = seen.headers.get(name.lower())
        if not (wanted == (sent is not None) if isinstance(wanted, bool) else _named(sent, wanted)):
            # Never its value, which may be a credential.
            yield f"the header {name}", wanted or None, sent and "something else"


def _named(name: str | None, patterns: Names) -> bool:
    return name is not None and any(
        name == pattern or ("*" in pattern and fnmatchcase(name, pattern))
        for pattern in as_tuple(patterns)
    )


def _holds(actual: Any, wanted: Any) -> bool:
    """Objects may have more keys than the selector names; everything else must be equal."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(
            key in actual and _holds(actual[key], value) for key, value in wanted.items()
        )
    if isinstance(wanted, list | tuple):
        same_length = isinstance(actual, list) and len(actual) == len(wanted)
        return same_length and all(map(_holds, actual, wanted))
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


def _show(value: Any) -> str:
    return "absent" if value is None else encode(value).decode()[:200]
