"""A host as a client: where its program comes from, and how a conversation with it starts."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from mcp_spar.base.errors import WorkError
from mcp_spar.clients import install
from mcp_spar.clients.base import Client, ConversationSetup, Driver
from mcp_spar.process.child import isolated_environment
from mcp_spar.process.cleanup import scratch_folder

if TYPE_CHECKING:
    from mcp_spar.clients.hosts.session import HostSession, HostSetup

_SCRIPTS = (".js", ".mjs", ".cjs")
_SECONDS_FOR_VERSION = 60


class Host(Client):
    """After `prepare`, `command` starts the program.

    `programs` are patterns under `node_modules`, best first. They name the real program, because
    a package's launcher may need an install script, and those are never run.
    """

    kind = "host"
    start_seconds = 45.0

    label: ClassVar[str]
    package: ClassVar[str]
    pinned: ClassVar[str]
    programs: ClassVar[Sequence[str]]
    oldest_node: ClassVar[int] = 18

    def __init__(self, name: str, version: str, path: Path | None = None) -> None:
        super().__init__(name, version, path)
        self.command: list[str] = []
        self.node: str | None = None
        self._label = f"{self.label}-{version}"
        if path is not None:
            self.version = ""

    @property
    def needs_trial(self) -> bool:
        return self.path is not None or self.version != self.pinned

    def is_installed(self) -> bool:
        return self.path is not None or install.is_installed(self._label)

    async def prepare(self) -> None:
        program = self.path or await self._install()
        if program.is_dir():
            program = self._program_in(program)
        self.command = [str(program)]
        if _needs_node(program):
            self.node = await install.find_node(self.name, self.oldest_node)
            self.command.insert(0, self.node)
        elif self.path is not None:
            self.node = install.node_program()  # A wrapper script may want it.
        if self.path is not None:
            self.version = await self._own_version()

    def environment(self, home: Path) -> dict[str, str]:
        """An allow-listed environment, in which `command` finds nothing of the user's."""
        env = isolated_environment(home, [self.node] if self.node else [])
        if self.node:
            env["NODE_COMPILE_CACHE"] = str(install.cache_folder() / "node-compile")
        return env

    async def start(self, conversation: ConversationSetup) -> Driver:
        from mcp_spar.clients.hosts.driver import HostDriver  # Listing clients needs no aiohttp.

        return HostDriver(self, conversation)

    @abstractmethod
    def session(self, setup: "HostSetup") -> "HostSession":
        """Writes the host's settings into its fresh home, and says how to run it."""

    async def _install(self) -> Path:
        wanted = [f"{self.package}@{self.version}"]

        async def fill(folder: Path) -> None:
            await install.npm_install(
                folder, wanted, await install.find_node(self.name, self.oldest_node)
            )
            self._program_in(folder)

        return await install.ensure_installed(self._label, fill)

    def _program_in(self, folder: Path) -> Path:
        for pattern in self.programs:
            for found in sorted(folder.glob(f"node_modules/{pattern}"), key=_plainest_build):
                if found.is_file():
                    return found
        advice = "Name the program itself" if self.path else f"Try {self.name}@{self.pinned}"
        raise WorkError(f"{folder} has no {self.package} program for this system. {advice}.")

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


def _plainest_build(path: Path) -> int:
    """npm may install several builds, such as `-musl` beside the usual one."""
    return len(str(path))


def _needs_node(program: Path) -> bool:
    try:
        with open(program, "rb") as file:
            first_line = file.readline(200)
    except OSError as error:
        raise WorkError(f"Cannot read {program}: {error.strerror}. Check the path.") from None
    return program.suffix in _SCRIPTS or bool(re.match(rb"#!.*\bnode\b", first_line))
