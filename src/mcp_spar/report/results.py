"""`results.json`: the verdicts, for programs. Keys are only ever added."""

import json

import msgspec

from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.records.record import FORMAT, StepRecord
from mcp_spar.records.run_folder import record_path
from mcp_spar.report.compare import RunComparison
from mcp_spar.report.contents import Contents
from mcp_spar.report.findings import CauseSummary, graded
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


def _finding(finding: CauseSummary) -> Json:
    record = finding.example.cell.record
    return {
        "client": record.client,
        "version": record.version,
        "cause": finding.example.cause,
        "verdict": finding.verdict,
        "impact": finding.impact,
        "is_habit": finding.with_any_server,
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
        "steps": [_step(cell, recorded) for recorded in record.steps if recorded.number],
        "opening": [_step(cell, recorded) for recorded in record.steps if not recorded.number],
        "checks": [_check(check) for check in cell.checks],
        "record": record_path(record),
    } | {key: value for key, value in optional.items() if value}


def _step(cell: Judged, recorded: StepRecord) -> Json:
    kind = recorded.step.kind
    return {
        kind: getattr(recorded.step, kind),
        "outcome": recorded.outcome,
        "requests": len(cell.evidence(recorded).attempts),
        "seconds": recorded.seconds,
        "seen": "",
        **recorded.answer.as_json(),
    }


def _check(check: Finding) -> Json:
    fields = {
        "id": check.id,
        "verdict": check.verdict,
        "basis": check.level,
        "reason": check.reason,
    }
    optional: Json = {"link": check.link, "facts": check.facts, "cause": check.cause}
    optional |= {"is_habit": check.with_any_server}
    step = {} if check.position is None else {"step": check.place.step}
    return fields | {"impact": check.impact} | {k: v for k, v in optional.items() if v} | step
