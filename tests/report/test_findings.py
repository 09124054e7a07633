"""Findings by cause and impact, differences and crashes, as each format shows them."""

import pytest

from mcp_spar.clients.answer import Answer, Crash
from tests.support.saved_runs import flat, record, report, results, save

READABLE = ["terminal", "markdown", "html"]
TRACEBACK = 'Traceback (most recent call last):\n  File "app.py", line 7\nKeyError: <id>'


def shown(folder, form):
    return flat(report(folder, "--format", form).stdout).replace("\\", "")


def altered(**fields):
    """A client that hands its application another greeting than the server's."""
    made = record("success", **fields)
    made.steps[2].answer.seen = made.steps[2].answer.seen.replace("Hello.", "Hallo.")
    return made


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    records = [record("http403", "warn", client="a", scenario=f"mute-{n}") for n in range(10)]
    records += [record("http503", "fail", client="b"), altered(client="b"), record("success")]
    return save(tmp_path_factory.mktemp("mixed"), records)


def test_one_cause_is_one_finding_and_the_worst_impact_is_first(mixed):
    found = results(mixed)["findings"]
    assert [(f["client"], len(f["records"])) for f in found] == [("b", 1), ("b", 1), ("a", 10)]
    assert [finding["impact"] for finding in found[:2]] == ["wrong-data", "crash"]


@pytest.mark.parametrize("form", READABLE)
def test_every_format_ranks_and_counts_findings(mixed, form):
    text = shown(mixed, form).partition("<body>" * (form == "html") or "b@1.0")[2]
    places = [text.index(words) for words in ("Hallo.", "client crashed", "did not reach")]
    assert places == sorted(places)
    assert "3 findings" in shown(mixed, form)


def test_results_give_each_cell_and_check_its_impact_and_each_cell_its_differences(mixed):
    cells = {(cell["client"], cell["scenario"]): cell for cell in results(mixed)["cells"]}
    sound, spoiled = cells["sdk", "success"], cells["b", "success"]
    assert (sound["impact"], sound["differences"]) == ("none", [])
    assert {check["impact"] for check in sound["checks"]} == {"none"}
    assert spoiled["impact"] == "wrong-data"
    (difference,) = spoiled["differences"]
    wanted = {"step": 1, "tool": "hello_read", "part": "result", "change": "altered"}
    assert difference.items() >= {**wanted, "sent": "Hello.", "got": "Hallo."}.items()


@pytest.mark.parametrize(
    ("form", "sides"),
    [
        ("terminal", "The server sent: Hello. The application got: Hallo."),
        ("markdown", "| Hello. | Hallo. |"),
        ("html", "H<del>e</del>llo."),
    ],
)
def test_a_difference_is_shown_with_both_sides(mixed, form, sides):
    assert sides in shown(mixed, form)


@pytest.mark.parametrize("form", READABLE)
def test_what_a_client_does_not_show_is_not_called_kept(tmp_path, form):
    names_only = record("success", kind="custom")
    names_only.steps[1].answer = Answer(outcome="result", tools=names_only.steps[1].answer.tools)
    text = shown(save(tmp_path, [names_only]), form).lower()
    assert "not observed" in text
    assert "schemas: <b>kept" not in text
    assert "schema" in results(tmp_path)["cells"][0]["not_observed"]


@pytest.mark.parametrize("form", READABLE)
def test_the_matrix_tells_worked_from_failed_and_said_so(tmp_path, form):
    text = shown(save(tmp_path, [record("success"), record("http403")]), form)
    wanted = {
        "terminal": "success pass http403 pass*",
        "markdown": "| success | pass | | http403 | pass* |",
        "html": '<a class="v v-pass said" href="#sdk@1.0.http403.http"',
    }
    assert wanted[form] in text
    assert "failed, and said so" in text


@pytest.mark.parametrize("form", [*READABLE, "junit"])
@pytest.mark.parametrize(
    ("answer", "how"),
    [
        ({"crash": Crash.of_process(7, TRACEBACK)}, "exited with code 7"),
        ({"details": {"ended": "raised", "traceback": TRACEBACK}}, "raised an exception"),
        ({"seen": f"The client's process ended with code 7. {TRACEBACK}"}, "exited with code 7"),
    ],
)
def test_a_crash_shows_its_traceback_and_how_the_client_ended(tmp_path, form, answer, how):
    crashed = record("http503", "fail", is_exact="seen" not in answer)
    crashed.steps[2].answer = Answer(outcome="crash", **answer)
    text = shown(folder := save(tmp_path, [crashed]), form)
    if form == "terminal":
        assert "KeyError: <id>" in text and "app.py" not in text.partition("FAIL crash")[2]
        assert "app.py" in report(folder, "--steps").stdout.partition("FAIL crash")[2]
        text = flat(report(folder, "-v").stdout).partition("FAIL crash")[2]
    assert how in text
    assert "app.py" in text


@pytest.mark.parametrize("form", [*READABLE, "json"])
def test_codex_has_its_note_even_in_a_run_that_did_not_record_it(tmp_path, form):
    clients = [
        record("success", client=name, kind="host", is_exact=False)
        for name in ("codex", "codex-direct")
    ]
    assert "best case" in shown(save(tmp_path, clients), form)
    assert "best case" not in results(tmp_path)["client_notes"]["codex-direct@1.0"]


@pytest.mark.parametrize("form", READABLE)
def test_a_rule_that_is_broken_with_any_server_is_one_finding_about_the_client(tmp_path, form):
    records = [record("http403", scenario=f"s{number}") for number in range(3)]
    for entry in (entry for made in records for entry in made.trace if "http" in entry):
        entry["http"]["headers"].pop("mcp-protocol-version", None)
    assert "About the client as a whole" in shown(save(tmp_path, records), form)
    found = results(tmp_path)
    assert [(f["is_habit"], len(f["records"])) for f in found["findings"]] == [(True, 3)]
    assert {cell["verdict"] for cell in found["cells"]} == {"pass"}
