"""A finding stands alone, and a quote shows the part that matters."""

import pytest

from mcp_spar.judge.differences.wording import last_line, quote
from mcp_spar.report.compare import compare
from mcp_spar.report.findings import findings_by_client
from mcp_spar.report.model import Report
from tests.reference_client.client import ReferenceClient
from tests.reference_client.flaws.errors import GivesNoCause
from tests.reference_client.trials import Trial, judged


class LosesTheSecondCall(ReferenceClient):
    async def op_call(self, op):
        answer = await super().op_call(op)
        is_write = op["tool"] == "hello_write"
        return (
            {"outcome": "error", "seen": "Lost."} if is_write else {"seen": f"> {answer['seen']}"}
        )


def report_of(client, *scenarios):
    cells = list(judged([Trial(client, name, "http") for name in scenarios]).values())
    for cell in cells:
        cell.record.version = "1"  # `judged` numbers its trials there.
    return Report(cells)


def test_findings_merge_only_if_the_trigger_is_the_same():
    report = report_of(GivesNoCause, "http403", "http503", "rpc-error", "html-reply", "sse-cut")
    (findings,) = findings_by_client(report).values()
    merged = sorted(sorted(cell.record.scenario for cell in found.cells) for found in findings)
    assert merged == [["html-reply"], ["http403", "http503"], ["rpc-error"], ["sse-cut"]]


def test_a_comparison_quotes_the_step_whose_grade_changed():
    after, before = (report_of(c, "success") for c in (LosesTheSecondCall, ReferenceClient))
    (change,) = compare(after, before).changes
    assert (change.wording.step, change.wording.after) == ("Step 2, call hello_write", "Lost.")


def test_a_long_quote_keeps_its_end():
    shown = quote("Transport error: " + "Worker<Inner> " * 500 + "connection reset by peer")
    assert shown.startswith('"Transport error:') and shown.endswith('connection reset by peer"')
    assert len(shown) < 320


@pytest.mark.parametrize(
    ("output", "line"),
    [
        (
            'Traceback (most recent call last):\n  File "a.py"\n    x()\nKeyError: 1\n',
            "KeyError: 1",
        ),
        ("file.js:1\n  ^\nTypeError: no\n    at main (file.js:1)\n\nNode.js v22", "TypeError: no"),
        ("log\npanic: nil map\n\ngoroutine 1:\nmain.main()", "panic: nil map goroutine 1:"),
    ],
)
def test_a_crash_is_quoted_by_the_line_that_names_its_error(output, line):
    assert last_line(output) == line


@pytest.mark.parametrize(
    ("said", "kind"), [("KeyError: 'id'", "changed"), ("httpx.ReadError: reset", "reworded")]
)
def test_a_crash_with_another_exception_is_a_change(said, kind):
    before, after = (report_of(ReferenceClient, "success") for _ in range(2))
    for report, text in ((before, "ReadError: lost"), (after, said)):
        answer = report.cells[0].record.steps[-1].answer
        answer.outcome, answer.seen = "crash", text
    assert [change.kind for change in compare(after, before).changes] == [kind]
