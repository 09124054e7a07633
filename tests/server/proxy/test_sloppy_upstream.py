"""An upstream whose replies are not UTF-8 JSON on one line."""

import json
import sys
from pathlib import Path

import pytest

import mcp_spar
from mcp_spar.protocol.target import StdioTarget
from mcp_spar.server.proxy.survey import survey
from mcp_spar.server.proxy.upstream import Upstream
from tests.support.command import ROOT, run_cells
from tests.support.peers import HttpCaller, text_of, tool_call

SLOPPY = (sys.executable, "-S", str(Path(__file__).parent / "fixtures" / "sloppy.py"))
CLEAR = ["bom", "cp1252", "nan", "pretty"]


@pytest.mark.parametrize("manner", CLEAR)
def test_a_clear_reply_of_a_command_is_passed_on(manner):
    with mcp_spar.serve(upstream=[*SLOPPY, manner]) as proxy:
        client = HttpCaller(proxy.url)
        client.handshake()
        assert text_of(client.ask(tool_call("read"))) == "Café"


@pytest.mark.parametrize("manner", CLEAR)
async def test_its_tools_are_found(manner):
    assert list(await survey(Upstream(StdioTarget((*SLOPPY, manner))))) == ["read"]


def test_a_fault_can_act_on_a_clear_reply_from_a_url():
    with mcp_spar.serve() as real, mcp_spar.serve(upstream=real.url) as proxy:
        real.set_rules(mcp_spar.Encoding(charset="utf-8-sig"))
        proxy.set_rules(mcp_spar.Patch(set={"/extra": 1}))
        response = HttpCaller(proxy.url).ask(tool_call("hello_read", modern=True))
    assert (text_of(response), response["result"]["extra"]) == ("Hello.", 1)


def test_an_unclear_reply_is_shown_and_no_client_is_blamed(tmp_path):
    client = f"{sys.executable} {ROOT / 'tests/reference_client/reference.py'}"
    words = ("--client-command", client, "--timeout", "2", "--tool", "read", "--", *SLOPPY, "repr")
    for cell in run_cells(tmp_path, *words, status=3):
        assert cell["verdict"] == "inconclusive"
        assert "{'jsonrpc': '2.0', 'id':" in json.dumps(cell)
