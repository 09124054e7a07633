"""A trace as lines for people to read."""

from collections.abc import Sequence

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.revisions import META_CAPABILITIES, META_CLIENT, META_SERVER, META_VERSION

_WIDTH = 300
_MOST_LINES = 200
_ENVELOPE = (META_VERSION, META_CAPABILITIES, META_CLIENT, META_SERVER)
_BOOKKEEPING = ("ts", "pid", "event", "exchange", "in_force", "patience")


def transcript(entries: Sequence[Json]) -> str:
    """Seconds since the first entry, the exchange's number, and `>` for in or `<` for out."""
    lines = [
        f"{entry['ts'] - entries[0]['ts']:7.3f} {entry.get('exchange') or '':>3} {_clipped(text)}"
        for entry in entries
        if (text := _describe(entry))
    ]
    if len(lines) > _MOST_LINES:
        half = _MOST_LINES // 2
        lines[half:-half] = [f"... {len(lines) - _MOST_LINES} lines left out ..."]
    return "\n".join(lines) or "(no traffic)"


def _describe(entry: Json) -> str | None:
    http = entry.get("http")
    place = f"{http['method']} {http['path']} " if http else ""
    match entry.get("event"):
        case None:
            return f"{'>' if entry['direction'] == 'in' else '<'} {place}{_json(entry['payload'])}"
        case "http":
            return f"> {place}".rstrip()
        case "head":
            return f"< HTTP {entry['status']} {entry['headers'].get('content-type', '')}".rstrip()
        case "fault":
            return f"! rule {entry['rule']} fires: {', '.join(entry['faults'])}"
        case "start":
            return "- a stdio process starts" if entry["transport"] == "stdio" else None
        case "switch":
            return f"- rules in force: {len(entry['rules'])}"
    details = {key: value for key, value in entry.items() if key not in _BOOKKEEPING}
    return f"- {entry['event']} {_json(details) if details else ''}".rstrip()


def _json(value: object) -> str:
    return encode(_without_envelope(value)).decode()


def _without_envelope(value: object) -> object:
    """Leaves out what every message repeats, so that the rest fits on the line."""
    if not isinstance(value, dict):
        return value
    kept = {
        key: _without_envelope(item)
        for key, item in value.items()
        if key not in _ENVELOPE and (key, item) != ("jsonrpc", "2.0")
    }
    return {key: item for key, item in kept.items() if (key, item) != ("_meta", {})}


def _clipped(text: str) -> str:
    return text if len(text) <= _WIDTH else f"{text[:_WIDTH]}... ({len(text)} characters)"
