"""The object that the `spar` fixture gives a test."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import ParamSpec

from mcp_spar.base.errors import InputError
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
        @wraps(start)
        def serve_and_keep(*arguments: P.args, **settings: P.kwargs) -> Server:
            __tracebackhide__ = True
            try:
                self.servers.append(server := start(*arguments, **settings))
            except InputError as error:
                raise error.with_traceback(None) from None  # The mistake is in the test's line.
            return server

        return serve_and_keep
