"""`--client by-hand`."""

import os
import socket
from contextlib import suppress

from mcp_spar.base import system
from mcp_spar.base.files import cache_folder
from mcp_spar.clients.base import Client, ConversationSetup, Driver
from mcp_spar.clients.lines import checked_name

BY_HAND = "by-hand"
# With the same ports each time, a person pastes the entries only once.
_SERVER_PORT, _MODEL_PORT = 8770, 8771


class ByHand(Client):
    kind = "agent"
    transports = ("http",)
    is_run_by_hand = True

    def __init__(self, name: str | None = None) -> None:
        super().__init__(checked_name(name) or BY_HAND, "")
        self._arguments = ["--client", BY_HAND, *(["--name", name] if name else [])]
        self._model_port = 0
        self._is_set_up = False

    @property
    def arguments(self) -> list[str]:
        return self._arguments

    async def prepare(self) -> None:
        if not self.server_port:
            usual = (_SERVER_PORT, _MODEL_PORT) if self._takes_usual_ports() else (0, 0)
            self.server_port, self._model_port = map(_free_port, usual)

    def _takes_usual_ports(self) -> bool:
        """They are free between two cells, so a lock keeps another run from taking them then."""
        with suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            lock = os.open(cache_folder() / "by-hand.lock", os.O_CREAT | os.O_WRONLY)
            return system.try_lock(lock)
        return False

    async def start(self, conversation: ConversationSetup) -> Driver:
        from mcp_spar.clients.agents.driver import UnsupportedDriver
        from mcp_spar.clients.by_hand.directions import directions, tell
        from mcp_spar.clients.by_hand.driver import ByHandDriver
        from mcp_spar.clients.by_hand.model import PersonsModel

        if conversation.connect.keys() & {"oauth", "ca_file"}:
            return UnsupportedDriver("by hand, a sign-in and TLS are for `mcp-spar probe`")
        await (model := PersonsModel()).start(self._model_port)
        tell(directions(self.name, conversation, model.url, is_first=not self._is_set_up))
        self._is_set_up = True
        return ByHandDriver(model, conversation)


def _free_port(preferred: int) -> int:
    try:
        trial = socket.create_server(("127.0.0.1", preferred))
    except OSError:
        trial = socket.create_server(("127.0.0.1", 0))
    with trial:
        return int(trial.getsockname()[1])
