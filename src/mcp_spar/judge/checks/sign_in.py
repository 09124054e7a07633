"""What the wire shows of a step's dealings with the authorization server."""

from collections.abc import Iterable, Iterator

from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.entries import (
    ActionTaken,
    OAuthStep,
    TokenRefused,
)
from mcp_spar.trace.exchange import TracedExchange


class SignInEvidence:
    """Each list holds the server's `oauth` events since the client's previous step."""

    def __init__(self, step: Evidence) -> None:
        # A client may refresh in the background as soon as an action has ended its token.
        own = [
            recorded for recorded in step.earlier if recorded.step.kind not in ("action", "wait")
        ]
        start = (
            own[-1].end_entry if own and step.step.kind != "connect" else step.recorded.first_entry
        )
        end = step.recorded.end_entry
        events = step.traffic.of_kind(OAuthStep, start, end)
        self.registrations = [event for event in events if event.step == "register"]
        self.authorizations = [event for event in events if event.step == "authorize"]
        self.token_requests = [event for event in events if event.step == "token"]
        self.refreshes = [event for event in self.token_requests if event.grant == "refresh_token"]
        self.issued = [event for event in self.token_requests if event.access]
        self.refusals = [event.why for event in step.traffic.of_kind(TokenRefused, start, end)]
        actions = step.traffic.of_kind(ActionTaken, start, end)
        self.expired_early = any(taken.action == "expire-tokens" for taken in actions)
        # Counted from the requests, since a fault answers before the server can note anything.
        bare = [e for e in step.wire if e.is_bare and start <= e.position < end]
        self.visits = sum(e.path.endswith(("/authorize", "/token", "/register")) for e in bare)
        self.token_endpoint_failed = any(e.fault and e.path.endswith("/token") for e in bare)


def documents_read(wire: Iterable[TracedExchange]) -> Iterator[tuple[TracedExchange, Json]]:
    """The resource's and the issuer's metadata, as they went out after any fault."""
    for sent in wire:
        for document in sent.messages if sent.is_bare and sent.status == 200 else ():
            if document.keys() & {"authorization_servers", "token_endpoint"}:
                yield sent, document
