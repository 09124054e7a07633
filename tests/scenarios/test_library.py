"""What holds for every built-in scenario."""

from pathlib import Path

import pytest

from mcp_spar.scenarios.library import builtin_files
from tests.support.catalogue import wire_scenarios
from tests.support.close_up import checked

FILES = wire_scenarios()


def test_names_are_unique_across_groups():
    catalogue = Path(FILES["http500"]).parents[1]
    assert sorted(path.stem for path in catalogue.glob("*/*")) == sorted(builtin_files())


@pytest.mark.parametrize("name", FILES)
def test_a_scenario_explains_itself_and_expects_something(name):
    scenario = checked(name).scenario
    keys = ("description", "good_client", "legality", "links")
    assert [key for key in keys if not getattr(scenario, key)] == []
    assert [link for link in scenario.links if not link.startswith("https://")] == []
    assert [check for step in scenario.steps for check in step.expect] != []
    assert set(scenario.groups) <= {Path(path).parent.name for path in builtin_files().values()}
