"""What the wire shows of a step's dealings with the authorization server."""

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.jsonrpc import Json


class SignInEvidence:
    """Each list holds the server's `oauth` events since the client's previous step."""

    def __init__(self, step: Evidence) -> None:
        # A client may refresh in the background as soon as an action has ended its token.
        own = [done for done in step.earlier if done.step.kind not in ("action", "wait")]
        start = own[-1].end_entry if own and step.step.kind != "connect" else step.done.first_entry
        entries = step.record.trace[start : step.done.end_entry]
        events = [entry for entry in entries if entry.get("event") == "oauth"]
        self.registrations = [event for event in events if event["step"] == "register"]
        self.authorizations = [event for event in events if event["step"] == "authorize"]
        self.token_requests = [event for event in events if event["step"] == "token"]
        self.refreshes = [e for e in self.token_requests if e.get("grant") == "refresh_token"]
        self.refusals = [entry["why"] for entry in entries if entry.get("event") == "refused"]
        # Counted from the requests, since a fault answers before the server can note anything.
        paths = {e.get("exchange"): e["http"]["path"] for e in entries if e.get("event") == "http"}
        ours = ("/authorize", "/token", "/register")
        self.visits = sum(path.endswith(ours) for path in paths.values())
        struck = [paths.get(e.get("exchange"), "") for e in entries if e.get("event") == "fault"]
        self.token_endpoint_failed = any(path.endswith("/token") for path in struck)

    @property
    def issued(self) -> list[Json]:
        return [event for event in self.token_requests if "access" in event]
