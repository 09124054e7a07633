import pytest

from mcp_spar.probe.features import FEATURES, capabilities_in
from mcp_spar.probe.model import Capabilities, FeatureRow
from mcp_spar.probe.results import hand_result, write_result
from tests.support.saved_runs import flat, real_run, record, report, results, save

FAILING = ("channel-errors", "channel-http-plain")


def host(name, *lost, scenarios=FAILING, transport="http"):
    """The records of a host that drops the markers of the `lost` channels."""
    records = [record(s, kind="host", client=name, transport=transport) for s in scenarios]
    for done in (done for each in records for done in each.steps):
        for channel in lost:
            done.answer.seen = done.answer.seen.replace(f"SPAR-MARK:{channel}:", "")
    return records


def words_in(table):
    return {row["id"]: [each["result"] for each in row["results"]] for row in table["rows"]}


def test_the_channel_table_follows_the_evidence(tmp_path):
    records = [
        *host("a", "tool-error"),
        *host("b", "rpc-error-data", "tool-error"),
        *host("c", scenarios=FAILING[:1]),
        *host("c", "rpc-error-data", scenarios=FAILING[:1], transport="stdio"),
        *(record(scenario) for scenario in FAILING),
    ]
    table = results(save(tmp_path, records))["channels"]
    assert [column["kind"] for column in table["clients"]] == ["application", *["model"] * 3]
    assert words_in(table) == {
        "tool-error": ["yes", "no", "no", "yes"],
        "rpc-error-message": ["yes", "yes", "yes", "yes"],
        "rpc-error-data": ["yes", "yes", "no", "partial"],
        "http-plain-body": ["yes", "yes", "yes", "unknown"],
    }
    sentence = "The way of failing that reached the most models: JSON-RPC error message (3 of 3)."
    assert table["summary"] == sentence
    for form in ("terminal", "markdown", "html"):
        assert sentence in flat(report(tmp_path, "--format", form).stdout)


@pytest.mark.parametrize(
    ("lost", "sentence"),
    [
        (["rpc-error-data"], "the model of a@1.0: isError text and JSON-RPC error message."),
        (["rpc-error-data", "rpc-error-message", "tool-error"], "reached any model every time."),
    ],
)
def test_a_tie_and_a_total_loss_are_said_as_such(tmp_path, lost, sentence):
    folder = save(tmp_path, host("a", *lost, scenarios=FAILING[:1]))
    assert results(folder)["channels"]["summary"].endswith(sentence)


def test_a_tie_among_several_models_is_counted(tmp_path):
    records = [r for name in "ab" for r in host(name, "rpc-error-data", scenarios=FAILING[:1])]
    summary = results(save(tmp_path, records))["channels"]["summary"]
    assert summary.endswith("most models: isError text and JSON-RPC error message (2 of 2 each).")


def test_a_run_without_hosts_does_not_speak_of_models():
    assert "the application of python_client" in results(real_run())["channels"]["summary"]


def test_what_a_real_model_reported_joins_the_channel_table(tmp_path):
    rows = dict.fromkeys(FEATURES, FeatureRow("no", "Not reported"))
    rows["channel-http-plain"] = FeatureRow("yes", "Reported")
    write_result(hand_result(Capabilities(features=rows), "Desk App", "tester-1"), tmp_path)
    save(tmp_path / "run", host("a"))
    table = results(tmp_path)["channels"]
    assert [column["kind"] for column in table["clients"]] == ["model", "by hand"]
    assert words_in(table)["http-plain-body"] == ["yes", "yes"]
    assert table["summary"].endswith("the most models: plain HTTP error body (2 of 2).")
    # A channel that the probe names in another way would get a second, unlabelled row.
    assert [row["id"] for row in table["rows"] if row["label"] == row["id"]] == ["image"]


@pytest.fixture
def by_hand(tmp_path):
    found = capabilities_in(record("success").trace[:4])
    return write_result(hand_result(found, "Desk App", "tester-1"), tmp_path / "results")


def test_hand_driven_and_automatic_results_share_a_table(tmp_path, by_hand):
    run = save(tmp_path / "run", [record("success", groups=["probe"])])
    merged = results(run, by_hand.parent, by_hand)
    table = merged["features"]
    columns = [(column["client"], column["kind"]) for column in table["clients"]]
    assert columns == [("sdk@1.0", "automatic"), ("Desk App", "by hand")]
    assert words_in(table)["tools/call"] == ["yes", "unknown"]
    assert merged["capabilities"]["sdk@1.0"]["features"]["tools/call"]["result"] == "yes"
    for form in ("terminal", "markdown", "html"):
        shown = flat(report(tmp_path, "--format", form).stdout)
        assert "by hand: tester-1" in shown
        assert "automatic" in shown


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_hand_driven_results_need_no_run(by_hand, form):
    shown = report(by_hand.parent, "--format", form).stdout
    assert "Desk App" in shown
    assert "0 cells" not in shown


@pytest.mark.parametrize(
    ("lost", "advice"),
    [
        ([], "Either will do."),
        (["structured-beside-text"], "Put all that matters in the text."),
        (["text-beside-structured"], "Put all that matters in structuredContent too."),
    ],
)
def test_the_sentence_chooses_between_text_and_structured_content(tmp_path, lost, advice):
    folder = save(tmp_path, host("a", *lost, scenarios=["channel-structured"]))
    summary = results(folder)["channels"]["summary"]
    assert summary.startswith(f"Text or structuredContent? {advice}")
