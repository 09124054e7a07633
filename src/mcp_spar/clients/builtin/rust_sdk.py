"""The official Rust SDK (crate `rmcp`)."""

import json
import os
import re
import shutil
import tomllib
from pathlib import Path

from mcp_spar.base.errors import WorkError
from mcp_spar.base.files import cache_folder
from mcp_spar.clients.compiled import AdapterBuilder, AdapterProject, CompiledSdk
from mcp_spar.process.cleanup import scratch_folder

VERSION = "3.16.0"

_ANY_RELEASE = """
package = { name = "releases", version = "0.0.0", edition = "2021" }
lib.path = "lib.rs"
workspace = {}
dependencies.rmcp = { version = "*", default-features = false }
"""


class CargoBuilder(AdapterBuilder):
    package = "rmcp"
    products = ("adapter", "adapter.exe")
    toolchain = ("cargo",)
    toolchain_advice = "Install Rust 1.88 or newer from https://rustup.rs/."
    error_line = re.compile(r"\berror[:\[]")

    async def releases(self) -> list[str]:
        """No Cargo command prints them, but resolving a project saves the crate's index page.

        `cargo info` would too, but it refuses to run behind a mirror.
        """
        with scratch_folder() as folder:
            (folder / "Cargo.toml").write_text(_ANY_RELEASE, "utf-8")
            await self.ask_registry(folder, "cargo", "generate-lockfile", "--quiet")
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        pages = home.glob(f"registry/index/*/.cache/*/*/{self.package}")
        listed = [json.loads(e) for p in pages for e in re.findall(rb"\0({[^\0]+)", p.read_bytes())]
        if not listed:
            raise WorkError(f"Cargo saved no list of the releases of {self.package} in {home}.")
        return list(dict.fromkeys(entry["vers"] for entry in listed))

    def command_for_people(self) -> str:
        return f"cargo add {self.package}@={self.version} --features client"

    def project(self) -> AdapterProject:
        files = self.source_files(f'version = "={VERSION}"', f'version = "={self.version}"')
        places = [f"--target-dir={self.name}/target", f"--manifest-path={self.name}/Cargo.toml"]
        build = " ".join(["cargo build", *places, *self._features()])
        return AdapterProject(files, [build], [f"{self.name}/target/debug/adapter"])

    def _features(self) -> list[str]:
        return [f"--features=before-{major}" for major in (2, 3) if self.is_before(major)]

    async def build(self) -> None:
        choice = f'version = "={self.version}"'
        if self.checkout is not None:
            crate = self.file_in_checkout("crates/rmcp/Cargo.toml", "Cargo.toml").parent
            choice = f"path = {json.dumps(str(crate), ensure_ascii=False)}"
        manifest = self.folder / "Cargo.toml"
        pinned = manifest.read_text("utf-8")
        manifest.write_text(pinned.replace(f'version = "={VERSION}"', choice), "utf-8")
        # Releases share their dependencies, which are most of the build. Each build has its own
        # name there, so that two at once cannot take each other's program.
        target, name = cache_folder() / "cargo-target", self.folder.name.replace(".", "-")
        manifest.write_text(manifest.read_text("utf-8").replace('"adapter"', f'"{name}"'), "utf-8")
        await self.run("cargo", "generate-lockfile", "--quiet")
        locked = tomllib.loads((self.folder / "Cargo.lock").read_text("utf-8"))["package"]
        self.version = next(crate["version"] for crate in locked if crate["name"] == self.package)
        briefly = ["--quiet", "--message-format=short"]
        await self.run("cargo", "build", *briefly, *self._features(), f"--target-dir={target}")
        for suffix in ("", ".exe"):
            if (built := target / "debug" / f"{name}{suffix}").is_file():
                shutil.copy2(built, self.folder / f"adapter{suffix}")


class RustSdk(CompiledSdk):
    builder = CargoBuilder


create = RustSdk
