"""Actions for a stdio server that a client launched, passed through the state file.

Each process carries out all orders so far before its next request, so a restart loses none.
"""

from typing import Any

from mcp_spar.errors import SparError
from mcp_spar.server.core import SparServer
from mcp_spar.server.state import State


def place_order(state: State, action: str, /, **settings: Any) -> None:
    with state.edit() as values:
        values.setdefault("orders", []).append({"action": action, "settings": settings})


class OrderBook:
    def __init__(self, server: SparServer) -> None:
        self._server = server
        self._done = 0

    async def catch_up(self) -> None:
        try:
            with self._server.state.edit() as values:
                orders = values.get("orders", [])[self._done :]
            for order in orders:
                self._done += 1
                await self._server.act(order["action"], **order["settings"])
        except SparError as error:
            self._server.trace.event("action-failed", reason=str(error))
