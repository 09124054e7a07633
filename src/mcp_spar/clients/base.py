"""What the runner needs from any client."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from mcp_spar.clients.answer import ASKS, Answer, Ending
from mcp_spar.clients.traits import Traits, traits_of
from mcp_spar.protocol.jsonrpc import Json

if TYPE_CHECKING:
    from mcp_spar.clients.install import Installer


OAUTH_FIELDS: tuple[str, ...] = ("client_metadata_url", "client_id", "client_secret")
# The name of our own server in a host. It is short, since hosts count it into a tool's name.
SERVER = "fx"


class ClientUnusable(Exception):
    """We could not drive the client. That says nothing about it, so the cell is inconclusive."""


class ServerOffer(msgspec.Struct, kw_only=True):
    """What the server has said so far. `tools` has descriptions by name, once it has listed any."""

    tools: dict[str, str] | None = None
    instructions: str = ""
    calls_taken: int = 0
    prompts_given: int = 0
    last_result: Json = {}


class ConversationSetup(msgspec.Struct, frozen=True, kw_only=True):
    """What a client is given to start one conversation.

    `folder` is fresh and is removed afterwards. `connect` is the operation that will come first,
    `tools` names the server's tools, and `ops` the kinds of operation that will follow.
    `server_offer` is for recognising the server's words in a model request, where a host has
    reworded them. If the server `starts_at_once`, a host's start-up timer could only measure the
    machine, and may be made longer. `server_name` is a slug that replaces SERVER in a host.
    If it `has_chosen_steps`, further calls follow those of `ops`, each chosen when its time comes.
    """

    folder: Path
    connect: Json
    tools: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    starts_at_once: bool = False
    has_chosen_steps: bool = False
    server_name: str | None = None
    server_offer: Callable[[], ServerOffer] = ServerOffer
    server_trace: Callable[[], list[Json]] = list

    @property
    def server(self) -> str:
        """The name under which a host is configured with the server."""
        return self.server_name or SERVER


class Directions(msgspec.Struct, frozen=True):
    """What a person does, and the files that they need for it."""

    words: list[str]
    files: dict[str, str]


class Driver(ABC):
    # Whether it can take another operation while an earlier one is still unanswered.
    concurrent = False

    @property
    def extra_seconds(self) -> float:
        """Seconds to add to the step's window, while the client is not waiting on the server."""
        return 0.0

    @property
    def pids(self) -> list[int]:
        """The client's processes. A step's clock stops while they or their children are busy."""
        return []

    @property
    def front_trace(self) -> list[Json]:
        """For a bridge: what passed between it and the client in front of it."""
        return []

    def note_pause(self) -> None:  # noqa: B027
        """Called after a wait or an action, either of which may have changed the server's tools."""

    @abstractmethod
    async def perform(self, op: Json) -> Answer:
        """Waits for as long as it takes; the runner cancels it when the window closes."""

    @abstractmethod
    async def finish(self, grace: float) -> Ending:
        """Asks the client to leave, and after `grace` seconds ends what is left of it."""

    @abstractmethod
    def kill(self) -> None:
        """Ends the client's processes at once."""


class Client(ABC):
    """`kind` selects its `traits`. `settings` is recorded with each cell."""

    kind = "custom"
    # How long it may take to send its first request, on a busy machine.
    start_seconds = 30.0
    installer: "Installer | None" = None
    # The language in which `repro` can write a script that uses it.
    sdk_language: str | None = None
    # What a first use of the pinned version downloads on Linux, where that has been measured.
    download_megabytes: int | None = None
    # Tools of its own that it switches off when headless, and with them a server's of that name.
    off_when_headless: tuple[str, ...] = ()
    # Whether its model ever gets an image of a result as an image.
    passes_images = True
    # Whether we can configure it with a second server: the `neighbour` of the connect operation.
    takes_neighbour = False
    # Whether one process takes cell after cell, until `close`.
    reuses_processes = False
    # A person runs it. So it takes one cell at a time, and none that they did not ask for.
    is_run_by_hand = False
    # The port for its HTTP server, if that must be the same in every cell.
    server_port = 0
    # Those that it is run on when none is asked for.
    transports: Sequence[str] = ("http", "stdio")
    # Those of OAUTH_FIELDS that it can be given. A scenario that needs another does not apply.
    oauth_fields: tuple[str, ...] = ()
    # What its headless mode does by default with a tool that it would ask about, if that is known.
    instead_of_asking: str | None = None
    # The smallest sets of annotations, any one of which lets a tool run unasked.
    annotations_that_run: tuple[Json, ...] = ()
    # How long it waits by default for a starting server, before it asks its model without that
    # server's tools. None if it waits for its whole start-up limit.
    first_request_seconds: float | None = None

    def __init__(self, name: str, version: str, path: Path | None = None) -> None:
        self.name = self._choice = name
        self.path = path
        self.version = version
        self.settings: dict[str, Any] = {}

    @property
    def traits(self) -> Traits:
        return traits_of(self.kind)

    @property
    def arguments(self) -> list[str]:
        """The options of `run` that choose this client."""
        choice = f"={self.path}" if self.path else f"@{self.version}"
        return ["--client", self._choice + choice]

    @property
    def needs_trial(self) -> bool:
        """Whether to try a healthy server first, since our way of driving it may not fit."""
        return False

    @property
    def trial_advice(self) -> str:
        return "Use its pinned version; `mcp-spar clients` shows it."

    def unattended(self, approval: str) -> str | None:
        """What its headless mode does by default with a tool of that `approval`, if it is known."""
        if self.instead_of_asking is None:
            return None
        return self.instead_of_asking if approval == ASKS else approval

    def how_to_connect(self, server: Json) -> Directions | None:
        """For a client that is started with its `server`, which has a `url` or a `command`."""
        return None

    def is_installed(self) -> bool:
        return self.path is not None or self.installer is None or self.installer.is_installed()

    async def prepare(self) -> None:  # noqa: B027
        """Installs the client if need be. Raises WorkError if it cannot be used."""

    @abstractmethod
    async def start(self, conversation: ConversationSetup) -> Driver: ...

    async def close(self) -> None:  # noqa: B027
        """Ends whatever was shared between conversations."""
