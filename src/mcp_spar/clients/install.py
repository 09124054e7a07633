"""Installs clients into the cache folder, apart from mcp-spar's own environment.

An install holds a lock and writes its marker last, so two runs can ask for one client at once, and
an interrupted install is started again.
"""

import asyncio
import importlib.util
import json
import os
import re
import shutil
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

import platformdirs

from mcp_spar.base import system
from mcp_spar.base.errors import WorkError
from mcp_spar.base.redaction import redact_text
from mcp_spar.process.child import Child, Output

_MARKER = ".installed"
_INSTALL_SECONDS = 900


def cache_folder() -> Path:
    return Path(
        os.environ.get("MCP_SPAR_CACHE") or platformdirs.user_cache_dir("mcp-spar")
    ).absolute()


def install_folder(label: str) -> Path:
    return cache_folder() / "clients" / label


def is_installed(label: str) -> bool:
    return (install_folder(label) / _MARKER).exists()


async def ensure_installed(
    label: str, install: Callable[[Path], Awaitable[None]], works: Callable[[], bool] = lambda: True
) -> Path:
    """The folder of `label`, filled by `install` unless that has been done and still `works`."""
    folder = install_folder(label)
    if is_installed(label) and works():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "wb") as lock:
            while not system.try_lock(lock.fileno()):
                await asyncio.sleep(0.2)
            if not (is_installed(label) and works()):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                await install(folder)
                (folder / _MARKER).touch()
    except OSError as error:
        raise WorkError(
            f"Cannot install into {folder}: {error.strerror}. Set MCP_SPAR_CACHE to another folder."
        ) from None
    return folder


async def pip_install(folder: Path, requirement: str) -> None:
    """Makes `folder` a virtual environment that holds `requirement`."""
    python, doing = system.venv_python(str(folder)), f"install {requirement}"
    venv = [sys.executable, "-m", "venv", str(folder)]
    if importlib.util.find_spec("pip"):
        await run_to_end([*venv, "--without-pip"], doing)
        installer = [sys.executable, "-m", "pip", "--python", python, "install", "--no-input"]
    elif uv := shutil.which("uv"):
        await run_to_end([*venv, "--without-pip"], doing)
        installer = [uv, "pip", "install", "--compile-bytecode", "--python", python]
    else:
        await run_to_end(venv, doing)
        installer = [python, "-m", "pip", "install", "--no-input"]
    await run_to_end([*installer, "--quiet", requirement], doing)


async def npm_install(folder: Path, packages: Sequence[str], node: str) -> None:
    """Installs with no scripts, since those would run with the user's own environment."""
    path = os.pathsep.join((os.path.dirname(node), os.environ.get("PATH", "")))
    if (npm := shutil.which("npm", path=path)) is None:
        raise WorkError(f"npm is needed to install {packages[0]}. Install it beside Node.")
    (folder / "package.json").write_text('{"private": true}')
    command = [npm, "install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    env = {**os.environ, "PATH": path}
    await run_to_end([*command, "--save-exact", *packages], f"install {packages[0]}", env, folder)


def npm_version(folder: Path, package: str) -> str | None:
    """The version of `package` in the `node_modules` of `folder`, if it is there."""
    try:
        manifest = (folder / "node_modules" / package / "package.json").read_bytes()
        return str(json.loads(manifest)["version"])
    except (OSError, ValueError, KeyError):
        return None


def node_program() -> str | None:
    """The Node that runs clients: MCP_SPAR_NODE, or else the one on PATH."""
    found = shutil.which(os.environ.get("MCP_SPAR_NODE") or "node")
    return found and os.path.abspath(found)


async def find_node(needed_by: str, oldest: int) -> str:
    """Node's real executable, since a version manager's shim fails in a fresh home."""
    advice = f"Install Node {oldest} or newer, or name one in MCP_SPAR_NODE."
    if (node := node_program()) is None:
        raise WorkError(f"{needed_by} needs Node, and none was found. {advice}")
    said = await run_to_end([node, "-p", "process.version + ' ' + process.execPath"], "run Node")
    found = re.search(r"^v(\d+)\S* (.+?)\r?$", said, re.MULTILINE)
    if found is None or int(found[1]) < oldest:
        version = said.split(" ")[0].strip()
        raise WorkError(f"{needed_by} needs Node {oldest}, but {node} is {version}. {advice}")
    return found[2]


async def run_to_end(
    command: Sequence[str],
    doing: str,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    advice: str = "Check the version and the network.",
    seconds: float = _INSTALL_SECONDS,
) -> str:
    """A command's stdout. If it fails, the error says what it was `doing` and its last words."""
    child, output = await Child.start(command, env, cwd), Output()
    child.keep()
    child.stdin.close()
    try:
        await asyncio.wait_for(output.drain(child.stdout), seconds)
        await child.stop(grace=10)
    except TimeoutError:
        raise WorkError(f"Could not {doing} in {seconds} s. {advice}") from None
    finally:
        child.kill()
    if child.exit_code != 0:
        lines = (child.stderr.text or output.text).strip().splitlines()[-4:]
        said = redact_text("\n".join(f"  {line[:200]}" for line in lines))
        raise WorkError(f"Could not {doing}. {advice} It said:\n{said}")
    return output.text
