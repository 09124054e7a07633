"""Which of an agent's tools are the server's."""

import pytest

from mcp_spar.clients.agents.offers import match_agent_offers
from mcp_spar.scripted_model.parts import OfferedTool

LISTED = {"search": "Searches the company's notes.", "notes.save": "Saves a note."}


def matched(**offers):
    tools = [OfferedTool(name, description) for name, description in offers.items()]
    return {name: offer.name for name, offer in match_agent_offers(tools, LISTED).items()}


@pytest.mark.parametrize("prefix", ["", "fx_", "mcp__my_server__"])
def test_a_prefixed_and_sanitised_name_is_found(prefix):
    offers = {f"{prefix}search": LISTED["search"], f"{prefix}notes_save": LISTED["notes.save"]}
    assert matched(**offers) == {"search": f"{prefix}search", "notes.save": f"{prefix}notes_save"}


def test_a_new_name_is_found_by_its_description():
    assert matched(tool_1=LISTED["search"]) == {"search": "tool_1"}


@pytest.mark.parametrize("own", ["web_search", "research", "notes_saved", "search"])
def test_the_agents_own_tool_does_not_stand_in_for_a_lost_one(own):
    assert matched(**{own: "The agent's own."}, fx_notes_save="Saves a note.") == {
        "notes.save": "fx_notes_save"
    }
