"""Pinned hosts that the test starts apart, as a person would, beside their built-in drivers."""

import asyncio
import json

import pytest

from mcp_spar.clients.base import ConversationSetup
from mcp_spar.clients.hosts.host import fresh_folders
from mcp_spar.clients.hosts.session import FIRST_MESSAGE, HostSetup
from mcp_spar.clients.registry import make_client
from tests.support.by_hand import by_hand
from tests.support.command import SPAR, run_cells, spar_command

HOSTS = ["opencode", "claude-code", "codex"]
TOOLS = """
[[tools]]
name = "save.note"
description = "%s"
inputSchema = { type = "object", properties = { pair = { type = "array" } } }
annotations = { readOnlyHint = true }
""" % ("Saves a note. " * 400)


def sent_one_message(name, terminal, folder):
    """The command's output. The host's settings are those that its driver would write."""

    async def use_the_host():
        await (host := make_client(name)).prepare()
        connect = {"url": terminal.url}
        talk = ConversationSetup(folder=folder, connect=connect, server_name=terminal.server)
        home, work, env = fresh_folders(talk, host.node)
        session = host.session(HostSetup(talk, host.command, env, home, work, terminal.model))
        session.is_calling_server = True  # The person allows each call.
        try:
            await session.open()
            await session.send(FIRST_MESSAGE)
            return await asyncio.to_thread(terminal.output)
        finally:
            session.kill()
            await session.child.stop()

    return asyncio.run(use_the_host())


@pytest.mark.parametrize("name", HOSTS)
def test_check_finds_what_the_built_in_driver_finds(name, tmp_path):
    (scenario := tmp_path / "notes.toml").write_text(TOOLS)
    words = ("--format", "json", "--", *SPAR, "serve", scenario)
    with by_hand("check", "--name", name, *words) as terminal:
        reports = [sent_one_message(name, terminal, tmp_path)]
    reports.append(spar_command("check", "--client", name, "--no-rehearsal", *words).stdout)
    own, built_in = (
        sorted((f["kind"], f["severity"], f["message"]) for f in json.loads(report)["findings"])
        for report in reports
    )
    assert own == built_in != []


@pytest.mark.parametrize("name", HOSTS)
def test_run_gives_the_verdict_of_the_built_in_driver(name, tmp_path):
    with by_hand("run", "http403", "--out", tmp_path / "own") as terminal:
        sent_one_message(name, terminal, tmp_path)
    cells = json.loads((tmp_path / "own" / "results.json").read_text())["cells"]
    cells += run_cells(tmp_path / "built-in", "http403", "--client", name)[:1]
    own, built_in = (
        (cell["verdict"], {c["id"] for c in cell["checks"] if c["verdict"] in ("fail", "warn")})
        for cell in cells
    )
    assert own == built_in
