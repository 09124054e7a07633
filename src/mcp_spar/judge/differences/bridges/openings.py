"""The handshake on both sides: the revision, the capabilities, and what each says of itself."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from mcp_spar.judge.differences.bridges.sides import (
    HANDSHAKES,
    TO_SERVER,
    BothSides,
    Loss,
    body_of,
    losses,
)
from mcp_spar.judge.differences.model import Change, Grade
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import META_SERVER, REVISIONS
from mcp_spar.protocol.values import at, object_at, text_at
from mcp_spar.trace.exchange import TracedExchange

_APART = ("protocolVersion", "supportedVersions", "capabilities", "serverInfo", "instructions")
_IN_BOTH_ERAS = ("tools", "resources", "prompts", "completions")
_NEWEST_FIRST = list(REVISIONS)


def opening_losses(sides: BothSides) -> Iterator[Loss]:
    """They belong to the step in which the bridge first greets the server, however late that is."""
    position, moment = sides.opening
    backs = _greetings([e for e in sides.step.so_far if e.position >= position])
    fronts = _greetings([e for e in sides.front.exchanges if moment <= e.ts < sides.ended])
    if not (backs and fronts) or backs[0].position < sides.step.recorded.first_entry:
        return
    # A bridge may first try the server in a session of its own, and answer the front's probe late.
    back, front = backs[-1], [e for e in fronts if e.pid == fronts[0].pid][-1]
    sent, got, across_eras = back.result or {}, front.result or {}, back.era != front.era
    yield from _revisions(sides, back, front)
    offered, passed_on = (_declared(object_at(side, "capabilities")) for side in (sent, got))
    if across_eras:
        offered = {name: {} for name in offered if name in _IN_BOTH_ERAS}
        passed_on = {name: {} for name in passed_on if name in _IN_BOTH_ERAS}
    yield from losses(offered, passed_on, "bridge-capability", "the server's capabilities")
    if (instructions := text_at(sent, "instructions")).strip():
        found = losses(
            {"instructions": instructions},
            {key: got[key] for key in got.keys() & {"instructions"}},
            "bridge-instructions",
            "the server's greeting",
        )
        yield from (replace(loss, part="instructions") for loss in found)
    rest, kept = (body_of(side, *_APART, across_eras=across_eras) for side in (sent, got))
    yield from losses(rest, kept, "bridge-greeting", "the server's greeting")
    own, theirs = _identity(sent), _identity(got)
    is_renamed = own.get("name") != theirs.get("name")
    if is_renamed:
        own, theirs = ({"name": side.get("name")} for side in (own, theirs))
    cause = "bridge-identity" if is_renamed else "bridge-greeting"
    yield from losses(own, theirs, cause, "the server's serverInfo")


def terms_losses(back: TracedExchange, front: TracedExchange) -> Iterator[Loss]:
    """What the server knew of the client when it took a request."""
    declared, known = (_declared(side.terms.capabilities or {}) for side in (front, back))
    what = "the client's capabilities"
    for loss in losses(declared, known, "bridge-client-capability", what, TO_SERVER):
        if loss.change.change != "added":
            yield loss


def _greetings(exchanges: list[TracedExchange]) -> list[TracedExchange]:
    return [e for e in exchanges if e.method in HANDSHAKES and e.result]


def _identity(result: Json) -> Json:
    return object_at(result, "serverInfo") or object_at(result, "_meta", META_SERVER)


def _declared(capabilities: Any) -> Any:
    """A flag that is false says the same as none."""
    if not isinstance(capabilities, dict):
        return capabilities
    return {key: _declared(value) for key, value in capabilities.items() if value is not False}


def _revisions(sides: BothSides, back: TracedExchange, front: TracedExchange) -> Iterator[Loss]:
    """It is not the bridge's doing if the server lacks or refuses what the client wanted."""
    position, moment = sides.opening
    first = next(e for e in sides.front.exchanges if e.ts >= moment and (e is front or e.error))
    wanted, asked = (
        at(side.params, "protocolVersion") or side.terms.revision for side in (first, back)
    )
    agreed, told = back.terms.revision, front.terms.revision
    served = at(sides.step.record.definition, "server", "revisions") or [wanted]
    tries = [e for e in sides.step.so_far if position <= e.position <= back.position]
    was_refused = any(e.fault or e.failure for e in tries if e.method in HANDSHAKES)
    if (wanted not in served or was_refused) and _is_older(agreed, wanted):
        wanted = agreed
    if _is_older(asked, wanted):
        reason = f"The client in front asked for {wanted}, and the bridge asked for {asked}."
        yield replace(_lowered(wanted, asked, reason), is_to_server=True)
    elif _is_older(told, agreed) and _is_older(told, wanted):
        reason = f"The client in front asked for {wanted} and the server spoke {agreed}"
        yield _lowered(agreed, told, f"{reason}, but the bridge spoke {told} to the client.")
    elif told != agreed:
        reason = f"The bridge spoke {told} to the client, and {agreed} to the server."
        change = Change(change="altered", path="/protocolVersion", sent=agreed, got=told)
        yield Loss(change, Grade.of("bridge-translates", reason))


def _lowered(sent: str, got: str, reason: str) -> Loss:
    change = Change(change="altered", path="/protocolVersion", sent=sent, got=got)
    return Loss(change, Grade.of("bridge-lowers-revision", f"{reason} What is newer is lost."))


def _is_older(first: Any, second: Any) -> bool:
    are_known = first in _NEWEST_FIRST and second in _NEWEST_FIRST
    return are_known and _NEWEST_FIRST.index(first) > _NEWEST_FIRST.index(second)
