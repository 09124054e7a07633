"""The official Go SDK (`github.com/modelcontextprotocol/go-sdk`)."""

import re
from contextlib import suppress

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.compiled import AdapterBuilder, CompiledSdk

VERSION = "1.8.0"

_FIRST_WITH_SIGN_IN = (1, 5)


class GoBuilder(AdapterBuilder):
    package = "github.com/modelcontextprotocol/go-sdk"
    products = ("adapter", "adapter.exe")
    toolchain = ("go",)
    toolchain_advice = "Install Go 1.25 or newer from https://go.dev/dl/."

    async def build(self) -> None:
        tags, alone = "", {"GOWORK": "off", "CGO_ENABLED": "0"}
        if self.checkout is None:
            choice = f"-require={self.package}@v{self.version}"
            if tuple(map(int, re.findall(r"\d+", self.version)[:2])) < _FIRST_WITH_SIGN_IN:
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
