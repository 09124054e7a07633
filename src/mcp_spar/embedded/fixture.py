"""What the `spar` fixture is."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import ParamSpec

from mcp_spar.embedded.server import Server, serve

P = ParamSpec("P")


class Spar:
    """`serve` is `mcp_spar.serve`, with the servers verified and closed when the test ends."""

    def __init__(self) -> None:
        self.servers: list[Server] = []
        self.serve = self._keeping(serve)

    def close(self) -> None:
        with ExitStack() as stack:
            for server in self.servers:
                stack.callback(server.close)

    def _keeping(self, start: Callable[P, Server]) -> Callable[P, Server]:
        def serve_and_keep(*arguments: P.args, **settings: P.kwargs) -> Server:
            self.servers.append(server := start(*arguments, **settings))
            return server

        return serve_and_keep
