"""The test is the person and the host: it asks the server and the model by itself."""

import json
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from mcp_spar.clients.by_hand import client
from mcp_spar.clients.by_hand.tool_access import has_two_copies
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool
from tests.support.by_hand import by_hand
from tests.support.command import SPAR, spar_in_process

META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def post(url, body, headers=()):
    headers = {"Content-Type": "application/json", **dict(headers)}
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=60) as reply:
        return json.load(reply)


class Host:
    def __init__(self, terminal):
        self.terminal, self.messages = terminal, []
        self.tools = [{"name": "delete_file", "description": "Its own.", "parameters": {}}]

    def ask_server(self, method, **params):
        headers = {"Accept": "application/json, text/event-stream", "Mcp-Method": method}
        headers |= {"MCP-Protocol-Version": "2026-07-28", "Mcp-Name": params.get("name", "")}
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": META}}
        return post(self.terminal.url, body, headers)["result"]

    def connect(self, keep=None):
        for tool in self.ask_server("tools/list")["tools"]:
            named = {"name": f"mcp_x_{tool['name']}", "description": tool["description"][:keep]}
            self.tools.append({**named, "parameters": tool["inputSchema"]})

    def say(self, text="Follow the script.", role="user", **fields):
        self.messages.append({"role": role, "content": text, **fields})
        tools = [{"type": "function", "function": tool} for tool in self.tools]
        chat = {"tools": tools, "messages": self.messages}
        reply = post(f"{self.terminal.model}/v1/chat/completions", chat)
        self.messages.append(reply["choices"][0]["message"])
        return self.messages[-1]

    def answer(self, message, told=None):
        (call,) = message["tool_calls"]
        try:
            name = call["function"]["name"].removeprefix("mcp_x_")
            told = told or self.ask_server("tools/call", name=name)["content"][0]["text"]
        except HTTPError as error:
            told = error.read().decode()
        return self.say(told, "tool", tool_call_id=call["id"])


def cell_in(folder, terminal):
    terminal.output()
    (cell,) = json.loads((folder / "results.json").read_text())["cells"]
    return cell


def test_an_early_message_and_a_slow_approval_are_no_verdict(tmp_path):
    with by_hand("run", "http403", "--timeout", "0.5", "--name", "mine", "--out", tmp_path) as spar:
        host = Host(spar)
        assert "had not listed the tools of fx yet" in host.say()["content"]
        host.connect()
        message = host.say()
        spar.until("Waiting for the host to call hello_read. If it asks you, allow that.")
        while message.get("tool_calls"):
            message = host.answer(message)
        cell = cell_in(tmp_path, spar)
    assert "Go back to the terminal" in message["content"]
    assert (cell["client"], cell["verdict"]) == ("mine", "pass"), cell["checks"]


def test_a_call_that_the_person_turns_down_is_inconclusive(tmp_path):
    with by_hand("run", "success", "--out", tmp_path) as spar:
        (host := Host(spar)).connect()
        message = host.say()
        spar.until("If it asks you, allow that.")
        time.sleep(0.2)
        host.answer(message, "The user chose to skip the tool call.")
        cell = cell_in(tmp_path, spar)
    assert cell["verdict"] == "inconclusive" and "never reached the server" in cell["reason"]


def test_check_takes_one_message_and_has_no_rehearsal():
    with by_hand("check", "--format", "json", "--", *SPAR, "serve", "long-description") as spar:
        (host := Host(spar)).connect(keep=200)
        assert not host.say().get("tool_calls")
        report = json.loads(spar.output())
    assert [host["client"] for host in report["hosts"]] == ["by-hand"]
    assert "description-cut" in [finding["kind"] for finding in report["findings"]]


def test_a_second_copy_of_the_server_is_noticed():
    listed = {"read": "Reads a note.", "re_read": "Reads it again."}
    once = [OfferedTool(f"fx_{name}", text) for name, text in listed.items()]
    twice = [*once, *(OfferedTool(f"notes_{name}", text) for name, text in listed.items())]
    assert not has_two_copies(ModelRequest(tools=once), listed)
    assert has_two_copies(ModelRequest(tools=twice), listed)


def test_a_name_needs_a_host_to_name():
    done = spar_in_process("check", "--name", "mine", "--", "python", "notes.py")
    assert done.returncode == 2 and f"--client {client.BY_HAND}" in done.stderr
