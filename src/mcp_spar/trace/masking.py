"""Masks the credentials in one trace entry. No entry may leave the process without this."""

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.trace.redact import redact, redact_headers


def masked(entry: Json) -> Json:
    """A copy of `entry`. Its HTTP headers come as pairs, and leave as a table."""
    if "headers" in entry:
        entry = {**entry, "headers": redact_headers(entry["headers"])}
    elif "http" in entry:
        http = entry["http"]
        entry = {**entry, "http": {**http, "headers": redact_headers(http["headers"])}}
    copy: Json = redact(entry)
    return copy
