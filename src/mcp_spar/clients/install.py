"""Installs clients into the cache folder, apart from mcp-spar's own environment.

A client configures an `Installer`, of which there is one subclass for each package manager. An
install holds a lock and writes its marker last, so two runs can ask for one client at once, and an
interrupted install starts again. The marker lists every file, so a damaged install is replaced too.
"""

import asyncio
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mcp_spar.base import system
from mcp_spar.base.errors import WorkError
from mcp_spar.base.files import cache_folder
from mcp_spar.base.redaction import redact
from mcp_spar.process.child import Child, Output, isolated_environment
from mcp_spar.process.cleanup import scratch_folder

_MARKER = ".installed"
_INSTALL_SECONDS = 900
_PIP_VERSIONS = re.compile(r"(from|yanked) versions: \d")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def install_folder(label: str) -> Path:
    return cache_folder() / "clients" / label


class Installer(ABC):
    """Fills the cache folder named `label`.

    `entry_points` are glob patterns under it, best first, for the file that the client runs.
    """

    def __init__(self, label: str, packages: Sequence[str], entry_points: Sequence[str]) -> None:
        self.folder = install_folder(label)
        self.packages = packages
        self._entry_points = entry_points

    @abstractmethod
    async def fill(self) -> None:
        """Installs `packages` into `folder`, which is empty."""

    async def releases(self) -> list[str]:
        """Every version of the first package that its registry has."""
        raise WorkError(f"The releases of {self.packages[0]} cannot be listed.")

    def command_for_people(self) -> str:
        """How a person installs the same by hand."""
        return f"# Install {' '.join(self.packages)}"

    def entry_point(self, folder: Path | None = None) -> Path | None:
        """Looks in `folder` if one is given. The shortest name wins, so `-musl` builds lose."""
        for pattern in self._entry_points:
            if found := [path for path in (folder or self.folder).glob(pattern) if path.is_file()]:
                return min(found, key=lambda path: len(str(path)))
        return None

    def is_installed(self) -> bool:
        try:
            # The marker of an earlier release is empty.
            sizes = json.loads((self.folder / _MARKER).read_bytes() or b"{}")
            is_whole = all(os.lstat(f"{self.folder}/{n}").st_size == sizes[n] for n in sizes)
        except (OSError, ValueError, TypeError):
            return False
        return is_whole and self.entry_point() is not None

    async def install(self) -> Path:
        """Returns the entry point, after installing if need be."""
        try:
            if not self.is_installed():
                self.folder.parent.mkdir(parents=True, exist_ok=True)
                with open(f"{self.folder}.lock", "wb") as lock:
                    while not system.try_lock(lock.fileno()):
                        await asyncio.sleep(0.2)
                    if not self.is_installed():
                        await self._replace()
        except OSError as error:
            raise WorkError(
                f"Cannot install into {self.folder}: {error.strerror}. "
                "Set MCP_SPAR_CACHE to another folder."
            ) from None
        if (found := self.entry_point()) is None:
            raise WorkError(f"{self.packages[0]} has no program for this system. Try another.")
        return found

    async def _replace(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        try:
            await self.fill()
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        if self.entry_point() is not None:
            files = [p for p in self.folder.rglob("*") if p.is_file() and p.suffix != ".pyc"]
            sizes = {str(path.relative_to(self.folder)): path.lstat().st_size for path in files}
            (self.folder / _MARKER).write_text(json.dumps(sizes))


class PipInstaller(Installer):
    """A virtual environment, in which `python` can import `module`."""

    def __init__(self, label: str, requirements: Sequence[str], module: str) -> None:
        file = f"site-packages/{module.replace('.', '/')}/__init__.py"
        super().__init__(label, requirements, [f"lib/*/{file}", f"Lib/{file}"])
        self.python = system.venv_python(str(self.folder))

    @classmethod
    def of_library(cls, requirement: str) -> "PipInstaller":
        """For `NAME==VERSION`, where the package and its module have one name."""
        return cls(requirement.replace("==", "-"), [requirement], requirement.partition("==")[0])

    def is_installed(self) -> bool:
        # The link to the interpreter dangles once that Python has been removed.
        return os.path.exists(self.python) and super().is_installed()

    async def releases(self) -> list[str]:
        """`pip index` hides yanked releases, but pip names all when asked for an impossible one."""
        name = re.split(r"[\[=]", self.packages[0])[0]
        doing, env = f"list the releases of {name} with pip", dict(os.environ)
        with scratch_folder() as folder:
            python = sys.executable
            if not importlib.util.find_spec("pip"):  # An environment that uv made has none.
                uv = shutil.which("uv")
                maker = [uv, "venv", "--seed", "--python", python] if uv else [python, "-m", "venv"]
                await run_to_end([*maker, str(folder / "pip")], doing)
                python = system.venv_python(str(folder / "pip"))
                if index := env.get("UV_DEFAULT_INDEX") or env.get("UV_INDEX_URL"):
                    env.setdefault("PIP_INDEX_URL", index)
            pip = [python, "-m", "pip", "download", "--no-input", "--no-color", f"{name}===none"]
            said = await run_to_end(pip, doing, env, folder, expected_error=_PIP_VERSIONS)
        lists = " ".join(re.findall(r"(?:from|yanked) versions: ([^)\n]*)", said))
        return re.findall(r"\d[^\s,]*", lists)

    def command_for_people(self) -> str:
        return shlex.join(["pip", "install", *self.packages])

    async def fill(self) -> None:
        python, doing = self.python, f"install {self.packages[0]}"
        await run_to_end([sys.executable, "-m", "venv", "--without-pip", str(self.folder)], doing)
        if uv := shutil.which("uv"):
            with suppress(WorkError):  # uv ignores pip's settings, which may name the only index.
                command = [uv, "pip", "install", "--compile-bytecode", "--python", python]
                await run_to_end([*command, "--quiet", *self.packages], doing)
                return
        pip = [sys.executable, "-m", "pip", "--python", python]
        if not importlib.util.find_spec("pip"):
            await run_to_end([python, "-m", "ensurepip"], doing)
            pip = [python, "-m", "pip"]
        await run_to_end([*pip, "install", "--no-input", "--quiet", *self.packages], doing)


class NpmInstaller(Installer):
    """A project with `node_modules`, to which `entry_points` are relative."""

    def __init__(
        self, label: str, packages: Sequence[str], entry_points: Sequence[str], oldest_node: int
    ) -> None:
        super().__init__(label, packages, [f"node_modules/{name}" for name in entry_points])
        self._oldest_node = oldest_node

    async def find_node(self) -> str:
        return await find_node(self.folder.name, self._oldest_node)

    async def releases(self) -> list[str]:
        name = self.packages[0].rpartition("@")[0]
        said = await self._npm(["view", name, "versions", "--json"], f"list the releases of {name}")
        return re.findall(r'"([^"]+)"', said)

    def command_for_people(self) -> str:
        return shlex.join(["npm", "install", *self.packages])

    async def fill(self) -> None:
        """Runs no install script, since it would get the user's own environment."""
        (self.folder / "package.json").write_text('{"private": true}')
        words = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"]
        await self._npm([*words, *self.packages], f"install {self.packages[0]}", self.folder)

    async def _npm(self, words: Sequence[str], doing: str, folder: Path | None = None) -> str:
        path = os.pathsep.join((os.path.dirname(await self.find_node()), os.getenv("PATH", "")))
        if (npm := shutil.which("npm", path=path)) is None:
            raise WorkError(f"npm is needed to {doing}. Install it beside Node.")
        env = {**os.environ, "PATH": path}
        return await run_to_end([npm, *words, "--loglevel=error"], doing, env, folder)


def client_environment(home: Path, node: str | None) -> dict[str, str]:
    """An environment in which a client finds its Node, if it has one, and nothing of the user's."""
    env = isolated_environment(home, [node] if node else [])
    # Copilot CLI has its own Node inside it, so this is set for all.
    return {**env, "NODE_COMPILE_CACHE": str(cache_folder() / "node-compile")}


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
    error_line: re.Pattern[str] | None = None,
    expected_error: re.Pattern[str] | None = None,
) -> str:
    """A command's stdout. If it fails, the error says what it was `doing` and what it printed.

    That is the first lines that match `error_line`, or else the last lines. If its stderr
    matches `expected_error`, that is returned instead.
    """
    # A tool that is interrupted leaves its temporary files, so they go in a folder of ours.
    with scratch_folder() as scratch:
        places = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
        child = await Child.start(command, {**(os.environ if env is None else env), **places}, cwd)
        child.keep()
        child.stdin.close()
        try:
            await asyncio.wait_for((output := Output()).drain(child.stdout), seconds)
            await child.stop(grace=10)
        except TimeoutError:
            raise WorkError(
                f"Could not {doing} in {seconds} s: it was still at work. "
                "Try again when the machine and the network are less busy."
            ) from None
        finally:
            child.kill()
            await child.stop()
    if expected_error is not None and expected_error.search(child.stderr.text):
        return child.stderr.text
    if child.exit_code != 0:
        lines = (child.stderr.text or output.text).strip().splitlines()[-4:]
        if error_line is not None:
            everything = _COLOUR.sub("", f"{child.stderr.text}\n{output.text}").splitlines()
            lines = list(filter(error_line.search, everything))[:4] or lines
        said = "\n".join(f"  {redact(line)[:300]}" for line in lines)
        raise WorkError(f"Could not {doing}. {advice} It said:\n{said}")
    return output.text
