"""The entries of a trace, as typed values.

A trace may be another program's, with only `ts`, `pid`, `direction` and `payload`, or a newer
release's. An event has the class whose tag is its name. One that has none, or whose fields do not
fit, reads as a plain `TraceEntry`.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at, text_at

_COMMON_KEYS = ("ts", "pid", "exchange", "event")


class TraceEntry(msgspec.Struct, kw_only=True):
    """`position` is its place in the trace, from 0, and `source` names that trace among several.

    The entries of one request share an `exchange` number within their process. `details` holds
    an event's own fields as they were written, for showing.
    """

    source: str = ""
    position: int = 0
    ts: float = 0.0
    pid: int = 0
    exchange: int | None = None
    event: str = ""
    details: Any = None

    def follows(self, other: "TraceEntry") -> bool:
        return self.source == other.source and self.position > other.position


class Received(TraceEntry, kw_only=True):
    """A message from the client, or an HTTP request that carries none. Header names are lower-case.

    `size` is set when `payload` is only the start of bytes that were no whole message.
    """

    payload: Any = None
    size: int | None = None
    is_bare: bool = False
    over_http: bool = False
    http_method: str = ""
    path: str = ""
    headers: dict[str, str] = {}


class Written(TraceEntry, kw_only=True):
    """A message to the client. `size` is as in `Received`."""

    payload: Any = None
    size: int | None = None


class HeadWritten(TraceEntry, kw_only=True, tag="head"):
    status: int
    headers: dict[str, str] = {}


class RuleFired(TraceEntry, kw_only=True, tag="fault"):
    """`rule` counts from 1. `patience` is how long its faults wait, or ask the client to."""

    rule: int = 0
    faults: tuple[str, ...] = ()
    handler_runs: bool = False
    patience: float = 0.0


class RuleSkipped(TraceEntry, kw_only=True, tag="fault-skipped"):
    """A rule fired, but the reply gave its fault nothing to work on."""

    rule: int
    reason: str


class ScenarioFailed(TraceEntry, kw_only=True, tag="rule-failed"):
    """A rule or an action could not be carried out."""

    reason: str


class RulesSwitched(TraceEntry, kw_only=True, tag="switch"):
    rules: tuple[str, ...]


class ActionTaken(TraceEntry, kw_only=True, tag="action"):
    action: str
    settings: Json = {}


class ToolsChanged(TraceEntry, kw_only=True, tag="tools-changed"):
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class ServerStarted(TraceEntry, kw_only=True, tag="start"):
    transport: str = ""


class ServerExited(TraceEntry, kw_only=True, tag="exit"):
    code: int = 0


class ReplyParked(TraceEntry, kw_only=True, tag="parked"):
    """The server ended a stream, and kept the reply for a resumption."""

    retry_ms: int = 0


class UpstreamFailed(TraceEntry, kw_only=True, tag="upstream-failed"):
    reason: str
    method: str | None = None


class UpstreamNoise(TraceEntry, kw_only=True, tag="upstream-noise"):
    """The start of a line from an upstream command that was no message."""

    text: str


class BridgeNoise(TraceEntry, kw_only=True, tag="bridge-noise"):
    """The start of a line on a bridge's stdout that was no message."""

    text: str


class TlsOpened(TraceEntry, kw_only=True, tag="tls-opened"):
    """A client has connected to an HTTPS port."""


class TlsFailed(TraceEntry, kw_only=True, tag="tls-failed"):
    """`reason` is OpenSSL's name for what ended the handshake."""

    reason: str


class OAuthStep(TraceEntry, kw_only=True, tag="oauth"):
    """`step` is `register`, `authorize` or `token`. `client` says how the client got its ID.

    `access` and `refresh` are the fingerprints of the tokens that were issued. An approval has the
    scope that was `asked` for, the true `issuer`, and the `iss` that the redirect carried. Where a
    scenario spoils `state`, `echo` is `other`, `none`, or `unused` if the client sent none. `slips`
    names the client's mistakes.
    """

    step: str
    error: str | None = None
    client: str | None = None
    grant: str | None = None
    resource: Any = None
    scope: str = ""
    access: str | None = None
    refresh: str | None = None
    asked: str | None = None
    issuer: str | None = None
    iss: str | None = None
    echo: str | None = None
    slips: list[str] = []

    @property
    def has_bad_state(self) -> bool:
        return self.echo in ("other", "none")


class TokenRefused(TraceEntry, kw_only=True, tag="refused"):
    why: str


class ProbeStarted(TraceEntry, kw_only=True, tag="probe-start"):
    client: str = ""


_EVENTS = {kind.__struct_config__.tag: kind for kind in TraceEntry.__subclasses__()}
_EVENTS["action-failed"] = ScenarioFailed


def is_entry(value: Any) -> bool:
    return isinstance(value, dict) and ("direction" in value or "event" in value)


def time_of(stored: Json) -> float:
    """Seconds since the epoch. Another program may write a date."""
    stamp = stored.get("ts")
    try:
        if isinstance(stamp, int | float):
            return float(stamp)
        return datetime.fromisoformat(str(stamp)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


def typed(stored: Json, position: int = 0, source: str = "") -> TraceEntry:
    common: Json = {
        "source": source,
        "position": position,
        "ts": time_of(stored),
        "pid": _number(stored.get("pid")) or 0,
        "exchange": _number(stored.get("exchange")),
    }
    direction, event = stored.get("direction"), text_at(stored, "event")
    if direction == "out":
        return Written(payload=stored.get("payload"), size=stored.get("bytes"), **common)
    if direction == "in" or event == "http":
        headers = object_at(stored, "http", "headers").items()
        return Received(
            payload=stored.get("payload"),
            size=stored.get("bytes"),
            is_bare=direction != "in",
            over_http=bool(object_at(stored, "http")),
            http_method=text_at(stored, "http", "method"),
            path=text_at(stored, "http", "path"),
            headers={name.lower(): value for name, value in headers if isinstance(value, str)},
            **common,
        )
    details = {key: value for key, value in stored.items() if key not in _COMMON_KEYS}
    common.update(event=event, details=details)
    with suppress(KeyError, msgspec.ValidationError, UnicodeError):
        return msgspec.convert({**details, **common}, _EVENTS[event])
    return TraceEntry(**common)


def _number(value: Any) -> int | None:
    """Another program may name its processes with text. Only telling them apart matters."""
    return value if value is None or type(value) is int else hash(str(value))
