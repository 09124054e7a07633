import pytest

from mcp_spar.runner.features import features_for
from mcp_spar.runner.plan import load_cases
from mcp_spar.scenarios.shaping import Shaping


@pytest.mark.parametrize(
    ("name", "features"),
    [
        ("success", []),
        ("task-needs-input", ["tasks", "forms", "modern"]),
        ("discover-silence", ["negotiation"]),
        ("modern-only", []),
    ],
)
def test_a_client_is_told_only_what_the_scenario_is_about(name, features):
    (case,) = load_cases([name], Shaping())
    assert features_for(case.launch.scenario) == features
