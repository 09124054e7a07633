"""A bridge as a client: the user's own command, or a built-in one that we install."""

import os
import shlex
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from mcp_spar.base import system
from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.clients import install
from mcp_spar.clients.agents.framework import OFFLINE, python_versions
from mcp_spar.clients.base import Client, ConversationSetup, Directions, Driver
from mcp_spar.clients.bridges.command_line import COMMAND, PORT, URL, filled_line
from mcp_spar.clients.forking import Forker
from mcp_spar.clients.lines import CommandClient
from mcp_spar.process.child import Child, trusting
from mcp_spar.process.cleanup import scratch_folder
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.values import at, json_in

_ADAPTER = Path(__file__).parent.parent / "adapters" / "python_bridge.py"
_CONFIG, _CONFIG_FILE = "{config}", "bridge.json"
_EXAMPLE_PORT = "8080"
_OLDEST_NODE = 20


class Bridge(Client):
    """`lines` has its command line for each transport that it can speak to a server."""

    kind = "bridge"
    lines: Mapping[str, str]
    # What it demands of a client over HTTP.
    headers: Mapping[str, str] = {}
    variables: Mapping[str, str] = {}

    def config(self, server: Json) -> Json:
        """What goes into the file that a line names as `{config}`."""
        return {}

    async def start(self, conversation: ConversationSetup) -> Driver:
        from mcp_spar.clients.agents.driver import UnsupportedDriver
        from mcp_spar.clients.bridges.driver import BridgeDriver
        from mcp_spar.clients.bridges.process import BridgeProcess, free_port

        server, config = conversation.connect, conversation.folder / _CONFIG_FILE
        if (line := self._line_for(server)) is None:
            return UnsupportedDriver(f"it reaches a server only over {self.transports[0]}")
        if "oauth" in server:
            return UnsupportedDriver("we take no bridge through a sign-in")
        if settings := self.config(server):
            config.write_bytes(encode(settings))
        port = free_port() if PORT in line else None
        child = await self._launch(_words(line, server, str(port), str(config)), conversation)
        bridge = BridgeProcess(child, port, self.headers, starts_server="command" in server)
        return BridgeDriver(bridge, conversation)

    def how_to_connect(self, server: Json) -> Directions:
        line, settings = self._line_for(server) or "", self.config(server)
        variables = [f"{name}={value}" for name, value in self.variables.items()]
        command = shlex.join([*variables, *_words(line, server, _EXAMPLE_PORT, _CONFIG_FILE)])
        words = [f"Give any MCP client this stdio server: `{command}`."]
        if PORT in line:
            url = f"http://127.0.0.1:{_EXAMPLE_PORT}/mcp"
            words = [f"Start `{command}`.", f"Connect any MCP client to `{url}`."]
            words += [f"Send the header `{name}: {text}`." for name, text in self.headers.items()]
        files = {_CONFIG_FILE: encode(settings).decode() + "\n"} if settings else {}
        return Directions(words, files)

    def _line_for(self, server: Json) -> str | None:
        return self.lines.get("http" if "url" in server else "stdio")

    @abstractmethod
    async def _launch(self, words: list[str], conversation: ConversationSetup) -> Child: ...


def _words(line: str, server: Json, port: str, config: str) -> list[str]:
    values = {URL: server.get("url", ""), PORT: port, _CONFIG: config}
    return filled_line(line, values, server.get("command", ()))


class CommandBridge(Bridge, CommandClient):
    """The user's own bridge. It runs in their folder and environment."""

    oauth_fields = ()
    option = "--bridge-command"

    def __init__(self, line: str, name: str | None = None) -> None:
        CommandClient.__init__(self, line, name)
        if (URL in line) == (COMMAND in line):
            raise InputError(
                f"{self.option} must say where the server goes, in one way: {URL} for HTTP, or "
                f"{COMMAND} for stdio."
            )
        self.lines = {"http" if URL in line else "stdio": line}
        self.transports = tuple(self.lines)

    @property
    def needs_trial(self) -> bool:
        return True

    @property
    def trial_advice(self) -> str:
        if any(PORT in line for line in self.lines.values()):
            return f"It must serve Streamable HTTP at http://127.0.0.1:{PORT}/mcp."
        return f"With no {PORT} in its command, it must speak MCP on stdin and stdout."

    async def prepare(self) -> None:
        if self.command[0] != COMMAND:
            await super().prepare()

    async def _launch(self, words: list[str], conversation: ConversationSetup) -> Child:
        return await Child.start(words, os.environ | trusting(conversation.connect.get("ca_file")))


class InstalledBridge(Bridge):
    """The first of `packages` is the bridge. The others go with its pinned version."""

    packages: ClassVar[Sequence[str]]
    pinned: ClassVar[str]

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self.transports = tuple(self.lines)

    @property
    def needs_trial(self) -> bool:
        return self.path is not None or self.version != self.pinned


class NodeBridge(InstalledBridge):
    """A path names a project whose `node_modules` has the package."""

    installer: install.NpmInstaller

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        package = self.packages[0]
        wanted, manifest = [f"{package}@{version}"], [f"{package}/package.json"]
        self.installer = install.NpmInstaller(f"{name}-{version}", wanted, manifest, _OLDEST_NODE)
        self._node = ""

    async def prepare(self) -> None:
        self._node = await self.installer.find_node()
        if self.path is None:
            await self.installer.install()
        elif version := install.npm_version(self.path, self.packages[0]):
            self.version = version
        else:
            raise WorkError(f"{self.path} has no node_modules/{self.packages[0]}. Name a project.")

    async def _launch(self, words: list[str], conversation: ConversationSetup) -> Child:
        folder = (self.path or self.installer.folder) / "node_modules" / self.packages[0]
        programs = at(json_in((folder / "package.json").read_bytes()), "bin")
        script = folder / (programs if isinstance(programs, str) else programs[words[0]])
        env = install.client_environment(conversation.folder / "home", self._node)
        env |= self.variables
        return await Child.start([self._node, str(script), *words[1:]], env, conversation.folder)


class PythonBridge(InstalledBridge):
    """A path names a Python, or a virtual environment, that has the packages.

    `modules` are imported once for all cells, and the first shows that it is installed.
    """

    modules: ClassVar[Sequence[str]]
    installer: install.PipInstaller
    start_seconds = 90.0

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        wanted = [package.format(version=version) for package in self.packages]
        self.installer = install.PipInstaller(f"{name}-{version}", wanted, self.modules[0])
        home = path or self.installer.folder
        self._python = str(home) if home.is_file() else system.venv_python(str(home))
        self._command = [self._python, "-s", str(_ADAPTER), ",".join(self.modules)]
        self._forker: Forker | None = None
        self._scratch = ExitStack()

    async def prepare(self) -> None:
        if self.path is None:
            await self.installer.install()
            return
        package = self.packages[0].partition("==")[0].partition("[")[0]
        if not (found := await python_versions(self._python, [package], isolated=True)):
            raise WorkError(f"{self.path} does not have {package}. Install it there.")
        self.version = found[package]

    async def close(self) -> None:
        if self._forker is not None:
            await self._forker.close()
            self._scratch.close()
            self._forker = None

    async def _launch(self, words: list[str], conversation: ConversationSetup) -> Child:
        env = self._environment(conversation.folder / "home")
        env["MCP_SPAR_WORDS"] = encode(words).decode()
        if not system.CAN_FORK:
            return await Child.start(self._command, env, conversation.folder)
        if self._forker is None:
            home = self._scratch.enter_context(scratch_folder())
            self._forker = Forker(self._command, self._environment(home), home)
        return await self._forker.fork(env, conversation.folder)

    def _environment(self, home: Path) -> dict[str, str]:
        # Loading every public authority is slow, and a bridge only ever reaches our own server.
        quick = {"SSL_CERT_DIR": str(home)}
        return {**install.client_environment(home, None), **OFFLINE, **quick, **self.variables}
