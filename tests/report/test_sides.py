import html
import json

import pytest

from mcp_spar.judge.verdicts import judge
from mcp_spar.report.sides import sides_of
from tests.support.saved_runs import record

WORDS = 'Say "no" to C:\\new\nline two: é 😀 <b>it\'s</b>'


@pytest.mark.parametrize(
    "escape",
    [str, repr, json.dumps, html.escape, lambda text: json.dumps(json.dumps(text))],
    ids=["plain", "python", "json", "html", "json-twice"],
)
def test_the_servers_words_are_marked_through_quotes_and_line_breaks(escape):
    made = record("success", kind="host")
    made.trace[-1]["payload"]["result"]["content"][0]["text"] = WORDS
    made.steps[-1].answer.seen = f"Before {escape(WORDS)} after"
    sides = list(sides_of(judge(made)))[-1]
    assert sides.sent[1::2] == [json.dumps(WORDS, ensure_ascii=False)[1:-1]]
    assert [(piece[:3], piece[-1]) for piece in sides.seen[1::2]] == [
        ("Say", escape(">").strip("\"'\\")[-1])
    ]
