"""The shaping options, against the whole catalogue."""

import pytest

from mcp_spar.scenarios.fit import check_fit
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.shaping import FAILURE_POINTS, CannotShape, Shaping

SHAPINGS = [Shaping(error_body="jsonrpc"), *(Shaping(at=point) for point in FAILURE_POINTS)]


@pytest.mark.parametrize("shaping", SHAPINGS, ids=lambda shaping: shaping.arguments()[1])
def test_an_option_gives_sound_rules_or_is_refused_by_name(shaping):
    shaped = []
    for name, path in builtin_files().items():
        try:
            rules = shaping.apply(load_file(path)).rules
        except CannotShape as refusal:
            assert name in str(refusal) and shaping.arguments()[0] in str(refusal)
            continue
        shaped.append(name)
        for rule in rules:
            check_fit(rule, name)
    assert "http403" in shaped and "outlives-stdin" not in shaped
