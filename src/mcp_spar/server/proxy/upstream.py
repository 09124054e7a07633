"""Which real server stands behind the proxy, and how its failures are reported."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, RpcError
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange

if TYPE_CHECKING:
    from mcp_spar.base.redaction import Redactor

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)\s*:\s*([^\r\n]*)", re.ASCII)
# In a command, a variable or a call's arguments, this stands for a new folder in each cell.
STATE = "{state}"


class Upstream(msgspec.Struct, frozen=True, kw_only=True):
    """A `url` or a `command`. Each of `headers` is `Name: value`, and may hold `${VARIABLE}`.

    `tool` and `tool_arguments` take the place of our own tools in a scenario's rules and steps.
    `owner` is the id of the `run` whose folder and environment the upstream is meant to get. A
    client under test starts the stdio proxy, and it must not be handed that environment.
    `is_quiet` keeps a command's stderr for error messages, in place of passing it on.
    `window` is how long a run waits for an answer, and `listing` a digest of the tools it found.

    `variables` and `folder` are what a config file changes in those surroundings; None takes a
    variable away. `reset` is a command to run before each cell. `named_by` has the options that
    named the server, where its URL or its command would not do.
    """

    url: str | None = None
    command: tuple[str, ...] = ()
    headers: tuple[str, ...] = ()
    tool: str | None = None
    tool_arguments: Json = {}
    owner: int | None = None
    is_quiet: bool = False
    window: float | None = None
    variables: dict[str, str | None] = {}
    folder: str | None = None
    reset: tuple[str, ...] = ()
    named_by: tuple[str, ...] = ()
    ca_file: str | None = None
    mark: dict[str, str] = {}
    listing: str = ""

    def __post_init__(self) -> None:
        from mcp_spar.mcp_client.target import is_http_url  # A plain stdio server does without.

        if bool(self.url) == bool(self.command):
            raise InputError("An upstream is a URL or a command. Give exactly one of them.")
        if self.url and not is_http_url(self.url):
            raise InputError(
                "The upstream must be an http:// or https:// URL, such as "
                "http://127.0.0.1:3001/mcp. For a stdio server, put its command after --."
            )
        if self.headers and not self.url:
            raise InputError("--upstream-header is for an upstream with a URL. Add --upstream URL.")
        if not all(map(_HEADER.fullmatch, self.headers)):
            raise InputError("Write each --upstream-header as 'Name: value'.")

    @property
    def label(self) -> str:
        """Names it without the parts that could hold a credential."""
        from mcp_spar.base.redaction import redact_url

        return redact_url(re.sub(r"(?<=//)[^/]*@|[?#].*", "", self.url or self.command[0]))

    @property
    def has_own_state(self) -> bool:
        return STATE in repr((self.command, self.variables, self.folder))

    @property
    def takes_turns(self) -> bool:
        """Whether cells must run one at a time, because a reset would wipe another's data."""
        return bool(self.reset) and not self.has_own_state

    def for_a_run(self) -> "Upstream":
        """The same, as this process's cells start it. Its daemons then last until the run ends."""
        from mcp_spar.process.cleanup import shared_cleanup

        mark = shared_cleanup().mark()
        return msgspec.structs.replace(self, owner=os.getpid(), is_quiet=True, mark=mark)

    def add_secrets(self, redactor: "Redactor") -> "Redactor":
        redactor.learn_settings(self.surroundings()[0]).learn(self.tool_arguments)
        redactor.command([self.url] if self.url else self.command)
        redactor.command(self.reset)
        with suppress(InputError):  # A header whose variable is unset was never sent.
            redactor.learn_headers(self.header_values())
        return redactor

    def arguments(self) -> list[str]:
        """The command-line words for this upstream. They must come last."""
        reset = ["--reset", self.reset[-1]] if self.reset else []
        if self.named_by or not self.url:
            return [*reset, *(self.named_by or ("--", *self.command))]
        headers = [word for header in self.headers for word in ("--upstream-header", header)]
        return [*reset, "--upstream", self.url, *headers]

    def surroundings(self) -> tuple[Mapping[str, str], str | None]:
        """The environment and the working folder that the upstream gets."""
        environment, folder = dict(os.environ), None
        if self.owner not in (None, os.getpid()):
            import psutil

            try:
                owner = psutil.Process(self.owner)
                environment, folder = owner.environ(), owner.cwd()
            except psutil.Error:
                raise InputError("The run that this server belongs to has ended.") from None
        changed = environment | self.variables
        return {k: v for k, v in changed.items() if v is not None}, self.folder or folder

    def header_values(self) -> dict[str, str]:
        from mcp_spar.mcp_client.target import with_variables

        environment = self.surroundings()[0] if self.headers else {}
        pairs = (header.split(":", 1) for header in self.headers)
        return {name.strip(): with_variables(value.strip(), environment) for name, value in pairs}


def failure(server: SparServer, exchange: Exchange, reason: str) -> Json:
    """Puts an upstream's failure on record, and gives the response that tells the client."""
    server.trace.event(
        "upstream-failed", exchange=exchange.number, method=exchange.seen.method, reason=reason
    )
    exchange.status = 502
    request_id = exchange.message.id if exchange.message and exchange.message.is_request else None
    return RpcError(INTERNAL_ERROR, f"mcp-spar: {reason}").response(request_id)
