from mcp_spar.clients.hosts.naming import about_server, match_offers
from mcp_spar.scripted_model.parts import OfferedTool, Part

LONG = "report_" + "x" * 70


def matched(listed, *offers):
    return {name: tool.name for name, tool in match_offers(offers, listed).items()}


def test_each_hosts_prefix_is_seen_through():
    for name in ("fx_add", "mcp_fx_add", "mcp__fx__add"):
        assert matched({"add": "", "add_all": ""}, OfferedTool(name)) == {"add": name}


def test_a_sanitised_name_is_found():
    assert matched({"files.read": "", "other": ""}, OfferedTool("fx_files_read")) == {
        "files.read": "fx_files_read"
    }


def test_shortened_names_are_told_apart_by_description():
    listed = {f"{LONG}_daily": "By day.", f"{LONG}_weekly": "By week."}
    offers = OfferedTool("fx_report_xx_9f", "By week."), OfferedTool("fx_report_xx_2a", "By day.")
    assert matched(listed, *offers) == {
        f"{LONG}_daily": "fx_report_xx_2a",
        f"{LONG}_weekly": "fx_report_xx_9f",
    }


def test_of_two_names_that_became_one_the_survivor_is_the_one_described():
    listed = {"a_b": "Underscore.", "a.b": "Dot."}
    assert matched(listed, OfferedTool("fx_a_b", "Dot.")) == {"a.b": "fx_a_b"}


def test_a_tool_that_was_dropped_does_not_borrow_anothers_offer():
    listed = {"hello_read": "Reads.", "hello_write": "Writes."}
    assert matched(listed, OfferedTool("fx_hello_read", "Reads.")) == {
        "hello_read": "fx_hello_read"
    }


def test_only_paragraphs_about_the_server_are_kept():
    prompt = "Add sfx to games.\n\n## fx\nBe brief.\n\nNever guess a city.\n\nToday is Monday."
    parts = [Part(prompt), Part("fx said so", answers="c1")]
    assert about_server(parts, "Be brief.\n\nNever guess a city.") == [
        "## fx\nBe brief.",
        "Never guess a city.",
    ]
