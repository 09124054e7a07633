"""Delivers list changes and resource updates to legacy sessions and modern subscriptions."""

import asyncio
from weakref import WeakSet

from mcp_spar.base import limits
from mcp_spar.protocol.jsonrpc import INVALID_PARAMS, Json, RequestId, RpcError, notification
from mcp_spar.protocol.revisions import META_SUBSCRIPTION
from mcp_spar.server.exchange import Exchange, Session
from mcp_spar.server.offering import Offering
from mcp_spar.server.tasks import ServedTask

_FILTERS = {f"{kind}ListChanged": kind for kind in ("tools", "prompts", "resources")}
_UPDATED = "notifications/resources/updated"


class Changes:
    def __init__(self, offering: Offering) -> None:
        self.sessions: WeakSet[Session] = WeakSet()
        self._offering = offering
        self._subscriptions: dict[asyncio.Future[Json], tuple[RequestId, Json, Exchange]] = {}
        for toolset in offering.toolsets:
            toolset.watchers.append(self.announce)

    def take_over(self, earlier: "Changes") -> None:
        """Takes the sessions and subscriptions of the offering that this one replaces."""
        self.sessions, earlier.sessions = earlier.sessions, WeakSet()
        self._subscriptions = earlier._subscriptions  # Shared, since earlier tasks announce there.

    def end_subscriptions(self) -> list[Exchange]:
        """Answers each `subscriptions/listen`, which tells the client of a clean end."""
        running = [ending for ending in self._subscriptions if not ending.done()]
        for ending in running:
            ending.set_result({"_meta": {META_SUBSCRIPTION: self._subscriptions[ending][0]}})
        return [self._subscriptions[ending][2] for ending in running]

    def close(self) -> None:
        for toolset in self._offering.toolsets:
            toolset.watchers.remove(self.announce)

    def announce(self, method: str, params: Json | None) -> None:
        if method != _UPDATED:
            self._offering.merge()
        kind, uri = method.split("/")[1], (params or {}).get("uri")
        if not self._declares(kind, "subscribe" if method == _UPDATED else "listChanged"):
            return
        for session in list(self.sessions):
            if method != _UPDATED or uri in session.subscribed:
                session.push(notification(method, params))
        for ending, (request_id, agreed, exchange) in list(self._subscriptions.items()):
            if ending.done():
                continue
            watched = agreed.get("resourceSubscriptions", ())
            if uri in watched if method == _UPDATED else agreed.get(f"{kind}ListChanged"):
                meta = {META_SUBSCRIPTION: request_id}
                exchange.send(notification(method, {**(params or {}), "_meta": meta}))

    def task_changed(self, task: ServedTask) -> None:
        for ending, (request_id, agreed, exchange) in list(self._subscriptions.items()):
            if task.id in agreed.get("taskIds", ()) and not ending.done():
                params = {**task.details(), "_meta": {META_SUBSCRIPTION: request_id}}
                exchange.send(notification("notifications/tasks", params))

    def listen(
        self, request_id: RequestId, wanted: object, task_ids: list[str], exchange: Exchange
    ) -> asyncio.Future[Json]:
        """Subscribes at once, so that a change made by the very next request is delivered."""
        agreed = self._agree(wanted) | ({"taskIds": task_ids} if task_ids else {})
        acknowledgement = {"_meta": {META_SUBSCRIPTION: request_id}, "notifications": agreed}
        exchange.send(notification("notifications/subscriptions/acknowledged", acknowledgement))
        ending: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._subscriptions[ending] = (request_id, agreed, exchange)
        ending.add_done_callback(self._subscriptions.pop)
        return ending

    def _agree(self, wanted: object) -> Json:
        uris = wanted.get("resourceSubscriptions", []) if isinstance(wanted, dict) else None
        if not isinstance(wanted, dict) or not isinstance(uris, list):
            raise RpcError(INVALID_PARAMS, 'Invalid params: "notifications" must be a filter.')
        if len(uris) > limits.SUBSCRIBED_RESOURCES or not all(type(uri) is str for uri in uris):
            problem = f'"resourceSubscriptions" takes up to {limits.SUBSCRIBED_RESOURCES} URIs'
            raise RpcError(INVALID_PARAMS, f"Invalid params: {problem}.")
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
