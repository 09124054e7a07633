"""The official Java SDK (Maven `io.modelcontextprotocol.sdk:mcp`)."""

import asyncio
import os
import re
import shutil
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.base import ClientUnusable
from mcp_spar.clients.compiled import AdapterBuilder, AdapterProject, CompiledSdk
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.child import Child
from mcp_spar.process.cleanup import scratch_folder

VERSION = "2.2.0"

DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
# A cell is too short for the optimising compiler to pay its way.
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData")
_SECONDS_TO_ARCHIVE = 180.0
_MAVEN = ("mvn", "--batch-mode", "--quiet", "-Dstyle.color=never")


class MavenBuilder(AdapterBuilder):
    package = "io.modelcontextprotocol.sdk:mcp"
    products = ("adapter.jar",)
    toolchain = ("javac", "mvn")
    toolchain_advice = (
        "Install a JDK 17 or newer and Maven, such as with `apt install default-jdk maven` or "
        "`brew install maven`."
    )
    error_line = re.compile(r": error: |^\[ERROR] (Failed|.+\.java|\t|Could not|The following)")

    async def releases(self) -> list[str]:
        """To find the newest release, Maven saves each repository's list beside the jars."""
        with scratch_folder() as folder:
            shutil.copy(self.source / "pom.xml", folder)
            goal = [f"{DEPENDENCY_PLUGIN}:build-classpath", "-DexcludeTransitive"]
            newest = ["--update-snapshots", "-Dsdk.version=RELEASE", "-Dmdep.outputFile=jar"]
            await self.ask_registry(folder, *_MAVEN, *goal, *newest)
            jar = Path(os.fsdecode((folder / "jar").read_bytes()))
        lists = [path.read_text("utf-8") for path in jar.parents[1].glob("maven-metadata-*.xml")]
        return list(dict.fromkeys(re.findall("<version>(.+?)</version>", "".join(lists))))

    def command_for_people(self) -> str:
        return f"mvn dependency:get -Dartifact={self.package}:{self.version}"

    def project(self) -> AdapterProject:
        files = self.source_files("${sdk.version}", self.version)
        files = {name: files[name] for name in ("pom.xml", *self._sources())}
        here, libraries = self.name, f"{self.name}/target/dependency/*"
        build = [
            f"mvn --quiet --file {here} {DEPENDENCY_PLUGIN}:copy-dependencies",
            f'javac -proc:none -cp "{libraries}" {here}/*.java',
        ]
        return AdapterProject(
            files, build, ["java", "-cp", f"{here}{os.pathsep}{libraries}", "Adapter"]
        )

    async def build(self) -> None:
        libraries = self.folder / "lib"
        copy = [f"{DEPENDENCY_PLUGIN}:copy-dependencies", f"-DoutputDirectory={libraries}"]
        copy.append("-DincludeScope=runtime")
        if self.checkout is None:
            await self.run(*_MAVEN, *copy, f"-Dsdk.version={self.version}")
        else:
            self.file_in_checkout("mcp/pom.xml")
            modules = ["--projects", "mcp", "--also-make", "-Dmaven.test.skip", "package"]
            await self.run(*_MAVEN, *modules, *copy, cwd=self.checkout)
            if (core := next(libraries.glob("mcp-core-*.jar"), None)) is None:
                raise WorkError(f"The build of {self.checkout} made no mcp-core jar.")
            self.version = core.stem.removeprefix("mcp-core-")
        await self.run("javac", "-proc:none", "-cp", "lib/*", "-d", "classes", *self._sources())
        with zipfile.ZipFile(self.folder / "adapter.jar", "w") as jar:
            for compiled in (self.folder / "classes").iterdir():
                jar.write(compiled, compiled.name)
        with suppress(TimeoutError, ClientUnusable):
            await asyncio.wait_for(self._archive_classes(), _SECONDS_TO_ARCHIVE)

    def command(self, product: Path) -> list[str]:
        return self._java(f"-XX:SharedArchiveFile={self.folder / 'classes.jsa'}")

    def _sources(self) -> list[str]:
        sources = ["Adapter.java", "SdkClient.java", "ClassicClient.java"]
        modern = "io/modelcontextprotocol/modern/client/McpSyncClient.class"
        if any(zipfile.Path(jar, modern).exists() for jar in self.folder.glob("lib/mcp*.jar")):
            sources.append("ModernClient.java")
        return sources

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
