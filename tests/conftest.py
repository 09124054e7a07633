import json
import os

import pytest
from hypothesis import HealthCheck, settings

# Their assertions should show the wrong value, as a test's do.
pytest.register_assert_rewrite("tests.support")

# Seeded and quick. To fuzz: pytest tests/properties --hypothesis-profile fuzz
_untimed = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=150, **_untimed)
settings.register_profile("fuzz", derandomize=False, max_examples=5000, **_untimed)
settings.load_profile("quick")

# The tests start hundreds of servers, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
for name in ("MCP_SPAR_TRACE", "MCP_PROBE_TRACE", "SIMULATOR_URL", "FORCE_COLOR"):
    os.environ.pop(name, None)


@pytest.fixture
def scenario_file(tmp_path):
    """Saves a scenario, given as TOML text or as the keys of a JSON file."""

    def save(text=None, *, name="mine", **fields):
        path = tmp_path / f"{name}.{'json' if text is None else 'toml'}"
        path.write_text(json.dumps(fields) if text is None else text, encoding="utf-8")
        return path

    return save


@pytest.fixture(scope="module")
def running_simulator():
    from tests.support.simulator import SimulatorProcess

    with SimulatorProcess() as process:
        yield process


@pytest.fixture
def simulator(running_simulator):
    running_simulator.switch("none")
    return running_simulator
