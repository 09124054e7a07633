"""What `report --against` sees beyond the verdicts."""

import pytest

from tests.support.saved_runs import record, results, save


@pytest.fixture
def compared(tmp_path):
    def compare(old, new):
        words = (save(tmp_path / "new", new), "--against", save(tmp_path / "old", old))
        return results(*words)["comparison"]

    return compare


def listed_in(made):
    results = (entry["payload"].get("result", {}) for entry in made.trace if "payload" in entry)
    return next(result["tools"] for result in results if "tools" in result)


def test_new_tools_and_a_changed_schema_are_changes(compared):
    new = record("success")
    listed_in(new)[0]["inputSchema"]["required"] = ["id"]
    listed_in(new).extend({"name": name, "inputSchema": {"type": "object"}} for name in "abc")
    new.steps[1].answer.tools += ["a", "b", "c"]
    (change,) = compared([record("success")], [new])["changes"]
    assert change["differences"] == [
        "The server's tool list: added a, b, c.",
        "The server's tool list: changed the schema of hello_read.",
    ]


def test_a_change_in_the_clients_copy_is_told_from_one_in_the_server(compared):
    old, new = record("success"), record("success")
    for made, text in ((old, "Says hello."), (new, "Says")):
        made.steps[1].answer.offered = {"hello_read": {"name": "hello_read", "description": text}}
    (change,) = compared([old], [new])["changes"]
    said = "The application's tool list: changed the description of hello_read."
    assert said in change["differences"]


def test_the_order_of_tools_is_no_change(compared):
    new = record("success")
    listed_in(new).reverse()
    assert compared([record("success")], [new])["changes"] == []


@pytest.mark.parametrize("field", ["seen", "told_user"])
def test_another_error_on_connect_is_a_change(compared, field):
    old, new = record("success"), record("success")
    for made, text in ((old, "No access."), (new, "Unknown failure.")):
        made.steps[0].answer.outcome = "error"
        setattr(made.steps[0].answer, field, text)
    (change,) = compared([old], [new])["changes"]
    assert change["wording"]["step"] == "On connect"
    assert "Unknown failure." in change["wording"]["after"]


def test_another_reason_for_not_running_is_a_change(compared):
    old, new = ([record("success", problem=why)] for why in ("No Node.", "The upstream exited."))
    assert compared(old, new)["changes"][0]["differences"] == ["The upstream exited."]


def test_a_cell_that_applies_on_neither_side_is_not_compared(compared):
    cells = [record("success"), record("http403", skipped="it needs HTTP")]
    assert (
        compared(cells, cells)["summary"]
        == "1 cell compared: nothing changed. 1 n/a on both sides."
    )
