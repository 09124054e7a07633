"""`results.json`: the verdicts, for programs. Keys are only ever added."""

import json

import msgspec

from mcp_spar.judge.verdicts import CheckResult, Judged
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.record import FORMAT, StepRecord
from mcp_spar.records.run_folder import record_path
from mcp_spar.report.compare import RunComparison
from mcp_spar.report.contents import Contents
from mcp_spar.report.findings import ClientFinding, graded
from mcp_spar.report.model import Table


def render(contents: Contents) -> str:
    report = contents.report
    results: Json = {
        "format": FORMAT,
        "complete": not report.missing,
        "cells": [_cell(cell) for cell in report.cells],
        "findings": [_finding(finding) for finding in graded(contents.findings)],
    }
    if report.client_notes:
        results["client_notes"] = report.client_notes
    if report.notes:
        results["notes"] = report.notes
    for key, table in (("channels", contents.channels), ("features", contents.features)):
        if table:
            results[key] = _table(table)
    if contents.capabilities:
        results["capabilities"] = msgspec.to_builtins(contents.capabilities)
    if contents.comparison:
        results["comparison"] = _comparison(contents.comparison)
    return json.dumps(results, indent=1) + "\n"


def _finding(finding: ClientFinding) -> Json:
    record = finding.example.cell.record
    return {
        "client": record.client,
        "version": record.version,
        "cause": finding.example.cause,
        "verdict": finding.verdict,
        "impact": finding.impact,
        "is_habit": finding.is_habit,
        "reason": finding.sentence,
        "records": [record_path(cell.record) for cell in finding.cells],
    }


def _table(table: Table) -> Json:
    return {
        "summary": table.sentence,
        "clients": msgspec.to_builtins(table.columns),
        "rows": [
            {
                "id": row.id,
                "label": row.label,
                "group": row.group,
                "results": [{"result": m.word, "evidence": m.evidence} for m in row.entries],
            }
            for row in table.rows
        ],
    }


def _comparison(comparison: RunComparison) -> Json:
    return {
        "summary": comparison.summary(),
        "changes": [
            {
                "change": change.kind,
                **_name(change.after),
                "before": _name(change.before),
                "differences": change.differences,
                "wording": msgspec.to_builtins(change.wording),
            }
            for change in comparison.changes
        ],
        "same": len(comparison.same),
        "not_applicable": len(comparison.not_applicable),
        "added": [_name(cell) for cell in comparison.added],
        "removed": [_name(cell) for cell in comparison.removed],
    }


def _name(cell: Judged) -> Json:
    record = cell.record
    return {
        "client": record.client,
        "version": record.version,
        "scenario": record.scenario,
        "transport": record.transport,
        "revision": cell.revision,
        "verdict": cell.verdict,
    }


def _cell(cell: Judged) -> Json:
    record = cell.record
    optional = {
        "reason": cell.reason,
        "shaping": record.shaping,
        "mcp_sdk": record.settings.get("mcp_sdk"),
    }
    return {
        **_name(cell),
        "impact": cell.impact,
        "differences": [difference.as_json() for difference in cell.differences],
        "not_observed": [part for part, is_observed in cell.observed.items() if not is_observed],
        "steps": [_step(cell, done) for done in record.steps if done.number],
        "opening": [_step(cell, done) for done in record.steps if not done.number],
        "checks": [_check(cell, check) for check in cell.checks],
        "record": record_path(record),
    } | {key: value for key, value in optional.items() if value}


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
    fields: Json = {**msgspec.to_builtins(check), "impact": check.impact}
    position = fields.pop("position", None)
    return fields if position is None else {**fields, "step": cell.record.steps[position].number}
