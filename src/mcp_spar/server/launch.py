"""How to start a scenario's server: in this process, or as a command that a client launches."""

import os
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import AnyPath, write_whole
from mcp_spar.base.fingerprints import key_file
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.scenarios.model import Scenario
from mcp_spar.scenarios.validation import tools_offered_by
from mcp_spar.server.core import SparServer
from mcp_spar.server.log import Log
from mcp_spar.server.oauth.access import Access
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.state import State
from mcp_spar.toolsets.registry import build_toolsets, is_own
from mcp_spar.toolsets.toolset import Toolset
from mcp_spar.trace.writer import Trace

if TYPE_CHECKING:
    from mcp_spar.base.redaction import Redactor
    from mcp_spar.server.http.listener import Address, HttpListener


class Launch(msgspec.Struct, frozen=True, kw_only=True):
    """A checked, shaped scenario and its settings. One Launch can start many servers.

    `options` are for the toolsets. `own_toolsets` are objects, which only this process can serve.
    """

    scenario: Scenario
    options: dict[str, str] = {}
    own_toolsets: Sequence[Toolset] = ()
    access: Access = Access()
    upstream: Upstream | None = None

    def toolsets(self) -> list[Toolset]:
        return [*build_toolsets(self.scenario.toolset_names, self.options), *self.own_toolsets]

    def tool_names(self) -> set[str]:
        """The tools that it starts with. An upstream's are not known before it lists them."""
        own = {name for toolset in self.toolsets() for name in toolset.tools}
        return set() if self.upstream else own | tools_offered_by(self.scenario)

    def check_alone(self) -> None:
        """Refuses to serve half of a scenario, which would test nothing."""
        if self.scenario.neighbour is not None:
            raise InputError(
                f"{self.scenario.name or 'This scenario'} has a second server, which only "
                "`mcp-spar run` gives a client. By hand, start `mcp-spar serve` once for each."
            )

    def check_transport(self, transport: str) -> None:
        if reason := self.scenario.why_not_served_on(transport):
            advice = "Add --http PORT." if transport == "stdio" else "Leave out --http."
            name = self.scenario.name or "This scenario"
            raise InputError(f"{name} cannot be served over {transport}: {reason}. {advice}")

    def build(self, transport: str, trace: Trace, state: State, log: Log) -> SparServer:
        self.check_transport(transport)
        trace.add_secrets = self.add_secrets
        server = SparServer(
            self.scenario, self.toolsets(), trace=trace, state=state, log=log, options=self.options
        )
        if self.upstream is not None and self.upstream.is_remote:
            from mcp_spar.server.proxy.remote import RemoteBackend

            server.proxy = RemoteBackend(server, self.upstream)
        elif self.upstream is not None:
            from mcp_spar.server.proxy.command import CommandBackend

            server.proxy = CommandBackend(server, self.upstream)
        return server

    def add_secrets(self, redactor: "Redactor") -> "Redactor":
        """Tells `redactor` every credential that this server is given."""
        redactor.learn_settings(os.environ).command(self.option_arguments())
        for token in self.access.bearer_tokens:
            redactor.add(token)
        for client in self.scenario.oauth.clients if self.scenario.oauth else ():
            redactor.add(client.client_secret or "")
        return self.upstream.add_secrets(redactor) if self.upstream else redactor

    def followed_by(self, launch: "Launch") -> "Launch":
        """`launch` with the sign-in and TLS of this one, which a running server cannot change."""
        name, tls = launch.scenario.name or "This scenario", self.scenario.server.tls
        if launch.scenario.server.tls not in (None, tls):
            raise InputError(f"{name} sets server.tls, which only a new server can change.")
        running, wanted = self.scenario.oauth, launch.scenario.oauth
        if wanted is not None:
            if running is None:
                raise InputError(f"{name} needs sign-in, which only a new server can turn on.")
            for key in msgspec.to_builtins(wanted).keys() - {"auto_approve"}:
                if getattr(wanted, key) != getattr(running, key):
                    raise InputError(
                        f"{name} sets oauth.{key}, which only a new server can change."
                    )
        scenario = replace(launch.scenario.with_tls(tls), oauth=running)
        return replace(launch, scenario=scenario, access=self.access)

    @asynccontextmanager
    async def listening(
        self,
        trace: Trace,
        address: "Address | None" = None,
        state: State | None = None,
        log: Log | None = None,
    ) -> AsyncIterator["HttpListener"]:
        """Serves over HTTP for the length of the block, and closes `trace` after it."""
        from mcp_spar.server.http.listener import HttpListener

        server = self.build("http", trace, state or State(), log or Log(enabled=False))
        async with AsyncExitStack() as stack:
            stack.push_async_callback(server.close)
            relay = None
            if self.upstream is not None and self.upstream.is_remote:
                from mcp_spar.server.proxy.relay import Relay

                stack.push_async_callback((relay := Relay(server, self.upstream)).close)
            listener = HttpListener(server, address, relay)
            stack.push_async_callback(listener.stop)
            if self.scenario.oauth is not None or self.access.bearer_tokens:
                from mcp_spar.server.oauth.protect import protect

                protect(listener, self.scenario.oauth, self.access)
            await listener.start()
            yield listener

    def scenario_file(self) -> bytes:
        """What `command` expects in its scenario file."""
        names = self.scenario.toolsets
        builtin = None if names is None else tuple(name for name in names if not is_own(name))
        return encode(replace(self.scenario, toolsets=builtin, neighbour=None))

    def command(
        self, scenario_file: AnyPath, trace: AnyPath, state: AnyPath, *, redacted: bool = True
    ) -> list[str]:
        """The command that serves the same over stdio."""
        words = [sys.executable, "-m", "mcp_spar", "serve", str(scenario_file)]
        words += ["--trace", str(trace), "--state", str(state)]
        words += [] if redacted else ["--unredacted-trace"]
        words += ["--key-file", key_file()]  # The client may give the server another home.
        for name in filter(is_own, self.scenario.toolset_names):
            words += ["--toolset", name]
        if self.upstream is not None:
            # A client under test gets this command, so the upstream's credentials stay out of it.
            path = os.path.join(os.path.dirname(state), "upstream.json")
            write_whole(path, encode(replace(self.upstream, tool=None, is_quiet=False)))
            return [*words, "--upstream-file", path]
        return words + self.option_arguments()

    def option_arguments(self) -> list[str]:
        """The arguments that `serve` and `run` both take for these settings. They come last."""
        words = [word for pair in self.options.items() for word in ("--option", "=".join(pair))]
        return words + (self.upstream.arguments() if self.upstream else [])
