"""How a step's arguments take values from earlier results."""

import pytest

from mcp_spar.runner.operations import operation
from mcp_spar.scenarios.model import Step

STEP = Step(call="use", arguments={"handle": "{step1/structuredContent/handle}"})
TEXT = {"content": [{"type": "text", "text": '{"handle": "from the text"}'}]}


def test_an_old_revision_has_the_structured_result_in_its_text():
    assert operation(STEP, {1: TEXT})["arguments"] == {"handle": "from the text"}


def test_the_text_does_not_stand_in_for_a_value_that_the_client_lost():
    with pytest.raises(LookupError, match="did not give the client /structuredContent/handle"):
        operation(STEP, {1: {**TEXT, "structuredContent": {}}})
