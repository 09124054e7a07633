"""A built-in framework as a client: its own environment, and a process that is started once."""

import json
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar

from mcp_spar.base import system
from mcp_spar.base.errors import WorkError
from mcp_spar.clients import install
from mcp_spar.clients.agents.blame import Tolerated
from mcp_spar.clients.base import OAUTH_FIELDS, Client, ClientUnusable, ConversationSetup, Driver
from mcp_spar.clients.forking import Forker
from mcp_spar.clients.reuse import IdleProcesses
from mcp_spar.process.child import Child
from mcp_spar.process.cleanup import scratch_folder
from mcp_spar.scripted_model.environment import model_variables

_ADAPTERS = Path(__file__).parent.parent / "adapters"
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "MASTRA_TELEMETRY_DISABLED": "1",
    "PYTHONUTF8": "1",
}
_PRINT_VERSIONS = """
import importlib.metadata as m, json
print(json.dumps({str(d.name).lower().replace("_", "-"): d.version for d in m.distributions()}))
"""
_OLDEST_NODE = 22


async def python_versions(python: str, names: list[str], *, isolated: bool) -> dict[str, str]:
    """The version of each of these packages that `python` has."""
    command = [python, "-Ic" if isolated else "-c", _PRINT_VERSIONS]
    found = json.loads(await install.run_to_end(command, f"run {python}", advice="Name a Python."))
    return {name: found[name] for name in names if name in found}


class Framework(Client):
    """`packages` has the pinned version of each. `NAME@VERSION` chooses the first one's, and
    leaves the others to the package manager. `mcp_sdk` is the package that speaks MCP for it.
    """

    oauth_fields = OAUTH_FIELDS
    kind = "agent"
    takes_neighbour = True
    packages: ClassVar[Mapping[str, str]]
    mcp_sdk: ClassVar[str | None]
    signs_in: ClassVar[bool] = True

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self._main, *_ = self.packages
        self._is_pinned = version == self.packages[self._main] and path is None
        self._agent = _ADAPTERS / "frameworks" / name.replace("-", "_")
        self._node: str | None = None
        self._tolerated = None if self._is_pinned else Tolerated()
        self._scratch = ExitStack()
        self._shared_home: Path | None = None

    @property
    def needs_trial(self) -> bool:
        return not self._is_pinned

    @property
    def package_names(self) -> list[str]:
        """The main one comes first."""
        return [name.partition("[")[0] for name in (*self.packages, self.mcp_sdk) if name]

    async def prepare(self) -> None:
        assert self.installer is not None
        if self.path is None:
            await self.installer.install()
        found = await self._versions(names := self.package_names)
        if names[0] not in found:
            raise WorkError(f"{self.path} does not have {names[0]}. Install it there.")
        self.version = found[names[0]]
        sdk = f"{self.mcp_sdk} {found.get(self.mcp_sdk, 'missing')}" if self.mcp_sdk else "its own"
        self.settings = {"mcp_sdk": sdk, "packages": found}

    async def start(self, conversation: ConversationSetup) -> Driver:
        from mcp_spar.clients.agents.driver import AgentDriver, UnsupportedDriver
        from mcp_spar.clients.agents.session import FrameworkSession
        from mcp_spar.clients.hosts.session import HostSetup
        from mcp_spar.scripted_model.agent_model import AgentModel

        if "oauth" in conversation.connect and not self.signs_in:
            return UnsupportedDriver("it has no sign-in by MCP's own discovery")
        home, work = conversation.folder / "home", conversation.folder
        await (model := AgentModel()).start()
        try:
            env = self._environment(home, model.url)
            child = await self._process(env, work)
        except BaseException:
            await model.stop()
            raise
        setup = HostSetup(conversation, (), env, home, work, model.url)
        session = FrameworkSession(setup, child, self._take_back)
        return AgentDriver(model, session, self._tolerated)

    async def close(self) -> None:
        self._scratch.close()
        self._shared_home = None

    def _requirements(self, joiner: str) -> list[str]:
        if self._is_pinned:
            return [f"{name}{joiner}{version}" for name, version in self.packages.items()]
        return [f"{self._main}{joiner}{self.version}", *list(self.packages)[1:]]

    def _environment(self, home: Path, model: str) -> dict[str, str]:
        env = install.client_environment(home, self._node)
        return {**env, **model_variables(model, env), **OFFLINE}

    def _shared_place(self) -> tuple[dict[str, str], Path]:
        """The environment and folder of a process that has no cell yet, and so no model."""
        if self._shared_home is None:
            self._shared_home = self._scratch.enter_context(scratch_folder())
        return self._environment(self._shared_home, "http://127.0.0.1:0"), self._shared_home

    def _take_back(self, child: Child) -> None:
        child.kill()

    @abstractmethod
    async def _versions(self, names: list[str]) -> dict[str, str]:
        """The installed version of each of these packages that is there."""

    @abstractmethod
    async def _process(self, env: dict[str, str], work: Path) -> Child:
        """A process that is waiting to be told of its server."""


class PythonFramework(Framework):
    """A path names a Python, or a virtual environment, that has the packages."""

    mcp_sdk = "mcp"
    # Without fork, each cell pays for the import.
    start_seconds = 30.0 if system.CAN_FORK else 90.0

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self.installer = install.PipInstaller(f"{name}-{version}", self._requirements("=="), "mcp")
        home = path or self.installer.folder
        self._python = str(home) if home.is_file() else system.venv_python(str(home))
        self._forker: Forker | None = None

    async def close(self) -> None:
        if self._forker is not None:
            await self._forker.close()
            self._forker = None
        await super().close()

    def _environment(self, home: Path, model: str) -> dict[str, str]:
        # Each new httpx client would otherwise load every public authority, which is half the
        # cost of a cell. A framework only ever talks to our own servers.
        return {**super()._environment(home, model), "SSL_CERT_DIR": str(home)}

    async def _versions(self, names: list[str]) -> dict[str, str]:
        if not Path(self._python).exists():
            raise WorkError(f"{self.path} is neither a Python nor a virtual environment. Name one.")
        return await python_versions(self._python, names, isolated=True)

    async def _process(self, env: dict[str, str], work: Path) -> Child:
        runner = str(_ADAPTERS / "python_agent.py")
        command = [self._python, "-s", runner, f"{self._agent}.py"]
        if not system.CAN_FORK:
            return await Child.start(command, env, work)
        self._forker = self._forker or Forker(command, *self._shared_place())
        return await self._forker.fork(env, work)


class NodeFramework(Framework):
    """A path names a project whose `node_modules` has the packages."""

    reuses_processes = True

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        label, manifest = f"{name}-{version}", f"{self._main}/package.json"
        wanted = self._requirements("@")
        self.installer = install.NpmInstaller(label, wanted, [manifest], _OLDEST_NODE)
        self._folder = path or self.installer.folder
        self._idle = IdleProcesses()

    async def close(self) -> None:
        await self._idle.close()
        await super().close()

    def _take_back(self, child: Child) -> None:
        self._idle.add(child)

    async def _versions(self, names: list[str]) -> dict[str, str]:
        self._node = await install.find_node(self.name, _OLDEST_NODE)
        return {name: found for name in names if (found := install.npm_version(self._folder, name))}

    async def _process(self, env: dict[str, str], work: Path) -> Child:
        if idle := await self._idle.take():
            return idle
        runner = str(_ADAPTERS / "node_agent.mjs")
        command = [str(self._node), runner, f"{self._agent}.mjs", str(self._folder)]
        child = await Child.start(command, *self._shared_place())
        child.keep()
        try:
            while line := await child.stdout.readline():
                if b'"mcp-spar"' in line:
                    return child
            await child.wait(1)
        except BaseException:
            child.kill()
            raise
        await child.stop()
        raise ClientUnusable(f"{self.name} could not be loaded: {child.stderr.text.strip()[-600:]}")
