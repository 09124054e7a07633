"""Goose's file is YAML, holds its own tools beside servers, and calls the command `cmd`."""

import sys
from pathlib import Path

import pytest

from mcp_spar.doctor.examination import Examination
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.host_configs.config import parse_config
from mcp_spar.host_configs.render import render
from mcp_spar.host_configs.resolve import resolve
from mcp_spar.host_configs.table import HOSTS
from mcp_spar.protocol.target import HttpTarget

FILE = f"""
GOOSE_PROVIDER: openai
extensions:
  developer: {{type: builtin, name: developer, enabled: true}}
  notes:
    name: notes
    enabled: true
    type: stdio
    cmd: '{sys.executable}'
    args: [-m, notes]
    envs: {{NOTES_DIR: here}}
"""


def config_in(text):
    return parse_config(text.encode(), Path("/none/config.yaml"))


def test_only_its_servers_are_read():
    config = config_in(FILE)
    (entry,) = config.entries
    target = resolve(entry, config.host)
    assert (config.host.name, target.command) == ("goose", (sys.executable, "-m", "notes"))
    assert target.environment()["NOTES_DIR"] == "here"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("cmd:", "command:", "Goose has no key `command`."),
        ("    args: [-m, notes]\n", "", "Goose skips an entry that lacks `args`."),
        ("    enabled: true\n", "", "Goose skips an entry that lacks `enabled`."),
        (
            "NOTES_DIR",
            "PYTHONPATH",
            "Goose does not let an entry set PYTHONPATH, and ignores that.",
        ),
        (
            "    type",
            "\ttype",
            "The file is not valid YAML at line 8, column 1: a tab, where YAML needs spaces.",
        ),
    ],
)
def test_a_mistake(old, new, message):
    report = Examination(config_in(FILE.replace(old, new)), Quoter()).report()
    assert [finding.message for finding in report.all_findings] == [message]


def test_a_url_entry():
    assert render(HOSTS["goose"], "spar", HttpTarget("http://127.0.0.1/mcp")).splitlines() == [
        "extensions:",
        "  spar:",
        "    name: spar",
        "    enabled: true",
        "    type: streamable_http",
        "    uri: http://127.0.0.1/mcp",
    ]
