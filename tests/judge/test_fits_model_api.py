"""A host that passes everything on unchanged is graded by the API that it spoke."""

import pytest

from mcp_spar.model_apis.rules import CHAT, GEMINI, MESSAGES
from tests.support.stand_in_host import StandInHost, findings_of


@pytest.mark.parametrize(
    ("scenario", "refuses", "rule", "takes"),
    [
        ("array-without-items", CHAT, "no-items", MESSAGES),
        ("property-name-with-brackets", MESSAGES, "property-name", CHAT),
        ("name-with-dots", CHAT, "name-characters", GEMINI),
        ("tools-130", CHAT, "tool-count", GEMINI),
        ("tools-520", GEMINI, "tool-count", MESSAGES),
        ("svg-image", MESSAGES, "image-type", GEMINI),
        ("bmp-image", MESSAGES, "image-type", GEMINI),
        ("image-of-other-type", MESSAGES, "image-bytes", CHAT),
        ("image-that-is-text", MESSAGES, "image-bytes", CHAT),
    ],
)
def test_one_api_refuses_what_another_is_not_known_to(scenario, refuses, rule, takes):
    (warning,) = findings_of("fits-model-api", scenario, StandInHost(refuses))
    (passed,) = findings_of("fits-model-api", scenario, StandInHost(takes))
    elsewhere = "info" if rule.startswith("image") else "pass"
    assert (warning.verdict, warning.facts["rule"], passed.verdict) == ("warn", rule, elsewhere)


def test_it_applies_where_no_step_asks_for_it():
    host = StandInHost(CHAT, schema=lambda schema: {"type": "object"})
    (warning,) = findings_of("fits-model-api", "success", host)
    assert warning.facts["tools"] == ["hello_read", "hello_write"]


def test_a_healthy_cell_gets_no_finding():
    assert findings_of("fits-model-api", "success", StandInHost(CHAT)) == []
