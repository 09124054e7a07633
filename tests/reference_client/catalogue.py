"""Which built-in scenarios the proof covers, and which good client meets each one."""

from pathlib import Path

from tests.reference_client.bridges import Gateway, Relay
from tests.reference_client.client import LegacyClient, ReferenceAgent, ReferenceClient
from tests.reference_client.flaws.base import Catch
from tests.reference_client.modern import ModernClient
from tests.reference_client.servers import TwoServerAgent
from tests.reference_client.skills import SkillsClient
from tests.reference_client.trials import BUILTIN_FILES, Trial, blame, judged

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
    return [n for n, path in BUILTIN_FILES.items() if Path(path).parent.name not in left_out]


def unmet(catches):
    """A line for each catch that did not come true. One with no `check` is about the cell."""
    # The crowd of cells can make a hasty client look patient, so a miss is tried again without it.
    for _ in range(2):
        cells = judged(catch.trial for catch in catches)
        catches = [catch for catch in catches if not _came_true(catch, cells[catch.trial])]
    return [
        f"{t.client.__name__} in {t.scenario} wants {check or 'cell'} {verdict}: {blame(cells[t])}"
        for t, check, verdict in catches
    ]


def reference_passes(names):
    return [Catch(reference_trial(name), None, "pass") for name in names]


def _came_true(catch, cell):
    found = {(None, cell.verdict), *((check.id, check.verdict) for check in cell.checks)}
    return (catch.check, catch.verdict) in found


def reference_trial(name):
    if Path(BUILTIN_FILES[name]).parent.name == "bridges":
        return Trial(Gateway if name == "bridge-client-after-exit" else Relay, name)
    if Path(BUILTIN_FILES[name]).parent.name in ("modern", "tasks"):
        return Trial(ModernClient, name)
    if Path(BUILTIN_FILES[name]).parent.name == "skills":
        return Trial(SkillsClient, name)
    if Path(BUILTIN_FILES[name]).parent.name == "servers":
        return Trial(TwoServerAgent, name)
    return Trial(OTHER_CLIENTS.get(name, ReferenceClient), name)
