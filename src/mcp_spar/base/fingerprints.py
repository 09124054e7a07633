"""A fingerprint stands for a secret, so that "the token changed" can still be checked.

It is a hash under a key that stays on this machine, in the user's state folder. Every process of
one user therefore gives one secret the same fingerprint, and a reader of a report cannot test
guesses against it.
"""

import os
from contextlib import suppress
from functools import cache

_chosen_files: list[str] = []


def fingerprint(secret: str) -> str:
    import hmac  # A stdio server starts without these.

    from mcp_spar.base.secret_patterns import FINGERPRINT

    if FINGERPRINT.fullmatch(secret.rpartition(" ")[2]) and secret.count(" ") < 2:
        return secret
    return "sha256:" + hmac.digest(_key(), secret.encode(errors="replace"), "sha256").hex()[:12]


def use_key_file(path: str) -> None:
    """For a server that a client launches, perhaps in another home than its owner's."""
    _chosen_files.append(path)


@cache
def key_file() -> str:
    import platformdirs

    own = os.path.join(platformdirs.user_state_dir("mcp-spar"), "fingerprint.key")
    return _chosen_files[-1] if _chosen_files else own


@cache
def _key() -> bytes:
    """Where no file can be kept, the key lasts for this process alone."""
    import tempfile

    path, fresh = key_file(), os.urandom(32)
    with suppress(OSError):
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=os.path.dirname(path), buffering=0) as file:
                file.write(fresh)
                os.link(file.name, path)  # Of two processes that race, the first one wins.
    with suppress(OSError), open(path, "rb") as saved:
        return saved.read() or fresh
    return fresh
