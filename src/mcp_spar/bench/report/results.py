"""`results.json`: the verdicts, for programs. Keys are only ever added."""

import json

import msgspec

from mcp_spar.bench.judge import CheckResult, Judged
from mcp_spar.bench.record import StepRecord
from mcp_spar.bench.report.model import Report
from mcp_spar.bench.store import record_path
from mcp_spar.protocol.jsonrpc import Json

FORMAT = 1


def render(report: Report) -> str:
    results = {
        "format": FORMAT,
        "complete": not report.missing,
        "cells": [_cell(cell) for cell in report.cells],
    }
    return json.dumps(results, indent=1) + "\n"


def _cell(cell: Judged) -> Json:
    record = cell.record
    fields = {
        "client": record.client,
        "version": record.version,
        "scenario": record.scenario,
        "transport": record.transport,
        "revision": cell.revision,
        "verdict": cell.verdict,
        "steps": [_step(cell, done) for done in record.steps if done.number],
        "opening": [_step(cell, done) for done in record.steps if not done.number],
        "checks": [_check(cell, check) for check in cell.checks],
        "record": record_path(record),
    }
    optional = {"reason": cell.reason, "shaping": record.shaping}
    return {**fields, **{key: value for key, value in optional.items() if value}}


def _step(cell: Judged, done: StepRecord) -> Json:
    kind = done.step.kind
    return {
        kind: getattr(done.step, kind),
        "outcome": done.outcome,
        "requests": len(cell.evidence(done).attempts),
        "seconds": done.seconds,
        "seen": "",
        **msgspec.to_builtins(done.answer),
    }


def _check(cell: Judged, check: CheckResult) -> Json:
    fields: Json = msgspec.to_builtins(check)
    position = fields.pop("position", None)
    return fields if position is None else {**fields, "step": cell.record.steps[position].number}
