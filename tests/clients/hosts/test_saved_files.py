import json

import pytest

from mcp_spar.clients.hosts.saved_files import describe, named_in

RESULT = {"content": [{"type": "text", "text": 'One "é".\nTwo.'}]}


def test_only_files_in_the_conversations_folder_are_found(tmp_path):
    inside = tmp_path / "cell" / "out.txt"
    inside.parent.mkdir()
    for path in (inside, tmp_path / "other.txt"):
        path.touch()
    text = f"Saved to {inside}. See {inside.parent}/../other.txt and {inside.parent}/none.txt"
    assert named_in(text, inside.parent) == [inside.resolve()]


@pytest.mark.parametrize(
    ("saved", "result", "whole"),
    [
        ('<wrapper>\nOne "é".\nTwo.\n</wrapper>', RESULT, True),
        (json.dumps(RESULT["content"], indent=2), RESULT, True),
        ('{\n  "rows": [1, 2]\n}', {**RESULT, "structuredContent": {"rows": [1, 2]}}, True),
        ('One "é".\n', RESULT, False),
        ("Anything.", {}, False),
    ],
)
def test_whether_a_file_holds_the_whole_result(tmp_path, saved, result, whole):
    (path := tmp_path / "out.txt").write_text(saved, encoding="utf-8")
    facts = describe(path, result)
    assert (facts.whole, facts.text) == (whole, None if whole else saved)
