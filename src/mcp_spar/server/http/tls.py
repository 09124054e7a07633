"""HTTPS with a throwaway authority, which each process makes for itself.

No trust store is touched. A client trusts the authority only if it is given `authority_pem()`.
"""

import ssl
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import trustme

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import write_whole
from mcp_spar.trace.writer import Trace

_OTHER_NAME = "another-server.example"
# Apple's systems refuse a server's certificate that lasts over 825 days.
_VALID_FOR = timedelta(days=30)


_AUTHORITY = "mcp-spar throwaway authority"


@cache
def _authority() -> trustme.CA:
    return trustme.CA(organization_name=_AUTHORITY)


def authority_pem() -> bytes:
    return _authority().cert_pem.bytes()


def save_authority(path: Path) -> None:
    """Replaces only the certificate of an earlier server, and never a real bundle or a key."""
    if path.is_file() and (held := path.read_bytes()):
        try:
            is_ours = _AUTHORITY.encode() in ssl.PEM_cert_to_DER_cert(held.decode())
        except ValueError:
            is_ours = False
        if not is_ours or held.count(b"-----BEGIN") != 1:
            raise InputError(f"{path} is not from mcp-spar. Name a new file with --save-ca.")
    write_whole(path, authority_pem())


def server_context(certificate: str, names: Iterable[str], trace: Trace) -> ssl.SSLContext:
    """`certificate` is a value of `server.tls`. Handshakes go in the trace, as no request may."""

    class TracedHandshake(ssl.SSLObject):
        has_begun = False

        def do_handshake(self) -> None:
            if not self.has_begun:
                self.has_begun = True
                trace.event("tls-opened")
            try:
                super().do_handshake()
            except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
                raise
            except ssl.SSLError as error:
                trace.event("tls-failed", reason=error.reason or type(error).__name__)
                raise

    issuer = trustme.CA(organization_name="Nobody") if certificate == "untrusted" else _authority()
    end = datetime.now(UTC) + (timedelta(days=-1) if certificate == "expired" else _VALID_FOR)
    names = [_OTHER_NAME] if certificate == "wrong-name" else [name.strip("[]") for name in names]
    try:
        issued = issuer.issue_cert(*names, not_before=end - 2 * _VALID_FOR, not_after=end)
    except ValueError as error:
        raise InputError(f"No certificate can be made for these host names: {error}.") from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sslobject_class = TracedHandshake
    issued.configure_cert(context)
    return context
