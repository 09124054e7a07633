"""Redacts a record as a whole, so that one secret has one fingerprint on all sides of it."""

import msgspec

from mcp_spar.base.redaction import Redactor
from mcp_spar.records.record import Record

_NAMES = ("client", "version", "scenario", "transport", "groups")
_TRACES = ("trace", "neighbour_trace", "front_trace")


def redacted(record: Record, redactor: Redactor) -> Record:
    """A copy without the secrets that `redactor` knows, or that any part of it gives away."""
    data = msgspec.to_builtins(record, enc_hook=str)
    data["trace"] = [{k: v for k, v in entry.items() if k != "wire"} for entry in data["trace"]]
    redactor.keep_names([record.client, record.scenario])
    repeat = redactor.learn(data).command(data["repeat"])
    traces = {name: [redactor.entry(entry) for entry in data.pop(name)] for name in _TRACES}
    names = {name: data[name] for name in _NAMES}
    return msgspec.convert(
        {**redactor.value({**data, "repeat": repeat}), **names, **traces}, Record
    )
