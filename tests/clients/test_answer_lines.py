"""A custom client's answers, printed in the many ways that real programs print JSON."""

import asyncio
import json
import sys

import pytest

from mcp_spar.clients.answer_lines import AnswerLines
from mcp_spar.clients.base import ClientUnusable
from mcp_spar.clients.lines import LineDriver
from mcp_spar.process.child import Child

ANSWER = {"outcome": "result", "seen": [{"text": 'café "}" {'}, {"n": 1}]}
LINE = json.dumps(ANSWER, ensure_ascii=False) + "\n"
INDENTED = json.dumps(ANSWER, indent=2) + "\n"
CLEAR = {
    "byte-order mark": LINE.encode("utf-8-sig"),
    "cp1252": LINE.encode("cp1252"),
    "utf-16": LINE.encode("utf-16"),
    "indented": INDENTED.encode(),
    "indented by nothing": json.dumps(ANSWER, indent=0).encode() + b"\n",
    "indented, with a mark and CRLF": INDENTED.replace("\n", "\r\n").encode("utf-8-sig"),
    "no newline": LINE.strip().encode(),
    "after a log line with an open brace": b"{ starting,\n" + LINE.encode(),
    "indented, after an open brace": b"{ starting\n" + INDENTED.encode(),
    "after a log line that quotes it": b"DEBUG " + LINE.encode() + LINE.encode(),
}


async def first_answer(printed):
    stream = asyncio.StreamReader()
    stream.feed_data(printed)
    return await asyncio.wait_for(anext(aiter(AnswerLines(stream))), 10)


@pytest.mark.parametrize("form", CLEAR)
async def test_a_clear_answer_is_accepted(form):
    assert await first_answer(CLEAR[form]) == ANSWER


async def test_nan_is_read_as_text():
    answer = await first_answer(b'{"outcome": "result", "seen": [NaN, -Infinity]}\n')
    assert answer["seen"] == ["NaN", "-Infinity"]


async def ending_after(printed):
    """How the conversation ends when the program prints this, and then nothing."""
    code = f"import sys; input(); print({printed!r}, flush=True); sys.stdin.read()"
    driver = LineDriver(await Child.start([sys.executable, "-S", "-c", code]))
    asking = asyncio.create_task(driver.perform({"op": "list"}))
    await asyncio.sleep(0)
    asking.cancel()
    return await driver.finish(30)


@pytest.mark.parametrize("line", ["{'outcome': 'result'}", '{"outcome": "result", "seen": "cut'])
async def test_an_unreadable_answer_is_shown_and_not_graded(line):
    with pytest.raises(ClientUnusable) as raised:
        await ending_after(line)
    assert str(raised.value).endswith(line)


async def test_a_log_line_does_not_excuse_a_silence():
    ending = await ending_after('{"level": "info"}')
    assert ending.stderr == '{"level": "info"}\n'
