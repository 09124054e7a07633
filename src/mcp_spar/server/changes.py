"""Delivers list changes and resource updates to legacy sessions and modern subscriptions."""

import asyncio
from weakref import WeakSet

from mcp_spar.protocol.jsonrpc import INVALID_PARAMS, Json, RequestId, RpcError, notification
from mcp_spar.protocol.revisions import META_SUBSCRIPTION
from mcp_spar.server.exchange import Sender, Session
from mcp_spar.server.offering import Offering

_FILTERS = {f"{kind}ListChanged": kind for kind in ("tools", "prompts", "resources")}
_UPDATED = "notifications/resources/updated"


class Changes:
    def __init__(self, offering: Offering) -> None:
        self.sessions: WeakSet[Session] = WeakSet()
        self._offering = offering
        self._subscriptions: dict[object, tuple[RequestId, Json, Sender]] = {}
        for toolset in offering.toolsets:
            toolset.watchers.append(self.announce)

    def close(self) -> None:
        for toolset in self._offering.toolsets:
            toolset.watchers.remove(self.announce)

    def announce(self, method: str, params: Json | None) -> None:
        self._offering.merge()
        kind, uri = method.split("/")[1], (params or {}).get("uri")
        if not self._declares(kind, "subscribe" if method == _UPDATED else "listChanged"):
            return
        for session in list(self.sessions):
            if method != _UPDATED or uri in session.subscribed:
                session.push(notification(method, params))
        for request_id, agreed, send in list(self._subscriptions.values()):
            watched = agreed.get("resourceSubscriptions", ())
            if uri in watched if method == _UPDATED else agreed.get(f"{kind}ListChanged"):
                meta = {META_SUBSCRIPTION: request_id}
                send(notification(method, {**(params or {}), "_meta": meta}))

    async def listen(self, request_id: RequestId, wanted: object, send: Sender) -> Json:
        """Serves `subscriptions/listen` until it is cancelled."""
        agreed = self._agree(wanted)
        acknowledgement = {"_meta": {META_SUBSCRIPTION: request_id}, "notifications": agreed}
        send(notification("notifications/subscriptions/acknowledged", acknowledgement))
        for_ever: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._subscriptions[for_ever] = (request_id, agreed, send)
        try:
            return await for_ever
        finally:
            del self._subscriptions[for_ever]

    def _agree(self, wanted: object) -> Json:
        uris = wanted.get("resourceSubscriptions", []) if isinstance(wanted, dict) else None
        if not isinstance(wanted, dict) or not isinstance(uris, list):
            raise RpcError(INVALID_PARAMS, 'Invalid params: "notifications" must be a filter.')
        agreed: Json = {
            key: True
            for key, kind in _FILTERS.items()
            if wanted.get(key) is True and self._declares(kind, "listChanged")
        }
        if uris and self._declares("resources", "subscribe"):
            agreed["resourceSubscriptions"] = uris
        return agreed

    def _declares(self, feature: str, flag: str) -> bool:
        declared = self._offering.features.get(feature)
        return isinstance(declared, dict) and bool(declared.get(flag))
