"""The calls that differ between POSIX and Windows.

The Python SDK adapter runs in an environment without mcp-spar, so it cannot use this module.
"""

import errno
import os
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from typing import Any

WINDOWS = sys.platform == "win32"
# Forking after imports is safe on Linux; macOS's system frameworks abort in the child.
CAN_FORK = sys.platform == "linux"
BINARY: int = getattr(os, "O_BINARY", 0)
# Windows writes redirected output in a code page, though JSON and TOML must be UTF-8.
OUTPUT_ENCODING = "utf-8" if WINDOWS else None
# The most that macOS grants, and more than the limit on sessions.
_DESCRIPTORS = 10_240
_PR_SET_CHILD_SUBREAPER = 36
# True in the `mcp-spar` command, whose children are all ours. A user's test has others too.
IS_THE_COMMAND = False


def try_lock(descriptor: int) -> bool:
    """Takes an exclusive lock on an open file if nobody has it. Closing the file releases it."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def lock(descriptor: int) -> None:
    """Waits for a lock that others hold only briefly."""
    while not try_lock(descriptor):
        time.sleep(0.001)


def is_closed_pipe(error: OSError) -> bool:
    """Whether a write failed because nobody reads any more. Windows calls that EINVAL."""
    return isinstance(error, ConnectionError) or (WINDOWS and error.errno == errno.EINVAL)


def own_group() -> dict[str, Any]:
    """Options that start a child in its own group, so Ctrl-C reaches us alone."""
    if sys.platform == "win32":
        import subprocess

        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def adopt_orphans() -> None:
    """Makes a descendant that loses its parent our child, so that we can still end it."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_group(leader: int) -> None:
    """Ends a group made by `own_group`. On Windows the caller must end each process itself."""
    if sys.platform != "win32":
        try:
            os.killpg(leader, signal.SIGKILL)
        except (ProcessLookupError, PermissionError):
            return


def descriptor_channel() -> tuple[socket.socket, socket.socket]:
    """Both ends of a channel for `send_descriptors`. Only for where `CAN_FORK` holds."""
    if sys.platform == "win32":
        raise NotImplementedError("Windows cannot pass descriptors; spawn the process instead")
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def send_descriptors(channel: socket.socket, message: bytes, descriptors: list[int]) -> None:
    if sys.platform != "win32":
        socket.send_fds(channel, [message], descriptors)


def allow_quick_rebind(listener: socket.socket) -> None:
    # Windows rebinds at once by default, and there the option would let two servers share a port.
    if not WINDOWS:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)


def reset_connection(transport: Any) -> None:
    """Ends an asyncio transport, if there still is one, with a TCP reset."""
    if transport is not None:
        linger = struct.pack("hh" if WINDOWS else "ii", 1, 0)
        connection = transport.get_extra_info("socket")
        transport.abort()
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            # On Windows asyncio would shut the socket down first, which sends a FIN. It skips that
            # for a closed socket, and has no public way to close one.
            connection._sock.close()


def raise_descriptor_limit() -> int | None:
    """Allows as many open files as the system grants, up to our needs. Returns the new limit."""
    if sys.platform == "win32":
        return None
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return None
    wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def venv_python(folder: str) -> str:
    return os.path.join(folder, *(("Scripts", "python.exe") if WINDOWS else ("bin", "python")))


def split_command(line: str) -> list[str]:
    """Splits a command line into words, leaving Windows' backslashes alone."""
    import shlex

    if WINDOWS:
        return [word.strip('"') for word in shlex.split(line, posix=False)]
    return shlex.split(line)


def make_binary(descriptor: int) -> None:
    """Stops Windows from translating line ends on a standard stream."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.setmode(descriptor, os.O_BINARY)
