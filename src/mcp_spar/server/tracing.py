"""How transports describe bytes and HTTP in the trace."""

from typing import Any

from mcp_spar.trace.writer import Trace

_EXCERPT_BYTES = 4096


def trace_bytes(
    trace: Trace, direction: str, data: bytes, message: Any = None, **more: Any
) -> None:
    """Traces the message that `data` completes, or else `data` as text.

    Long text is cut, unless it may be a response that a fault wrote by hand.
    """
    if not trace.enabled:
        return
    if direction == "out" and not trace.is_redacted:
        # `repro` plays these very bytes back. No saved record keeps them.
        more["wire"] = data.decode("latin-1")
    if message is not None:
        trace.message(direction, message, **more)
    elif data:
        is_whole = direction == "out" and _is_response(data)
        text = (data if is_whole else data[:_EXCERPT_BYTES]).decode(errors="backslashreplace")
        trace.message(direction, text, raw=True, bytes=len(data), **more)


def _is_response(data: bytes) -> bool:
    start = data[:_EXCERPT_BYTES]
    return (b'"result"' in start or b'"error"' in start) and data.rstrip().endswith(b"}")
