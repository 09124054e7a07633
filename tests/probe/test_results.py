from datetime import date

import pytest

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.probe.results import hand_result, read_result, results_in, write_result
from tests.probe.dialogue import Dialogue


def result_of(method="tools/list", client="cursor", tester="qa"):
    return hand_result(Dialogue().ask(method).report, client, tester)


@pytest.mark.parametrize(
    ("client", "tester", "stem"),
    [
        ("VS Code 1.99", "QA's Desk", "vs-code-1.99-qa-s-desk"),
        ("../../etc", "/home/you/bin/me", "etc-me"),
        ("a/b\\c:*?", "qa@example.com", "a-b-c-qa"),
        ("..", "\n", "unnamed-unnamed"),
        ("通义", "Zoë", "通义-zoë"),
        ("x" * 500, "-rf", "x" * 57 + "-rf"),
    ],
)
def test_odd_names_make_safe_files(tmp_path, client, tester, stem):
    page = write_result(result_of(client=client, tester=tester), tmp_path)
    assert page == tmp_path / f"{stem}-{date.today()}.md"
    assert "/home" not in page.read_text(encoding="utf-8")


def test_a_name_cannot_become_markup(tmp_path):
    page = write_result(result_of(client="<img src=x> [a](b)"), tmp_path).read_text()
    assert page.startswith("# MCP probe: &lt;img src=x&gt; \\[a\\](b)\n")


def test_an_earlier_result_is_kept(tmp_path):
    first = write_result(result_of("tools/list"), tmp_path)
    second = write_result(result_of("ping"), tmp_path)
    assert second.stem == f"{first.stem}-2"
    assert read_result(first) == result_of("tools/list")
    assert write_result(result_of("ping"), tmp_path) == second
    assert len(list(tmp_path.iterdir())) == 4


def test_results_are_found_among_other_files(tmp_path):
    write_result(result_of(), tmp_path / "results")
    (tmp_path / "package.json").write_text("{}")
    assert results_in(tmp_path) == results_in(tmp_path / "results") == [result_of()]


def test_a_damaged_or_newer_result_is_named(tmp_path):
    twin = write_result(result_of(), tmp_path).with_suffix(".json")
    text = twin.read_text()
    for old, new, problem in (('"yes"', '"sure"', "not a result"), (": 1,", ": 2,", "newer")):
        twin.write_text(text.replace(old, new))
        with pytest.raises(InputError, match=problem):
            results_in(tmp_path)


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "results").touch()
    with pytest.raises(WorkError, match="--out"):
        write_result(result_of(), tmp_path / "results")


def test_a_newer_result_of_another_shape_is_called_newer(tmp_path):
    (tmp_path / "a.json").write_text('{"format": 2, "driven": "hand", "features": []}')
    with pytest.raises(InputError, match="written by a newer mcp-spar"):
        results_in(tmp_path)
