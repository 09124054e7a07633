"""The official TypeScript SDK: npm `@modelcontextprotocol/client` 2.x, or `/sdk` 1.x."""

from pathlib import Path

from mcp_spar.base import system
from mcp_spar.base.errors import WorkError
from mcp_spar.clients import install
from mcp_spar.clients.base import OAUTH_FIELDS, Client, ConversationSetup, Driver
from mcp_spar.clients.lines import LineDriver
from mcp_spar.clients.reuse import IdleProcesses, ReusingDriver
from mcp_spar.process.child import Child
from mcp_spar.protocol.jsonrpc import encode

LINES = {"1": "1.32.3", "2": "2.6.0"}
VERSION = LINES["2"]

_ADAPTERS = Path(__file__).parent.parent / "adapters"
_CURRENT, _FIRST = "@modelcontextprotocol/client", "@modelcontextprotocol/sdk"


class TypeScriptSdk(Client):
    """A path names a project whose `node_modules` has the SDK. `settings` go to its Client."""

    oauth_fields = OAUTH_FIELDS
    kind = "sdk"
    sdk_language = "typescript"
    reuses_processes = True
    installer: install.NpmInstaller

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self._package, node = (_FIRST, 18) if version.startswith(("0.", "1.")) else (_CURRENT, 20)
        packages, manifest = [f"{self._package}@{version}"], [f"{self._package}/package.json"]
        self.installer = install.NpmInstaller(f"ts-sdk-{version}", packages, manifest, node)
        self._folder = path or self.installer.folder
        self._node = ""
        self._idle = IdleProcesses()

    async def prepare(self) -> None:
        self._node = await self.installer.find_node()
        if self.path is None:
            await self.installer.install()
            return
        for package in (_CURRENT, _FIRST):
            if version := install.npm_version(self.path, package):
                self._package, self.version = package, version
                return
        raise WorkError(f"{self.path} has no node_modules/{_CURRENT}. Name your project's folder.")

    async def start(self, conversation: ConversationSetup) -> Driver:
        env = install.client_environment(conversation.folder / "home", self._node)
        arguments = [str(self._folder), self._package, encode(self.settings).decode()]
        scripts = [str(_ADAPTERS / name) for name in ("node_cells.mjs", "ts_sdk.mjs")]
        command = [self._node, *scripts, *arguments]
        # Node reads its authorities only as it starts, and Windows cannot remove a folder in use.
        if "ca_file" in conversation.connect or system.WINDOWS:
            return LineDriver(await Child.start(command, env, conversation.folder))
        child = await self._idle.take() or await Child.start(command, env, conversation.folder)
        return ReusingDriver(child, env, conversation.folder, self._idle)

    async def close(self) -> None:
        await self._idle.close()


create = TypeScriptSdk
