"""The `limits` group finds limits that a stand-in host is known to have."""

import runpy

import pytest

from mcp_spar.clients.answer import Answer
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.host_configs.limits import measured_limits
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import StepRecord
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.library import find_all
from mcp_spar.scenarios.shaping import Shaping
from tests.support.command import ROOT
from tests.support.stand_in_host import StandInHost, findings_of


def head(text):
    return text[:12_345]


def both_ends(text):
    return text if len(text) < 32_500 else f"{text[:2_000]}[truncated]{text[-30_000:]}"


def all_or_nothing(text):
    return text if len(text) < 27_000 else "Too large."


def bare(schema):
    fields = {name: {"type": "string"} for name in schema["properties"]}
    return schema if len(fields) <= 40 else {"type": "object", "properties": fields}


@pytest.mark.parametrize(
    ("scenario", "limit", "at", "before", "instead"),
    [
        ("limit-result", {"text": head}, 12_300, 15_000, "the first 12,300 characters"),
        ("limit-result", {"text": all_or_nothing}, 25_000, 30_000, "a notice"),
        ("limit-description", {"text": head}, 12_300, 20_000, "the first 12,300 characters"),
        (
            "limit-instructions",
            {"text": both_ends},
            31_900,
            100_000,
            "the first 1,900 and last 30,000 characters, and a notice",
        ),
        (
            "limit-schema",
            {"schema": bare},
            3_741,
            5_601,
            "the properties without their descriptions",
        ),
    ],
)
def test_a_cut_is_found(scenario, limit, at, before, instead):
    (found,) = findings_of("measures-limit", scenario, StandInHost(**limit))
    assert found.facts["cut"] == {"at": at, "before": before, "instead": instead}


@pytest.mark.parametrize("part", ["result", "description", "instructions", "schema"])
def test_no_cut_is_found_where_there_is_none(part):
    (found,) = findings_of("measures-limit", f"limit-{part}", StandInHost())
    assert found.facts == {"limit": part, "cut": None}


def test_the_time_is_that_of_the_first_attempt():
    (case,) = load_cases(["timeout-at-start"], Shaping())
    record = Cell(StandInHost(), case, "http").blank_record()
    attempts = [(1, "server/discover"), (9, "initialize"), (61, "server/discover")]
    for number, (ts, method) in enumerate(attempts, 1):
        at = {"ts": ts, "pid": 1, "exchange": number}
        request = {"jsonrpc": "2.0", "id": number, "method": method}
        record.trace += [{**at, "direction": "in", "payload": request}, {**at, "event": "fault"}]
    (step,) = case.launch.scenario.steps
    record.steps = [
        StepRecord(number=1, step=step, answer=Answer(outcome="error"), seconds=121, end_entry=6)
    ]
    (found,) = [check for check in judge(record).checks if check.id == "measures-limit"]
    assert found.facts == {"limit": "startup_seconds", "seconds": 60}


def test_all_leaves_out_the_slow_group():
    assert set(find_all("timeouts")) - set(find_all("all")) == set(find_all("timeouts")) != set()


def test_the_published_tables_are_those_of_the_data():
    script = runpy.run_path(str(ROOT / "scripts/limits.py"))
    assert script["page"](measured_limits()) == script["PAGE"].read_text(encoding="utf-8")


def test_every_host_was_measured_at_its_pinned_version():
    hosts = {c.name: c.version for c in map(make_client, client_names()) if c.traits.has_user}
    assert {name: own.version for name, own in measured_limits().items() if name in hosts} == hosts
