"""The official TypeScript SDK: npm `@modelcontextprotocol/client` 2.x, or `/sdk` 1.x."""

from pathlib import Path

from mcp_spar.base.errors import WorkError
from mcp_spar.clients import install
from mcp_spar.clients.base import Client, ConversationSetup, Driver
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.child import Child, isolated_environment
from mcp_spar.protocol.jsonrpc import encode

LINES = {"1": "1.32.3", "2": "2.6.0"}
VERSION = LINES["2"]

_ADAPTER = Path(__file__).parent.parent / "adapters" / "ts_sdk.mjs"
_CURRENT, _FIRST = "@modelcontextprotocol/client", "@modelcontextprotocol/sdk"


class TypeScriptSdk(Client):
    """A path names a project whose `node_modules` has the SDK. `settings` go to its Client."""

    kind = "sdk"

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self._label = f"ts-sdk-{version}"
        self._package = _FIRST if version.startswith(("0.", "1.")) else _CURRENT
        self._folder = path or install.install_folder(self._label)
        self._node = ""

    def is_installed(self) -> bool:
        return self.path is not None or install.is_installed(self._label)

    async def prepare(self) -> None:
        self._node = await install.find_node(self.name, 18 if self._package == _FIRST else 20)
        if self.path is None:
            wanted = [f"{self._package}@{self.version}"]
            await install.ensure_installed(
                self._label, lambda folder: install.npm_install(folder, wanted, self._node)
            )
            return
        for package in (_CURRENT, _FIRST):
            if version := install.npm_version(self.path, package):
                self._package, self.version = package, version
                return
        raise WorkError(f"{self.path} has no node_modules/{_CURRENT}. Name your project's folder.")

    async def start(self, conversation: ConversationSetup) -> Driver:
        env = isolated_environment(conversation.folder / "home", [self._node])
        env["NODE_COMPILE_CACHE"] = str(install.cache_folder() / "node-compile")
        arguments = [str(self._folder), self._package, encode(self.settings).decode()]
        command = [self._node, str(_ADAPTER), *arguments]
        return LineDriver(await Child.start(command, env, conversation.folder))


create = TypeScriptSdk
