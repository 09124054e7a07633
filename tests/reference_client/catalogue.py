"""Which built-in scenarios the proof covers, and which good client meets each one."""

import os
from pathlib import Path

from mcp_spar.scenarios.library import builtin_files
from tests.reference_client.client import LegacyClient, ReferenceAgent, ReferenceClient
from tests.reference_client.modern import ModernClient
from tests.reference_client.servers import TwoServerAgent
from tests.reference_client.trials import Trial, blame, judged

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


def unmet(catches):
    """A line for each catch that did not come true. One with no `check` is about the whole cell.

    `PROVE="sse-cr ReadsOnePage"` narrows them to those scenarios and clients.
    """
    if names := set(os.environ.get("PROVE", "").split()):
        catches = [c for c in catches if names & {c.trial.scenario, c.trial.client.__name__}]
    # The crowd of cells can make a hasty client look patient, so a miss is tried again without it.
    for _ in range(2):
        cells = judged(catch.trial for catch in catches)
        catches = [catch for catch in catches if not _came_true(catch, cells[catch.trial])]
    return [
        f"{t.client.__name__} in {t.scenario} wants {check or 'cell'} {verdict}: {blame(cells[t])}"
        for t, check, verdict in catches
    ]


def _came_true(catch, cell):
    found = {(None, cell.verdict), *((check.id, check.verdict) for check in cell.checks)}
    return (catch.check, catch.verdict) in found


def reference_trial(name):
    if Path(builtin_files()[name]).parent.name in ("modern", "tasks"):
        return Trial(ModernClient, name)
    if Path(builtin_files()[name]).parent.name == "servers":
        return Trial(TwoServerAgent, name)
    return Trial(OTHER_CLIENTS.get(name, ReferenceClient), name)
