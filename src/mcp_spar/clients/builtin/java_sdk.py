"""The official Java SDK (Maven `io.modelcontextprotocol.sdk:mcp`), by its `McpClient.sync`."""

import asyncio
import os
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.base import ClientUnusable
from mcp_spar.clients.compiled import AdapterBuilder, CompiledSdk
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.child import Child

VERSION = "2.2.0"

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
# A cell is too short for the optimising compiler to pay its way.
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
_SECONDS_TO_ARCHIVE = 180.0


class MavenBuilder(AdapterBuilder):
    package = "io.modelcontextprotocol.sdk:mcp"
    products = ("adapter.jar",)
    toolchain = ("javac", "mvn")
    toolchain_advice = (
        "Install a JDK 17 or newer and Maven, such as with `apt install default-jdk maven` or "
        "`brew install maven`."
    )

    async def build(self) -> None:
        libraries = self.folder / "lib"
        maven = ["mvn", "--batch-mode", "--quiet", "-Dstyle.color=never"]
        copy = [f"{DEPENDENCY_PLUGIN}:copy-dependencies", f"-DoutputDirectory={libraries}"]
        copy.append("-DincludeScope=runtime")
        if self.checkout is None:
            await self.run(*maven, *copy, f"-Dsdk.version={self.version}")
        else:
            self.file_in_checkout("mcp/pom.xml")
            modules = ["--projects", "mcp", "--also-make", "-Dmaven.test.skip", "package"]
            await self.run(*maven, *modules, *copy, cwd=self.checkout)
            if (core := next(libraries.glob("mcp-core-*.jar"), None)) is None:
                raise WorkError(f"The build of {self.checkout} made no mcp-core jar.")
            self.version = core.stem.removeprefix("mcp-core-")
        await self.run("javac", "-proc:none", "-cp", "lib/*", "-d", "classes", "Adapter.java")
        with zipfile.ZipFile(self.folder / "adapter.jar", "w") as jar:
            for compiled in (self.folder / "classes").iterdir():
                jar.write(compiled, compiled.name)
        with suppress(TimeoutError, ClientUnusable):
            await asyncio.wait_for(self._archive_classes(), _SECONDS_TO_ARCHIVE)

    def command(self, product: Path) -> list[str]:
        return self._java(f"-XX:SharedArchiveFile={self.folder / 'classes.jsa'}")

    def _java(self, option: str) -> list[str]:
        jars = [self.folder / "adapter.jar", *sorted(self.folder.glob("lib/*.jar"))]
        path = os.pathsep.join(map(str, jars))
        return [self.find("java"), *_QUICK_START, option, "-cp", path, "Adapter"]

    async def _archive_classes(self) -> None:
        """Saves the classes that one conversation loads, so that later ones start sooner."""
        server = await Child.start([sys.executable, "-m", "mcp_spar", "serve", "--http", "0"])
        server.keep()
        try:
            url = (await server.stdout.readline()).decode().strip()
            command = self._java(f"-XX:ArchiveClassesAtExit={self.folder / 'classes.jsa'}")
            adapter = LineDriver(await Child.start(command, cwd=self.folder))
            try:
                await adapter.perform({"op": "connect", "url": url})
                await adapter.perform({"op": "list"})
                await adapter.perform({"op": "call", "tool": "hello_read", "arguments": {}})
                await adapter.finish(_SECONDS_TO_ARCHIVE)
            finally:
                adapter.kill()
        finally:
            await server.stop()


class JavaSdk(CompiledSdk):
    builder = MavenBuilder


create = JavaSdk
