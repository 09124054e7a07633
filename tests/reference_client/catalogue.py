"""Which built-in scenarios the proof covers, and which good client meets each one."""

from pathlib import Path

from mcp_spar.scenarios.library import builtin_files
from tests.reference_client.client import LegacyClient, ReferenceAgent, ReferenceClient
from tests.reference_client.trials import Trial

# These groups record what a client does, and grade nothing.
UNGRADED_GROUPS = {"channels", "probe", "limits", "timeouts"}
# Only a client that speaks to a model's API can fail these; see test_fits_model_api.py.
MODEL_API_GROUPS = {"model-apis"}
OTHER_CLIENTS = {
    "modern-only": LegacyClient,
    "tools-only": LegacyClient,
    "down-at-start": ReferenceAgent,
}


def graded_scenarios():
    left_out = UNGRADED_GROUPS | MODEL_API_GROUPS
    return [n for n, path in builtin_files().items() if Path(path).parent.name not in left_out]


def reference_trial(name):
    return Trial(OTHER_CLIENTS.get(name, ReferenceClient), name)
