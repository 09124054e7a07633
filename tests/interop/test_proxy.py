"""The proxy, judged by the official suite and in front of a server that we did not write."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

import mcp_spar
from tests.support.command import ROOT, run_cells
from tests.support.conformance import SCORED, assert_conforms
from tests.support.fronts import OverHttp, OverStdio
from tests.support.peers import HttpPeer, text_of, tool_call

EVERYTHING = ROOT / ".tools/npm/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
NODE = shutil.which("node") or "node"
OVER_STDIO = [NODE, str(EVERYTHING), "stdio"]
# It has no option for its address, and would listen on all of them.
ON_LOOPBACK = """data:text/javascript,import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};"""


@pytest.fixture(scope="module")
def everything_url():
    command = [NODE, "--import", ON_LOOPBACK, EVERYTHING, "streamableHttp"]
    environment = {"PATH": os.environ["PATH"]}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
        try:
            port = next(line.split()[1] for line in server.stdout if line.startswith("port "))
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


@pytest.mark.parametrize("revision", SCORED)
def test_the_official_suite_scores_the_same_through_the_proxy(revision):
    with HttpPeer("--toolset", "conformance") as real, HttpPeer("--upstream", real.url) as proxy:
        unscored = assert_conforms(proxy.url, revision)
        assert "ERROR" not in proxy.stderr
    # As without the proxy, the suite complains only of the tasks extension, which we do not have.
    assert [name for name, said in unscored.items() if said and "tasks-" not in name] == []


@pytest.mark.parametrize("upstream", ["url", "command"])
@pytest.mark.parametrize("front", [OverHttp, OverStdio])
def test_in_front_of_server_everything(front, upstream, everything_url):
    second = mcp_spar.Rule(
        when=mcp_spar.When(tool="echo", nth=2), fault=mcp_spar.ToolErrorResult(message="Refused.")
    )
    with ExitStack() as stack:
        real = everything_url if upstream == "url" else OVER_STDIO
        proxy = stack.enter_context(mcp_spar.serve(second, upstream=real))
        client = front(proxy, stack)
        hello = client.handshake(capabilities={"sampling": {}})
        assert "everything" in hello["result"]["serverInfo"]["name"]

        def converse(call):
            """All that comes up to the response. It answers a request for sampling on the way."""
            receive, heard = client.open(call), []
            while not heard or "method" in heard[-1]:
                heard.append(message := receive())
                if message.get("method") == "sampling/createMessage":
                    answer = {"role": "assistant", "model": "m"}
                    answer["content"] = {"type": "text", "text": "Sampled."}
                    client.tell({"jsonrpc": "2.0", "id": message["id"], "result": answer})
            return heard

        echoes = [converse(tool_call("echo", {"message": "hi"}))[-1] for _ in range(3)]
        assert list(map(text_of, echoes)) == ["Echo: hi", "Refused.", "Echo: hi"]
        slow = tool_call("trigger-long-running-operation", {"duration": 0.1, "steps": 2})
        slow["params"]["_meta"] = {"progressToken": "p"}
        progress = [m["params"].get("progress") for m in converse(slow) if "params" in m]
        assert list(filter(None, progress)) == [1, 2]
        sampled = converse(tool_call("trigger-sampling-request", {"prompt": "Say it."}))
        assert "Sampled." in text_of(sampled[-1])


@pytest.mark.parametrize("upstream", ["url", "command"])
def test_real_clients_through_run(upstream, everything_url, tmp_path):
    real = ["--url", everything_url] if upstream == "url" else ["--", *OVER_STDIO]
    call = ["--tool", "echo", "--arguments", json.dumps({"message": "hi"})]
    cells = run_cells(tmp_path, "--client", "python-sdk", "--client", "ts-sdk", *call, *real)
    assert [cell["verdict"] for cell in cells] == ["pass"] * 4
    assert all("Echo: hi" in cell["steps"][0]["seen"] for cell in cells)
