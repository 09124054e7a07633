"""An SDK whose adapter must be compiled. It is built once, into the cache."""

import hashlib
import os
import re
import shutil
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

import msgspec

from mcp_spar.base.errors import WorkError
from mcp_spar.clients import install
from mcp_spar.clients.base import OAUTH_FIELDS, Client, ConversationSetup, Driver
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.child import Child

_ADAPTERS = Path(__file__).parent / "adapters"


class AdapterProject(msgspec.Struct, frozen=True):
    """The adapter, pinned to a release, for a person to build in a folder named after the client.

    The `build` commands and the `program` are run from the folder above it.
    """

    files: dict[str, str]
    build: list[str]
    program: list[str]


class AdapterBuilder(install.Installer):
    """Copies the adapter's source into its folder, and builds it there.

    The folder is named after that source too, so a new release of mcp-spar builds its own. Against
    a `checkout` of the SDK it builds on every run, since the checkout may have changed.
    """

    package: ClassVar[str]
    products: ClassVar[tuple[str, ...]]
    # The programs that the build needs, and how to get them.
    toolchain: ClassVar[tuple[str, ...]]
    toolchain_advice: ClassVar[str]
    # Picks out what went wrong, for a tool whose last lines are only a summary.
    error_line: ClassVar[re.Pattern[str] | None] = None

    def __init__(self, name: str, version: str, checkout: Path | None) -> None:
        self.name, self.version, self.checkout = name, version, checkout
        self.source = _ADAPTERS / name.replace("-", "_")
        digest = hashlib.sha256(os.fsencode(checkout or ""))
        for file in sorted(path for path in self.source.rglob("*") if path.is_file()):
            digest.update(file.read_bytes())
        label = f"{name}-{'checkout' if checkout else version}-{digest.hexdigest()[:8]}"
        super().__init__(label, [self.package], self.products)
        self._is_fresh = checkout is None

    def is_installed(self) -> bool:
        return self._is_fresh and super().is_installed()

    async def fill(self) -> None:
        for program in self.toolchain:
            self.find(program)
        shutil.copytree(self.source, self.folder, dirs_exist_ok=True)
        await self.build()
        self._is_fresh = True

    @abstractmethod
    async def build(self) -> None:
        """With a `checkout`, this also sets `version` to the checkout's own."""

    @abstractmethod
    def project(self) -> AdapterProject: ...

    def source_files(self, pinned: str, chosen: str) -> dict[str, str]:
        """The adapter's source by path, with the text that pins the SDK replaced."""
        paths = [path for path in sorted(self.source.rglob("*")) if path.is_file()]
        texts = {p.relative_to(self.source).as_posix(): p.read_text("utf-8") for p in paths}
        return {name: text.replace(pinned, chosen) for name, text in texts.items()}

    def command(self, product: Path) -> list[str]:
        return [str(product)]

    def is_before(self, *release: int) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.version)[: len(release)])) < release

    def find(self, program: str) -> str:
        if (found := shutil.which(program)) is None:
            raise WorkError(
                f"{self.name} needs `{program}`, which is not on PATH. {self.toolchain_advice}"
            )
        return found

    async def run(
        self, program: str, *words: str, env: Mapping[str, str] = {}, cwd: Path | None = None
    ) -> str:
        """Runs a tool of the build in the user's environment, which has their mirror's settings."""
        against = self.checkout or f"{self.package} {self.version}"
        return await install.run_to_end(
            [self.find(program), *words],
            f"build the {self.name} adapter against {against}",
            {**os.environ, **env},
            cwd or self.folder,
            advice="Check that it exists and has the API of the pinned release.",
            error_line=self.error_line,
        )

    async def ask_registry(self, folder: Path, program: str, *words: str) -> str:
        """Runs a tool that lists releases. The tool knows the registry that the user has set."""
        doing = f"list the releases of {self.package}"
        command = [self.find(program), *words]
        return await install.run_to_end(
            command, doing, cwd=folder, advice="Check the network.", error_line=self.error_line
        )

    def file_in_checkout(self, *choices: str) -> Path:
        assert self.checkout is not None
        for choice in choices:
            if (self.checkout / choice).is_file():
                return self.checkout / choice
        raise WorkError(f"{self.checkout} has no {choices[0]}. Name a checkout of {self.package}.")


class CompiledSdk(Client):
    """A path names a checkout of the SDK. `crash_mark` is what a panic prints on stderr."""

    kind = "sdk"
    oauth_fields = OAUTH_FIELDS
    builder: ClassVar[type[AdapterBuilder]]
    crash_mark: ClassVar[str | None] = None
    installer: AdapterBuilder

    def __init__(self, name: str, version: str, path: Path | None) -> None:
        super().__init__(name, version, path)
        self.installer = self.builder(name, version, path)
        self._command: list[str] = []

    async def prepare(self) -> None:
        self._command = self.installer.command(await self.installer.install())
        self.version = self.installer.version

    async def start(self, conversation: ConversationSetup) -> Driver:
        env = install.client_environment(conversation.folder / "home", None)
        child = await Child.start(self._command, env, conversation.folder)
        return LineDriver(child, crash_mark=self.crash_mark)
