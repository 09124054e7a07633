"""Which authorities our own HTTP clients trust: the system's, and the one that the user names."""

import os
import ssl
from contextvars import ContextVar
from functools import cache

from mcp_spar.base.errors import InputError

# It holds for a whole command, since sign-in and the doctor fetch from several addresses.
CA_FILE: ContextVar[str | None] = ContextVar("ca_file", default=None)


def use_ca_file(path: str | None) -> None:
    """Raises InputError for a file that holds no certificate."""
    CA_FILE.set(path and os.path.abspath(os.path.expanduser(path)))
    trust()


def trust(ca_file: str | None = None) -> ssl.SSLContext | bool:
    """The value for aiohttp's `ssl`."""
    path = ca_file or CA_FILE.get()
    return True if path is None else _context(path)


@cache
def _context(path: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(path)
    except ssl.SSLError:
        raise InputError(f"{path} holds no certificate. Give the authority's PEM file.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return context
