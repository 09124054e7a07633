"""Which real server stands behind the proxy, and how its failures are reported."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, RpcError
from mcp_spar.protocol.target import HttpTarget, Target, is_http_url, shown_url
from mcp_spar.server.core import SparServer
from mcp_spar.server.exchange import Exchange
from mcp_spar.server.proxy.stand_in import StandInScript

if TYPE_CHECKING:
    from mcp_spar.base.redaction import Redactor

# In a command, a variable or a call's arguments, this stands for a new folder in each cell.
STATE = "{state}"


class Upstream(msgspec.Struct, frozen=True):
    """A user's server, and what a proxy in front of it needs to know besides.

    `tool` and `tool_arguments` take the place of our own tools in a scenario's rules and steps.
    `owner` is the id of the `run` whose folder and environment the upstream is meant to get. A
    client under test starts the stdio proxy, and it must not be handed that environment.
    `is_quiet` keeps a command's stderr for error messages, in place of passing it on.
    `window` is how long a run waits for an answer, and `listing` a digest of the tools it found.
    `reset` is a command to run before each cell. `named_by` has the options that named the server.
    `mark` is the variable by which the owner finds the server's daemons. With a `stand_in`, the
    upstream gets no tool call that the script does not name as real.
    """

    target: Target
    tool: str | None = None
    tool_arguments: Json = {}
    owner: int | None = None
    is_quiet: bool = False
    window: float | None = None
    reset: tuple[str, ...] = ()
    named_by: tuple[str, ...] = ()
    ca_file: str | None = None
    mark: dict[str, str] = {}
    listing: str = ""
    stand_in: StandInScript | None = None

    def __post_init__(self) -> None:
        if isinstance(self.target, HttpTarget):
            if not is_http_url(self.target.url):
                raise InputError(
                    "The upstream must be an http:// or https:// URL, such as "
                    "http://127.0.0.1:3001/mcp. For a stdio server, put its command after --."
                )
            self.target.checked_headers()

    @property
    def is_remote(self) -> bool:
        return isinstance(self.target, HttpTarget)

    @property
    def words(self) -> Sequence[str]:
        """Its command, or its URL alone."""
        return [self.target.url] if isinstance(self.target, HttpTarget) else self.target.command

    @property
    def label(self) -> str:
        """Names it without the parts that could hold a credential."""
        return shown_url(re.sub(r"[?#].*", "", self.words[0]))

    @property
    def has_own_state(self) -> bool:
        return not self.is_remote and STATE in repr((self.target, self.surroundings()[0]))

    @property
    def takes_turns(self) -> bool:
        """Whether cells must run one at a time, because a reset would wipe another's data."""
        return bool(self.reset) and not self.has_own_state

    def for_a_run(self) -> "Upstream":
        """The same, as this process's cells start it. Its daemons then last until the run ends."""
        from mcp_spar.process.cleanup import shared_cleanup

        mark = {} if self.is_remote else shared_cleanup().mark()
        return msgspec.structs.replace(self, owner=os.getpid(), is_quiet=True, mark=mark)

    def add_secrets(self, redactor: "Redactor") -> "Redactor":
        redactor.learn_settings(self.surroundings()[0]).learn(self.tool_arguments)
        redactor.command(self.words)
        redactor.command(self.reset)
        if isinstance(self.target, HttpTarget):
            redactor.learn_headers(self.target.checked_headers())
        return redactor

    def arguments(self) -> list[str]:
        """The words by which `run` names this upstream. They must come last."""
        reset = ["--reset", self.reset[-1]] if self.reset else []
        return [*reset, *(self.named_by or ("--url" if self.is_remote else "--", *self.words))]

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
        if isinstance(self.target, HttpTarget):
            return environment, folder
        cwd = os.path.join(folder or "", self.target.cwd or "")
        return self.target.environment(environment), cwd or None


def failure(server: SparServer, exchange: Exchange, reason: str) -> Json:
    """Puts an upstream's failure on record, and gives the response that tells the client."""
    server.trace.event(
        "upstream-failed", exchange=exchange.number, method=exchange.seen.method, reason=reason
    )
    exchange.status = 502
    request_id = exchange.message.id if exchange.message and exchange.message.is_request else None
    return RpcError(INTERNAL_ERROR, f"mcp-spar: {reason}").response(request_id)
