"""The floor of our stack: an echo on aiohttp and msgspec, with no protocol checks and no log."""

import asyncio
import socket

from aiohttp import web
from msgspec.json import decode, encode

HEADERS = {"Content-Type": "application/json", "Mcp-Session-Id": "none"}


async def handle(request):
    message = decode(await request.read())
    text = message.get("params", {}).get("arguments", {}).get("message")
    result = {"content": [{"type": "text", "text": text}]}
    reply = {"jsonrpc": "2.0", "id": message.get("id"), "result": result}
    return web.Response(body=encode(reply), headers=HEADERS)


async def main():
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    server = web.Server(handle, access_log=None)
    await asyncio.get_running_loop().create_server(server, sock=listener)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    await asyncio.Future()


asyncio.run(main())
