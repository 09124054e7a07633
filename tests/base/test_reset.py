"""A reset reaches the peer as a reset, also through the transport that asyncio has on Windows."""

import asyncio
import socket
from asyncio.proactor_events import _ProactorBaseWritePipeTransport
from asyncio.trsock import TransportSocket

import pytest

from mcp_spar.base.system import reset_connection


async def test_the_proactors_transport_sends_no_fin_first():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        peer = socket.create_connection(listener.getsockname(), 30)
        ours, _ = listener.accept()
    lost = asyncio.Event()

    class Protocol(asyncio.Protocol):
        def connection_lost(self, error):
            lost.set()

    extra = {"socket": TransportSocket(ours)}
    loop = asyncio.get_running_loop()
    reset_connection(_ProactorBaseWritePipeTransport(loop, ours, Protocol(), extra=extra))
    await lost.wait()
    with peer, pytest.raises(ConnectionResetError):
        peer.recv(1)
