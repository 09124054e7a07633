"""The official Rust SDK (crate `rmcp`), with its default handshake."""

import json
import shutil
import tomllib

from mcp_spar.base.files import cache_folder
from mcp_spar.clients.compiled import AdapterBuilder, CompiledSdk

VERSION = "3.16.0"


class CargoBuilder(AdapterBuilder):
    package = "rmcp"
    products = ("adapter", "adapter.exe")
    toolchain = ("cargo",)
    toolchain_advice = "Install Rust 1.88 or newer from https://rustup.rs/."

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
        await self.run("cargo", "build", "--quiet", "--target-dir", str(target))
        for suffix in ("", ".exe"):
            if (built := target / "debug" / f"{name}{suffix}").is_file():
                shutil.copy2(built, self.folder / f"adapter{suffix}")
        locked = tomllib.loads((self.folder / "Cargo.lock").read_text("utf-8"))["package"]
        self.version = next(crate["version"] for crate in locked if crate["name"] == self.package)


class RustSdk(CompiledSdk):
    builder = CargoBuilder


create = RustSdk
