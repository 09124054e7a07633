"""The official Python SDK (PyPI `mcp`), 1.x or 2.x."""

from contextlib import ExitStack
from pathlib import Path

from mcp_spar.base import system
from mcp_spar.clients import install
from mcp_spar.clients.base import OAUTH_FIELDS, Client, ConversationSetup, Driver
from mcp_spar.clients.forking import Forker
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.child import Child, isolated_environment
from mcp_spar.process.cleanup import scratch_folder

LINES = {"1": "1.30.0", "2": "2.4.1"}
VERSION = LINES["2"]

_ADAPTER = Path(__file__).parent.parent / "adapters" / "python_sdk.py"
_PRINT_VERSION = "import importlib.metadata as m; print(m.version('mcp'))"


class PythonSdk(Client):
    """A path names a Python, or a virtual environment, that has `mcp` installed."""

    oauth_fields = OAUTH_FIELDS
    kind = "sdk"
    sdk_language = "python"
    installer: install.PipInstaller

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        # Its Skills extension needs PyYAML.
        packages = [f"mcp=={version}", *(["pyyaml"] if version.startswith("2.") else [])]
        self.installer = install.PipInstaller(f"python-sdk-{version}", packages, "mcp")
        home = path or self.installer.folder
        self._python = str(home) if home.is_file() else system.venv_python(str(home))
        self._command = [self._python, "-E", "-s", str(_ADAPTER)]
        self._forker: Forker | None = None
        self._scratch = ExitStack()

    async def prepare(self) -> None:
        if self.path is None:
            await self.installer.install()
        else:
            command = [self._python, "-I", "-c", _PRINT_VERSION]
            self.version = (await install.run_to_end(command, f"find mcp in {self.path}")).strip()

    async def start(self, conversation: ConversationSetup) -> Driver:
        env = isolated_environment(conversation.folder / "home")
        if not system.CAN_FORK:
            return LineDriver(await Child.start(self._command, env, conversation.folder))
        if self._forker is None:
            home = self._scratch.enter_context(scratch_folder())
            self._forker = Forker(self._command, isolated_environment(home), home)
        return LineDriver(await self._forker.fork(env, conversation.folder))

    async def close(self) -> None:
        if self._forker is not None:
            await self._forker.close()
            self._scratch.close()
            self._forker = None


create = PythonSdk
