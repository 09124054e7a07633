from xml.etree import ElementTree

import pytest

from tests.support.command import run_cells
from tests.support.saved_runs import (
    EXAMPLE,
    SCENARIOS,
    flat,
    real_run,
    record,
    report,
    results,
    save,
)


def verdicts(merged):
    return [(cell["scenario"], cell["verdict"]) for cell in merged["cells"]]


def test_shards_add_up_to_the_whole_run(tmp_path):
    words = (*SCENARIOS, "--client-command", EXAMPLE, "--transport", "http", "--timeout", "60")
    shards = [tmp_path / "shards" / f"spar-{index}" for index in (1, 2)]
    sizes = [len(run_cells(s, *words, "--shard", f"{s.name[-1]}/2")) for s in shards]
    assert sizes == [3, 3]
    report(tmp_path / "shards", "--out", tmp_path / "merged")
    for merged in (results(*shards), results(tmp_path / "merged")):
        assert verdicts(merged) == verdicts(results(real_run()))
        assert merged["complete"]
        assert "notes" not in merged
    assert (tmp_path / "merged" / "report.html").exists()
    assert "only shard 1/2" in report(shards[0]).stdout
    assert "nothing changed" in report(*shards, "--against", real_run()).stdout


def test_a_missing_shard_is_named_and_never_green(tmp_path):
    for index in (1, 3):
        save(tmp_path / str(index), [record("success", scenario=f"s{index}")], shard=f"{index}/3")
    merged = results(tmp_path)
    assert (merged["complete"], merged["notes"]) == (False, ["Missing 1 shard: 2/3."])
    junit = report(tmp_path, "--format", "junit", "--fail-on", "fail", status=3).stdout
    assert ElementTree.fromstring(junit).get("errors") == "1"


def test_a_shard_of_another_run_does_not_stand_in_for_a_missing_one(tmp_path):
    for client, index in (("a", 1), ("a", 2), ("b", 1)):
        records = [record("success", client=client, scenario=f"s{index}")]
        save(tmp_path / f"{client}{index}", records, shard=f"{index}/2", whole=[client])
    assert results(tmp_path)["notes"] == [f"Missing 1 shard of the run in {tmp_path / 'b1'}: 2/2."]


def test_a_folder_of_shards_with_only_one_left_is_not_complete(tmp_path):
    shard = save(tmp_path / "1", [record("success")], shard="1/2")
    report(shard, "--fail-on", "fail", status=0)
    report(tmp_path, "--fail-on", "fail", status=3)


def test_a_shard_that_was_run_again_makes_the_run_whole(tmp_path):
    records = [record("success"), record("http403")]
    cut = save(tmp_path / "cut", records[:1], planned=2, shard="1/1")
    assert not results(cut)["complete"]
    assert results(cut, save(tmp_path / "again", records, shard="1/1"))["complete"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_copy_of_a_cell_wins_and_the_other_is_mentioned(tmp_path, order):
    old = save(tmp_path / "old", [record("http403", "fail", started=1.0)])
    new = save(tmp_path / "new", [record("http403", started=2.0)])
    broken = save(tmp_path / "broken", [record("http403", started=3.0, problem="No Node.")])
    merged = results(*[old, new, broken][::order])
    assert verdicts(merged) == [("http403", "pass")]
    assert "is pass, but was inconclusive, fail in another run" in merged["notes"][1]


def test_one_run_named_twice_is_read_once():
    assert results(real_run(), real_run() / "results.json") == results(real_run())


def test_differently_shaped_cells_are_both_kept(tmp_path):
    save(tmp_path / "in" / "a", [record("http403")])
    save(tmp_path / "in" / "b", [record("http403", shaping=["--at", "discovery"])])
    report(tmp_path / "in", "--out", tmp_path / "out")
    assert len(results(tmp_path / "out")["cells"]) == 2


def test_out_is_not_taken_for_a_file(tmp_path):
    done = report(real_run(), "--format", "html", "--out", tmp_path / "page.html", status=2)
    assert "--out names a folder" in done.stderr
    assert not (tmp_path / "page.html").exists()


def test_out_refuses_a_run_that_is_being_read(tmp_path):
    save(tmp_path / "a", [record("http403"), record("success")])
    done = report(tmp_path, "--scenario", "success", "--out", tmp_path / "a", status=2)
    assert "one of the runs being read" in done.stderr
    assert len(results(tmp_path)["cells"]) == 2


@pytest.fixture
def two_runs(tmp_path):
    moves = {
        "broke": (None, "fail"),
        "mended": ("fail", "warn"),
        "same": ("warn", "warn"),
        "undecided": ("fail", "inconclusive"),
        "text": (None, None),
    }
    old, new = (
        [record("http403", move[side], scenario=name, version=v) for name, move in moves.items()]
        for side, v in enumerate(("1.9", "1.10"))
    )
    new[-1].steps[2].answer.seen += " Try later."
    old.append(record("success", scenario="gone", version="1.9"))
    new.append(record("success", scenario="fresh", version="1.10"))
    return save(tmp_path / "new", new), save(tmp_path / "old", old)


def test_two_versions_are_compared_across_runs_and_within_one(two_runs):
    new, old = two_runs
    for words in ((new, "--against", old), (new, old, "--against", "sdk@1.9")):
        found = results(*words)["comparison"]
        assert [(c["scenario"], c["change"]) for c in found["changes"]] == [
            ("broke", "worse"),
            ("mended", "better"),
            ("undecided", "changed"),
            ("text", "reworded"),
        ]
        assert found["changes"][0]["before"]["version"] == "1.9"
        assert "Step 1, call hello_read: error -> crash." in found["changes"][0]["differences"]
        assert found["changes"][3]["wording"]["after"].endswith("Try later.")
        assert found["same"] == 1
        assert [cell["scenario"] for cell in found["added"] + found["removed"]] == ["fresh", "gone"]


@pytest.mark.parametrize("form", ["terminal", "markdown", "html"])
def test_every_format_sums_up_a_comparison(two_runs, form):
    shown = flat(report(two_runs[0], "--against", two_runs[1], "--format", form).stdout)
    assert "5 cells compared: 1 worse, 1 better, 1 changed, 1 reworded, 1 the same." in shown
    assert "Try later." in shown


def test_only_a_setback_fails_a_comparison(two_runs):
    words = (two_runs[0], "--against", two_runs[1], "--fail-on", "warn", "--format", "junit")
    root = ElementTree.fromstring(report(*words, status=1).stdout)
    assert [case.get("name") for case in root.findall(".//failure/..")] == ["broke [http]"]
    report(*words, "--scenario", "same", "--scenario", "mended", status=0)


def test_a_version_is_compared_with_itself_where_both_runs_have_it(tmp_path):
    both = [record("http403", "fail"), record("http403", version="2.0")]
    old = save(tmp_path / "old", both)
    new = save(tmp_path / "new", [both[0], record("http403", "warn", version="2.1")])
    (change,) = results(new, "--against", old)["comparison"]["changes"]
    assert (change["before"]["version"], change["version"]) == ("2.0", "2.1")


def test_ports_ids_and_times_are_not_changes(tmp_path):
    def run(name, port, digit):
        each = record("http403")
        each.steps[2].answer.seen += (
            f" at http://127.0.0.1:{port}/mcp, id {digit * 8}-aaaa-bbbb-cccc-{digit * 12}."
            f" Wall time: 0.{digit} seconds"
        )
        return save(tmp_path / name, [each])

    shown = report(run("a", 40001, "1"), "--against", run("b", 5002, "2")).stdout
    assert "1 cell compared: nothing changed." in shown


def test_an_unknown_version_to_compare_with_is_refused(two_runs):
    done = report(*two_runs, "--against", "sdk@1.8", status=2)
    assert "Did you mean 'sdk@1.9'?" in done.stderr
