"""What each host declares of its defaults, held against its real headless mode."""

import time
from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from mcp_spar.clients.hosts.session import FIRST_MESSAGE, OneMessageSession
from mcp_spar.clients.registry import make_client
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.plan import Cell, load_cases
from mcp_spar.scenarios.model import Step
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.trace.traffic import Traffic

HEADLESS = {
    "codex": ["exec", "--skip-git-repo-check"],
    "claude-code": ["-p"],
    "gemini-cli": ["-m", "gemini-2.5-flash", "-p"],
    "opencode": ["run", "--title", "Script"],
    "qwen-code": ["-p"],
    "copilot-cli": ["--no-auto-update", "--disable-builtin-mcps", "-p"],
    "goose": ["run", "--no-session", "-t"],
    "cline": ["--act", "--json"],
}
ANNOTATIONS = {
    "plain": {},
    "reads": {"readOnlyHint": True},
    "adds": {"destructiveHint": False},
    "local": {"openWorldHint": False},
    "adds_locally": {"destructiveHint": False, "openWorldHint": False},
    "repeatable": {"idempotentHint": True},
}
USUAL_APPROVAL = {"opencode": "runs", "goose": "runs", "qwen-code": "model-decides"}
# Several hosts cut a tool's name within this one.
LONG_NAME = "notes-of-the-department-of-very-long-names"
SLOW_START_SECONDS = 4


class Headless(OneMessageSession):
    """The host's own one-shot command. Its output is not read: the wire says what ran."""

    mode = "headless"
    first_request_at = None

    def __init__(self, driven, arguments):
        super().__init__(driven.setup, [*arguments, FIRST_MESSAGE], driven.env)
        self._driven = driven
        # Claude Code waits longer for `--mcp-config` than for what `claude mcp add` has saved.
        if (servers := self.setup.home / "mcp.json").exists():
            self.setup.write(".claude/.claude.json", servers.read_text())

    def on_event(self, event):
        raise LookupError

    def note_calls(self, call_ids):
        self.report(call_ids[0], "error")

    def side_reply(self, request):
        if request.tools:
            self.first_request_at = self.first_request_at or time.time()
        self._driven.approval = None
        reply = self._driven.side_reply(request)
        self.approval = self.approval or self._driven.approval
        return reply


async def prepared(host, *, headless, launcher=()):
    """The host and the list of its sessions. `launcher` goes before the server's command."""
    client, sessions = make_client(host), []
    await client.prepare()
    driven = client.session

    def session(setup):
        connect = setup.conversation.connect
        if launcher:
            connect = {**connect, "command": [*launcher, *connect["command"]]}
        as_by_default = replace(setup.conversation, connect=connect, starts_at_once=False)
        sessions.append(
            Headless(driven(replace(setup, conversation=as_by_default)), HEADLESS[host])
        )
        return sessions[-1]

    if headless:
        client.session = session
    return client, sessions


@pytest.fixture
def converse(scenario_file):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tools = [
        {"name": name, "description": f"It is {name}.", "inputSchema": schema, "annotations": hints}
        for name, hints in ANNOTATIONS.items()
    ]
    path = scenario_file(toolsets=[], tools=tools, steps=[{"list": "tools"}])
    (case,) = load_cases([str(path)], Shaping())

    async def run(client, steps, transport="http", name="my-notes"):
        cell = Cell(client, case, transport, 30, server_name=name, more_steps=lambda _: iter(steps))
        return await run_cell(cell, nullcontext)

    return run


def answers_of(record):
    assert record.problem is None
    return [done.answer for done in record.steps if done.step.call]


@pytest.mark.parametrize("host", HEADLESS)
async def test_who_approves_a_call_and_what_happens_with_nobody_there(host, converse):
    calls = [Step(call=name) for name in ANNOTATIONS]
    client, _ = await prepared(host, headless=False)
    record = await converse(client, calls, name=LONG_NAME)
    answers = answers_of(record)

    expected = [
        "runs"
        if any(enough.items() <= hints.items() for enough in client.annotations_that_run)
        else USUAL_APPROVAL.get(host, "asks")
        for hints in ANNOTATIONS.values()
    ]
    assert [(a.outcome, a.approval) for a in answers] == [("result", one) for one in expected]
    called = [exchange.tool for exchange in Traffic(record.trace).exchanges if exchange.tool]
    assert called == list(ANNOTATIONS)

    client, _ = await prepared(host, headless=True)
    unattended = [
        "hidden" if answer.outcome == "not-offered" else answer.approval or "refused"
        for answer in answers_of(await converse(client, calls))
    ]
    assert unattended == [client.unattended(approval) for approval in expected]


@pytest.mark.parametrize("host", HEADLESS)
async def test_whether_the_first_request_waits_for_a_slow_server(host, converse):
    script = f'sleep {SLOW_START_SECONDS}; exec "$@"'
    client, sessions = await prepared(host, headless=True, launcher=["sh", "-c", script, "sh"])
    record = await converse(client, [], "stdio")

    up_at = record.trace[0]["ts"] if record.trace else time.time()
    assert (sessions[0].first_request_at < up_at) == (client.first_request_seconds is not None)


@pytest.mark.parametrize("host", ["codex", "claude-code", "gemini-cli", "opencode", "qwen-code"])
async def test_a_long_conversation_in_which_the_host_may_refuse_arguments(host, converse):
    legal = [Step(call="plain", arguments={"n": n}) for n in range(105)]
    illegal = [Step(call="plain", arguments={"n": {"not": n}}) for n in range(6)]
    client, _ = await prepared(host, headless=False)
    answers = answers_of(await converse(client, [*illegal, *legal]))

    assert [answer.outcome for answer in answers[6:]] == ["result"] * len(legal)
    if host in ("gemini-cli", "qwen-code"):
        assert {(a.outcome, a.approval) for a in answers[:6]} == {("error", None)}
        assert all("must be integer" in answer.seen for answer in answers[:6])
