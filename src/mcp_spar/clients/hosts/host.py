"""A host as a client: where its program comes from, and how a conversation with it starts."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from mcp_spar.base.errors import WorkError
from mcp_spar.base.text import in_words
from mcp_spar.clients import install
from mcp_spar.clients.base import Client, ConversationSetup, Driver
from mcp_spar.clients.hosts.browser import without_browser
from mcp_spar.clients.hosts.session import HostSession, HostSetup
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.process.cleanup import scratch_folder

# Some hosts pass on images only to a model that they know to take them.
VISION_MODEL = "gpt-4o"

# Departures that several hosts share.
WAITS_FOR_SERVER = "the first message waits for the server"
NO_LOOP_DETECTION = "loop detection is off"

_SCRIPTS = (".js", ".mjs", ".cjs")
_SECONDS_FOR_VERSION = 60
# With --no-lazy, Node's compile cache holds every function and not only each file's top level.
# A conversation is too short for the optimiser or the collector's threads to win back their cost.
_QUICK_NODE_START = ("--no-lazy", "--no-flush-bytecode", "--no-opt", "--single-threaded-gc")


class Host(Client):
    """After `prepare`, `command` starts the program.

    `programs` are patterns under `node_modules`, best first. They name the real program, because
    a package's launcher may need an install script, and those are never run. `api`, `model` and
    `tools` say how it talks to its model, and reports show `note` beside its results,
    followed by the `departures`: each way in which we run it otherwise than a user does by default.
    """

    # A host has a metadata document of its own, or none.
    oauth_fields: tuple[str, ...] = ("client_metadata_url",)
    kind = "host"
    takes_neighbour = True
    start_seconds = 45.0

    label = ""  # Names the install, where two clients share one.
    package: ClassVar[str]
    pinned: ClassVar[str]
    programs: ClassVar[Sequence[str]]
    oldest_node: ClassVar[int] = 18
    tool_access: type[ToolAccess]
    api: str
    model = ""
    tools = "direct"
    note = ""
    departures: tuple[str, ...] = ()
    installer: install.NpmInstaller

    def __init__(self, name: str, version: str, path: Path | None = None) -> None:
        super().__init__(name, version, path)
        self.command: list[str] = []
        self.node: str | None = None
        label, packages = f"{self.label or name}-{version}", [f"{self.package}@{version}"]
        self.installer = install.NpmInstaller(label, packages, self.programs, self.oldest_node)
        changed = f"Unlike by default, {in_words(self.departures)}." if self.departures else ""
        note = f"{self.note} {changed}".strip()
        settings = {"api": self.api, "model": self.model, "tools": self.tools, "note": note}
        self.settings = {key: value for key, value in settings.items() if value}
        if path is not None:
            self.version = ""

    @property
    def needs_trial(self) -> bool:
        return self.path is not None or self.version != self.pinned

    async def prepare(self) -> None:
        program = self.path or await self.installer.install()
        if program.is_dir():
            if (found := self.installer.entry_point(program)) is None:
                raise WorkError(f"{program} has no {self.package} program. Name the program.")
            program = found
        self.command = [str(program)]
        if _needs_node(program):
            self.node = await self.installer.find_node()
            self.command[:0] = [self.node, *_QUICK_NODE_START]
        elif self.path is not None:
            self.node = install.node_program()  # A wrapper script may want it.
        if self.path is not None:
            self.version = await self._own_version()

    def environment(self, home: Path) -> dict[str, str]:
        return install.client_environment(home, self.node)

    async def start(self, conversation: ConversationSetup) -> Driver:
        from mcp_spar.clients.hosts.driver import HostDriver  # Listing clients needs no aiohttp.

        home, work, env = fresh_folders(conversation, self.node)
        setup = partial(HostSetup, conversation, self.command, env, home, work)
        access = self.tool_access(conversation.server)
        return HostDriver(self, conversation, access, lambda url: self.session(setup(url)))

    @abstractmethod
    def session(self, setup: HostSetup) -> HostSession:
        """Writes the host's settings into its fresh home, and says how to run it."""

    async def _own_version(self) -> str:
        with scratch_folder() as home:
            said = await install.run_to_end(
                [*self.command, "--version"],
                f"run {self.path} --version",
                self.environment(home),
                home,
                advice=f"Check that it is {self.package}.",
                seconds=_SECONDS_FOR_VERSION,
            )
        if found := re.search(r"\d+\.\d+[\w.+-]*", said, re.ASCII):
            return found[0]
        raise WorkError(f"{self.path} --version gave no version. Check that it is {self.package}.")


def fresh_folders(
    conversation: ConversationSetup, node: str | None
) -> tuple[Path, Path, dict[str, str]]:
    """A home and a working folder, and an environment that holds nothing of the user's."""
    home, work = conversation.folder / "home", conversation.folder / "work"
    # Hosts look upwards for a project's files and for `.env`. These two end the search.
    (work / ".git").mkdir(parents=True)
    (work / ".env").touch()
    return home, work, without_browser(home, install.client_environment(home, node))


def _needs_node(program: Path) -> bool:
    try:
        with open(program, "rb") as file:
            first_line = file.readline(200)
    except OSError as error:
        raise WorkError(f"Cannot read {program}: {error.strerror}. Check the path.") from None
    return program.suffix in _SCRIPTS or bool(re.match(rb"#!.*\bnode\b", first_line))
