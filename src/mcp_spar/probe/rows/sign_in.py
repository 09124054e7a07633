"""Bearer tokens and OAuth. The trace holds fingerprints, which are enough to tell tokens apart."""

from mcp_spar.probe.evidence import Feature, row, share
from mcp_spar.probe.model import Row
from mcp_spar.probe.rows.http import NO_HEADERS
from mcp_spar.probe.traffic import Sent, Traffic, at

SECTION = "Sign-in"


def _token(sent: Sent) -> str | None:
    scheme, _, token = (sent.header("Authorization") or "").partition(" ")
    return token if scheme.lower() == "bearer" else None


def _bearer(traffic: Traffic) -> Row:
    calls = [call for call in traffic.calls if at(call.http, "headers")]
    first = {call.trace: call for call in reversed(calls) if _token(call)}
    # A client has to ask once without a token to learn that it needs one.
    since = [c for c in calls if c.trace in first and c.entry >= first[c.trace].entry]
    good = [call for call in since if _token(call)]
    bad = [call for call in since if not _token(call) and call.status != 401]
    if not good and (challenged := [call for call in calls if call.status == 401]):
        return row("unknown", "The server asked for a token, and none came", challenged[0])
    untried = "No token was asked for or sent" if calls else NO_HEADERS
    return share(good, bad, "had a bearer token, from the first that had one", untried)


FEATURES = [Feature("bearer-token", "Sends a bearer token", SECTION, _bearer)]
