"""Child processes that cannot outlive us. Only processes that we started are ever ended, by id."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from mcp_spar.base import limits, system
from mcp_spar.base.errors import WorkError
from mcp_spar.process.activity import wait_patiently
from mcp_spar.process.cleanup import CleanupProcess, shared_cleanup

CA_FILE = "ca.pem"
_CA_VARIABLES = (
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CODEX_CA_CERTIFICATE",
)
# What a program needs to start at all, and nothing that could hold a credential.
_INHERITED = ("LANG", "LC_ALL", "TZ", "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT")
_ORPHAN_POLLS = 50
_PROMPT_SECONDS = 1.0


class Output:
    """The last bytes that a stream produced."""

    def __init__(self, limit: int = limits.CLIENT_OUTPUT_BYTES) -> None:
        self._limit = limit
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        self._data += data
        del self._data[: -self._limit]

    def clear(self) -> None:
        self._data.clear()

    async def drain(self, stream: asyncio.StreamReader | None) -> None:
        while stream and (data := await stream.read(65536)):
            self.add(data)

    @property
    def text(self) -> str:
        return self._data.decode(errors="replace")


class Child:
    """A process in a group of its own, with its three pipes. Its stderr is always being read."""

    def __init__(
        self,
        pid: int,
        stdin: asyncio.StreamWriter,
        stdout: asyncio.StreamReader,
        stderr: asyncio.StreamReader | None,
        process: asyncio.subprocess.Process | None = None,
        on_stderr: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> None:
        """`process` is None for a child of a fork server, whose exit code we cannot read.

        With `on_stderr`, stderr is handed over in whole lines and is not kept.
        """
        self.pid = pid
        self.stdin = stdin
        self.stdout = stdout
        self.stderr = Output()
        self.orphans: list[int] = []
        self._process = process
        self._draining = asyncio.create_task(
            _by_lines(stderr, on_stderr) if stderr and on_stderr else self.stderr.drain(stderr)
        )
        self._descendants: set[psutil.Process] = set()
        self._handle: psutil.Process | None = None
        self._killed = False
        self._cleanup: CleanupProcess | None = None
        with suppress(psutil.Error):
            self._handle = psutil.Process(pid)

    @classmethod
    async def start(
        cls,
        command: Sequence[str],
        env: Mapping[str, str] | None = None,
        cwd: str | Path | None = None,
        pass_fds: Sequence[int] = (),
        *,
        on_stderr: Callable[[bytes], Awaitable[None]] | None = None,
    ) -> "Child":
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env=env,
                cwd=cwd,
                pass_fds=pass_fds,
                limit=4 * limits.MESSAGE_BYTES,
                **system.own_group(),
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise WorkError(f"Cannot start {command[0]}: {reason}. Check the command.") from error
        assert process.stdin and process.stdout
        return cls(process.pid, process.stdin, process.stdout, process.stderr, process, on_stderr)

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode if self._process else None

    @property
    def is_running(self) -> bool:
        return self.exit_code is None if self._process else is_alive(self._handle)

    @property
    def has_descendants(self) -> bool:
        self.note_descendants()
        return any(map(is_alive, self._descendants))

    def keep(self) -> None:
        """Has the clean-up process end this child if we are killed and it ignores its stdin."""
        self._cleanup = shared_cleanup()
        self._cleanup.watch(self.pid)

    def note_descendants(self) -> None:
        """Lists the child's descendants now, since they cannot be found after it has exited."""
        if self._handle is not None:
            with suppress(psutil.Error):
                self._descendants.update(self._handle.children(recursive=True))

    async def wait(self, seconds: float) -> bool:
        """Whether it exited in time. asyncio would also wait for descendants with its pipes."""
        deadline, pause = asyncio.get_running_loop().time() + seconds, 0.002
        while self.is_running and asyncio.get_running_loop().time() < deadline:
            await asyncio.sleep(pause)
            pause = min(2 * pause, 0.02)
        return not self.is_running

    def terminate(self) -> None:
        """Asks the process alone to end, so that it can close what it started."""
        if self._handle is not None:
            with suppress(psutil.Error):
                self._handle.terminate()

    def kill(self) -> None:
        """Ends the process and all that it started, at once."""
        if not self._killed:
            self._killed = True
            self.note_descendants()
            system.kill_group(self.pid)
            kill_all([*self._descendants, *([self._handle] if self._handle else [])])
            if self._cleanup is not None:
                self._cleanup.forget(self.pid)

    async def stop(self, grace: float = 0.0) -> bool:
        """Closes stdin, waits `grace` idle seconds, and ends what is left. True if it left."""
        try:
            self.note_descendants()
            self.stdin.close()
            if left := await wait_patiently(lambda: not self.is_running, grace, lambda: [self.pid]):
                await self._note_orphans()
        finally:
            self.kill()
        await self.wait(2)
        await asyncio.wait([self._draining], timeout=0.5)
        self._draining.cancel()
        if self._process is not None:
            self._process._transport.close()  # type: ignore[attr-defined]  # No public way.
        return left

    async def _note_orphans(self) -> None:
        """Records the descendants that outlive it, before `kill` ends them."""
        for _ in range(_ORPHAN_POLLS):
            self.orphans = [process.pid for process in self._descendants if is_alive(process)]
            if not self.orphans:
                return
            await asyncio.sleep(0.02)


async def _by_lines(stream: asyncio.StreamReader, take: Callable[[bytes], Awaitable[None]]) -> None:
    """A prompt has no line end, so what is held is also handed over after a pause."""
    held = b""
    while not stream.at_eof():
        try:
            data = await asyncio.wait_for(stream.read(65536), _PROMPT_SECONDS if held else None)
        except TimeoutError:
            data = b""
        held += data
        end = held.rfind(b"\n") + 1 if data and len(held) < limits.MESSAGE_BYTES else len(held)
        if end:
            await take(held[:end])
            held = held[end:]
    if held:
        await take(held)


def is_alive(process: psutil.Process | None) -> bool:
    try:
        return process is not None and process.is_running() and process.status() != "zombie"
    except psutil.Error:
        return False


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()  # psutil refuses if the id has gone to another process since.


def running_with(pids: Iterable[int], marker: str) -> list[psutil.Process]:
    """The live processes among `pids`. `marker` on the command line rules out a reused id."""
    found = []
    for pid in set(pids) - {os.getpid()}:
        with suppress(psutil.Error):
            if is_alive(process := psutil.Process(pid)) and marker in process.cmdline():
                found.append(process)
    return found


def trusting(ca_file: str | Path | None) -> dict[str, str]:
    """The variables by which OpenSSL, Go, Rust, Node, requests and Codex trust an authority."""
    return {} if ca_file is None else dict.fromkeys(_CA_VARIABLES, str(ca_file))


def isolated_environment(home: Path, programs: Iterable[str | Path] = ()) -> dict[str, str]:
    """An allow-listed environment with a fresh home. The folders of `programs` lead its PATH.

    If the home has a `CA_FILE`, the program trusts that authority.
    """
    env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    system_folders = [os.path.join(env.get("SYSTEMROOT", ""), "System32")] if system.WINDOWS else []
    folders = [*(os.path.dirname(program) for program in programs), *system_folders, os.defpath]
    places = {
        "HOME": home,
        "USERPROFILE": home,
        "APPDATA": home / "AppData",
        "LOCALAPPDATA": home / "AppData",
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), home / "tmp"),
    }
    for folder in set(places.values()):
        folder.mkdir(parents=True, exist_ok=True)
    env.update({name: str(folder) for name, folder in places.items()})
    if (home / CA_FILE).is_file():
        env |= trusting(home / CA_FILE)
    return {**env, "PATH": os.pathsep.join(folders), "NO_COLOR": "1"}
