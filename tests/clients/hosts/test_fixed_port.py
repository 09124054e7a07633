import asyncio
import socket

import pytest

from mcp_spar.clients.base import ClientUnusable
from mcp_spar.clients.hosts import fixed_port


@pytest.fixture
def listener(tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener


def test_cells_take_turns_and_the_queue_is_accounted_for(listener):
    port, events, waits = listener.getsockname()[1], [], []
    listener.close()

    async def sign_in():
        async with fixed_port.exclusive_port(port, waits.append):
            events.append("in")
            await asyncio.sleep(0)
            events.append("out")

    async def both():
        await asyncio.gather(sign_in(), sign_in())

    asyncio.run(both())
    assert events == ["in", "out", "in", "out"]
    assert sum(waits) > 0


def test_a_port_that_stays_taken_is_named(listener, monkeypatch):
    monkeypatch.setattr(fixed_port, "_SECONDS_FOR_PORT", 0.05)
    port = listener.getsockname()[1]

    async def sign_in():
        async with fixed_port.exclusive_port(port, lambda _: None):
            pass

    with pytest.raises(ClientUnusable, match=f"port {port}, which is in use"):
        asyncio.run(sign_in())
