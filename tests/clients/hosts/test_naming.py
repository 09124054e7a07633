import html

import pytest

from mcp_spar.clients.hosts.naming import (
    about_server,
    around_instructions,
    is_server_tool,
    match_offers,
)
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


@pytest.mark.parametrize(
    "name", ["my-notes_add", "mcp_my-notes_add", "mcp__my_notes__add", "my-notes-add"]
)
def test_a_real_name_is_seen_through_however_its_hyphen_is_spelled(name):
    offers = [OfferedTool(name)]
    assert match_offers(offers, {"add": "", "add_all": ""}, "my-notes") == {"add": offers[0]}


def test_tools_without_descriptions_are_found_when_the_cut_falls_in_the_servers_name():
    server, names = (
        "notes-of-the-department-of-very-very-long-names",
        ["search", "save_the_note_now"],
    )
    whole = [f"mcp_{server}_{name}_v2" for name in names]
    offers = [OfferedTool(f"{name[:30]}...{name[-30:]}") for name in whole]
    assert all(is_server_tool(offer, server, "mcp_+") for offer in offers)
    found = match_offers(offers, {f"{name}_v2": "" for name in reversed(names)}, server)
    assert [found[f"{name}_v2"] for name in names] == offers


def test_a_hosts_own_tool_is_not_the_servers_for_beginning_with_its_name():
    assert not is_server_tool(OfferedTool("google_web_search"), "google", "mcp_+")
    assert not is_server_tool(OfferedTool("mcp__github__search"), "git", "mcp_+")
    assert is_server_tool(OfferedTool("log", namespace="mcp__git"), "git", "mcp_+")


def test_a_name_that_is_a_common_word_counts_only_where_it_names_the_server():
    own = ["Never run git push.", "Is directory a git repo: no", "- git status"]
    about = ["## git", "mcp__git__log", "the tool server 'git':", '<server name="git">']
    parts = [Part("\n\n".join([*own, *about]))]
    assert about_server(parts, "", "git") == about


@pytest.mark.parametrize("escaped", [0, 1])
def test_instructions_are_found_in_another_spelling(escaped):
    sent = ["Pass <city> as it is… " + "Never guess. " * 40, "Don\u2019t send <b> & <i> tags."]
    shown = [paragraph.strip() for paragraph in sent]
    shown[escaped] = html.escape(shown[escaped]).replace("…", "...").replace("\u2019", "'")
    parts = [Part("\n\n".join(["Today is Monday. " * 40, *shown, "Be kind."]))]
    assert about_server(parts, "\n\n".join(sent)) == shown
    (around,) = around_instructions(parts, "\n\n".join(sent))
    assert "\n\n".join(shown) in around
