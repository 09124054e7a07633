import json

import pytest

from tests.support.saved_runs import record, report, save


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "Add --write-baseline"),
        ("", "is not valid JSON: line 1, column 1: it is empty"),
        ("[" * 5000, "is not valid JSON: nested deeper than 200 levels"),
        ('{"format": 2, "entries": {}}', "Upgrade mcp-spar"),
        ('{"name": "my-package"}', "is not a baseline"),
    ],
)
def test_a_bad_baseline_is_refused_and_left_alone(tmp_path, text, said):
    path, run = tmp_path / "known.json", save(tmp_path / "run", [record("success")])
    writing = []
    if text is not None:
        path.write_text(text)
        writing = ["--write-baseline"]
    assert said in report(run, "--baseline", path, *writing, status=2).stderr
    assert text is None or path.read_text() == text


def test_a_baseline_may_be_saved_by_another_editor(tmp_path):
    path, run = tmp_path / "known.json", save(tmp_path / "run", [record("http403", "warn")])
    report(run, "--baseline", path, "--write-baseline")
    text = json.dumps(json.loads(path.read_text()), indent=4)
    path.write_text(text, encoding="utf-16", newline="\r\n")
    report(run, "--baseline", path)
    path.write_text(text.replace('"warn"', '"warning"'))
    assert "findings[0].verdict" in report(run, "--baseline", path, status=2).stderr
