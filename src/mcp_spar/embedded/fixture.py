"""The object that the `spar` fixture gives a test."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec

from mcp_spar.base.errors import InputError
from mcp_spar.base.redaction import Redactor
from mcp_spar.embedded.server import Server, serve

if TYPE_CHECKING:
    from mcp_spar.embedded.scripted import Model
    from mcp_spar.scripted_model.script import TurnLike

P = ParamSpec("P")


class Spar:
    """`serve` is `mcp_spar.serve`, with the servers verified and closed when the test ends."""

    def __init__(self) -> None:
        self.servers: list[Server] = []
        self.models: list[Model] = []
        self.serve = self._keeping(serve)
        self._variables_before: dict[str, str | None] = {}

    def model(self, *calls: "TurnLike", reply: str = "Done.", port: int = 0) -> "Model":
        """`mcp_spar.model`, with its variables set until the test ends, and then verified."""
        __tracebackhide__ = True
        from mcp_spar.embedded.scripted import model

        self.models.append(started := model(*calls, reply=reply, port=port))
        for name in started.env:
            self._variables_before.setdefault(name, os.environ.get(name))
        os.environ.update(started.env)
        return started

    @property
    def verifiers(self) -> list[Callable[[], None]]:
        """Models come first, since a call that was never made explains a rule that never fired."""
        return [model.verify for model in self.models] + [server.verify for server in self.servers]

    def model_transcripts(self) -> list[str]:
        """A model may be told a secret that only one of the servers knows."""
        redactor = Redactor().with_pieces()
        for server in self.servers:
            server._add_secrets(redactor)
        return [redactor.text(model.transcript()) for model in self.models]

    def close(self) -> None:
        while self._variables_before:
            name, value = self._variables_before.popitem()
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        with ExitStack() as stack:
            for model in self.models:
                stack.callback(model.close)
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
