import re

import pytest

from tests.support.saved_runs import flat, record, report, save

CLIENTS = [f"a-client-{number}" for number in range(9)]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    records = [
        record(
            "http403",
            "fail" if (index, number % 8) == (4, 0) else None,
            client=client,
            version="10.200.3000",
            scenario=f"a-scenario-with-a-long-name-{number:02}",
            transport=transport,
            skipped="it needs HTTP" if transport == "stdio" else None,
        )
        for index, client in enumerate(CLIENTS)
        for number in range(32)
        for transport in ("http", "stdio")
    ]
    return save(tmp_path_factory.mktemp("large"), records)


def test_nine_clients_fit_one_table_of_80_columns(large):
    shown = report(large).stdout
    assert max(map(len, shown.splitlines())) <= 80
    assert len(shown.splitlines()) < 60
    (row,) = re.findall(r"^a-scenario-with-a-long-name-08  +(.*)", shown, re.MULTILINE)
    assert row.split() == ["*-"] * 4 + ["F-"] + ["*-"] * 4
    head = next(line for line in shown.splitlines() if "a-client-4@" in line)
    assert head.index("+") == shown.splitlines()[9].index("hs") + 4 * 4
    assert "Key: * failed, and said so  F fail  - n/a  h http  s stdio" in shown
    assert "Every client passed (failed, and said so): a-scenario-with-a-long-name-01," in flat(
        shown
    )
    assert "n/a  it needs HTTP: " in shown
    assert shown.count("The client crashed") == 1
    assert "In 4 scenarios: " in shown


def test_a_whole_catalogue_keeps_the_findings_near_the_matrix(tmp_path):
    records = [record("success", scenario=f"s{number}") for number in range(61)]
    save(tmp_path, [*records, record("success", groups=["probe"])])
    shown = report(tmp_path).stdout
    assert "Every client passed (worked): 61 in core" in shown
    hint = f"What each client supports: mcp-spar report {tmp_path} --scenario probe"
    assert "".join(hint.split()) in "".join(shown.split())
    assert "Lists tools" not in shown
    assert "Lists tools" in report(tmp_path, "--scenario", "probe").stdout


def test_a_quotation_that_differs_does_not_split_a_finding(tmp_path):
    shown = flat(report(save(tmp_path, [record(s, "warn") for s in ("http403", "http503")])).stdout)
    assert shown.count("WARN") == 1
    assert "The server explained why it refused a request, and that did not reach" in shown
    assert "In 2 scenarios: http403, http503" in shown


def test_a_finding_of_one_scenario_keeps_its_quotation(tmp_path):
    records = [record("http403", "warn"), record("http503", "warn", transport="stdio")]
    records[1].scenario = "http403"
    assert 'The server said "' in flat(report(save(tmp_path, records)).stdout)


def test_many_reasons_for_na_are_folded_but_can_be_had(tmp_path):
    faults = [{"type": "reset"}, {"type": "close-port"}, {"type": "http-reply", "status": 503}]
    records = [record("success", scenario=f"t{n}", skipped=f"it has no {n}") for n in range(6)]
    for number, fault in enumerate(faults):
        made = record("success", scenario=f"s{number}", transport="stdio")
        made.definition["rules"] = [{"fault": fault}]
        made.skipped = f"the {fault['type']} fault needs HTTP"
        records.append(made)
    shown = report(save(tmp_path, records)).stdout
    assert "n/a  the scenario needs HTTP: s0 and 2 more\nn/a  it has no 0: t0" in shown
    assert "n/a  the reset fault needs HTTP: s0" in report(tmp_path, "--scenario", "s0").stdout


def test_a_client_that_could_not_run_is_one_finding(tmp_path):
    broken = {"problem": "It would not install.", "steps": [], "trace": []}
    records = [record("success", scenario=f"s{number}", **broken) for number in range(12)]
    shown = report(save(tmp_path, records)).stdout
    assert shown.count("It would not install.") == 1
    assert "? inconclusive" in shown


@pytest.mark.parametrize("form", ["terminal", "markdown"])
@pytest.mark.parametrize(
    ("count", "repeat", "words", "is_shown"),
    [
        (2, [], [], True),
        (9, [], [], False),
        (9, [], ["--steps"], True),
        (9, [], ["--scenario", "s3"], True),
        (9, ["--upstream", "URL"], [], True),
    ],
)
def test_passing_steps_are_shown_when_they_are_the_point(
    tmp_path, form, count, repeat, words, is_shown
):
    records = [
        record("success", scenario=f"s{n}", repeat=repeat, is_exact=False) for n in range(count)
    ]
    shown = flat(report(save(tmp_path, records), "--format", form, *words).stdout)
    assert ("Write accepted." in shown) == is_shown


def test_a_host_step_says_what_the_model_and_the_user_got(tmp_path):
    host = record("http403", kind="host")
    answer = host.steps[2].answer
    answer.error_flag, answer.told_user = False, "The tool failed."
    shown = flat(report(save(tmp_path, [host])).stdout)
    assert "call hello_read: error, not marked as an error The model got: " in shown
    assert "The user was told: The tool failed." in shown


def test_an_unknown_filter_names_the_nearest(tmp_path):
    done = report(save(tmp_path, [record("http403")]), "--scenario", "http430", status=2)
    assert "Did you mean 'http403'?" in done.stderr


def test_markdown_is_cut_to_what_a_job_summary_takes(tmp_path, monkeypatch):
    monkeypatch.setattr("mcp_spar.report.markdown._MOST_BYTES", 300)
    shown = report(save(tmp_path, [record("http403", "warn")]), "--format", "markdown").stdout
    assert len(shown) < 400 and shown.endswith("`report.html` has all of it.\n")
