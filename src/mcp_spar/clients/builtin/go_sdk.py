"""The official Go SDK (`github.com/modelcontextprotocol/go-sdk`)."""

from contextlib import suppress

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.compiled import AdapterBuilder, AdapterProject, CompiledSdk
from mcp_spar.process.cleanup import scratch_folder

VERSION = "1.9.1"

_FIRST_WITH_SIGN_IN = (1, 5)


class GoBuilder(AdapterBuilder):
    package = "github.com/modelcontextprotocol/go-sdk"
    products = ("adapter", "adapter.exe")
    toolchain = ("go",)
    toolchain_advice = "Install Go 1.25 or newer from https://go.dev/dl/."

    async def releases(self) -> list[str]:
        with scratch_folder() as folder:
            words = ["list", "-m", "-versions", "-retracted", self.package]
            said = await self.ask_registry(folder, "go", *words)
        return [version.removeprefix("v") for version in said.split()[1:]]

    def command_for_people(self) -> str:
        return f"go get {self.package}@v{self.version}"

    def project(self) -> AdapterProject:
        files = self.source_files(f"{self.package} v{VERSION}", f"{self.package} v{self.version}")
        tags = " -tags=no_sign_in" if self.is_before(*_FIRST_WITH_SIGN_IN) else ""
        build = f"go -C {self.name} build -mod=mod{tags}"
        return AdapterProject(files, [build], [f"{self.name}/adapter"])

    async def build(self) -> None:
        tags, alone = "", {"GOWORK": "off", "CGO_ENABLED": "0"}
        if self.checkout is None:
            choice = f"-require={self.package}@v{self.version}"
            if self.is_before(*_FIRST_WITH_SIGN_IN):
                tags = "no_sign_in"
        else:
            self.file_in_checkout("mcp/client.go")
            choice, self.version = f"-replace={self.package}={self.checkout}", "checkout"
            with suppress(WorkError):  # A Go module's version is only in its tags.
                said = await self.run("git", "describe", "--tags", "--always", cwd=self.checkout)
                self.version = said.strip().removeprefix("v")
        await self.run("go", "mod", "edit", choice, env=alone)
        await self.run("go", "build", "-mod=mod", "-buildvcs=false", f"-tags={tags}", env=alone)


class GoSdk(CompiledSdk):
    builder = GoBuilder
    crash_mark = "\ngoroutine "


create = GoSdk
