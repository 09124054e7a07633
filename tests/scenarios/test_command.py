"""`mcp-spar scenarios`."""

import json

import pytest
from click.testing import CliRunner

from mcp_spar.base.errors import InputError
from mcp_spar.cli.commands.scenarios import command
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file


def printed(*words):
    return CliRunner().invoke(command, words, catch_exceptions=False).output


def test_it_lists_every_scenario_under_its_group():
    listing = printed()
    assert [name for name in builtin_files() if f"\n  {name} " not in listing] == []
    assert "\n\nwrites\n" in listing


def test_a_group_has_the_scenarios_that_join_it_from_elsewhere():
    listed = {entry["name"]: entry for entry in json.loads(printed("process", "--json"))}
    assert listed["server-exit"]["groups"] == ["core", "process"]
    assert {tuple(entry["transports"]) for entry in listed.values()} == {("stdio",)}


def test_a_file_of_the_users_own_is_checked(tmp_path):
    (path := tmp_path / "mine.toml").write_text('steps = [{ call = "hello_red" }]')
    with pytest.raises(InputError, match="Did you mean 'hello_read'"):
        printed(str(path))


def test_a_printed_scenario_loads_again_in_either_form(tmp_path):
    for name in ("write-then-stream-cut", "probe"):
        for ending, words in (("toml", ()), ("json", ("--json",))):
            copy = tmp_path / f"{name}.{ending}"
            copy.write_text(printed(name, *words), encoding="utf-8")
            assert load_file(copy) == load_file(builtin_files()[name])
