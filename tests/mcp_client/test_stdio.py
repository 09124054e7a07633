import errno
import sys
from pathlib import Path

import psutil
import pytest

from mcp_spar.mcp_client import StdioTarget, connect, connector, failures
from mcp_spar.process.child import is_alive
from mcp_spar.protocol.revisions import REVISIONS
from tests.support.command import SPAR, eventually

ODD_SERVER = [sys.executable, "-IS", str(Path(__file__).with_name("odd_server.py"))]


def odd(*oddities):
    return StdioTarget([*ODD_SERVER, *oddities])


def python(code):
    return StdioTarget([sys.executable, "-ISc", code])


async def failure_of(target, **options):
    with pytest.raises(failures.McpFailure) as caught:
        async with connect(target, **options) as connection:
            await connection.list_all("tools")
    return caught.value


@pytest.mark.parametrize("revision", REVISIONS)
async def test_finds_the_one_revision_that_a_server_speaks(revision):
    async with connect(StdioTarget([*SPAR, "serve", "--revision", revision])) as connection:
        assert connection.greeting.revision.name == revision
        assert connection.greeting.server_info["name"] == "mcp-spar"
        assert (await connection.call_tool("hello_read"))["content"][0]["text"] == "Hello."


@pytest.mark.parametrize(
    "oddity", ["refuses", "ignores-probe", "dies-on-probe", "agrees", "idless"]
)
async def test_falls_back_however_a_legacy_server_takes_the_probe(oddity, monkeypatch):
    monkeypatch.setattr(connector, "PROBE_SECONDS", 0.1 if oddity == "ignores-probe" else 30)
    log = []
    async with connect(odd(oddity), observer=log.append) as connection:
        assert connection.greeting.revision.name == "2025-11-25"
        names = [tool["name"] for tool in await connection.list_all("tools")]
    assert names == ["tool1", "tool2", "tool3"]
    assert [entry.kind for entry in log].count("note") == 1


async def test_a_modern_server_that_starts_slowly_is_still_found(monkeypatch):
    monkeypatch.setattr(connector, "PROBE_SECONDS", 0.001)
    log, target = [], StdioTarget([*SPAR, "serve", "--revision", "2026-07-28"])
    async with connect(target, observer=log.append) as connection:
        assert connection.greeting.revision.modern
        assert "No answer to server/discover" in next(e.payload for e in log if e.kind == "note")
        assert await connection.list_all("tools")


async def test_a_missing_program_and_a_missing_folder_differ(tmp_path):
    failure = await failure_of(StdioTarget([str(tmp_path / "absent")]))
    assert (type(failure), failure.errno) == (failures.LaunchFailed, errno.ENOENT)
    failure = await failure_of(StdioTarget(ODD_SERVER, cwd=str(tmp_path / "nowhere")))
    assert f"in {tmp_path / 'nowhere'}" in str(failure)


async def test_a_crash_keeps_its_code_its_stderr_and_its_noise_once():
    failure = await failure_of(python("import sys; print('Starting'); sys.exit('No key')"))
    assert (type(failure), failure.exit_code) == (failures.Exited, 1)
    assert (failure.evidence.noise, failure.evidence.stderr.strip()) == (["Starting"], "No key")


async def test_a_flood_of_noise_does_not_hold_off_the_timeout():
    failure = await failure_of(python("while True: print('x' * 999)"), timeout=0.3)
    assert isinstance(failure, failures.NoAnswer)
    assert len(failure.evidence.noise) <= 20


@pytest.mark.parametrize(
    ("oddity", "kind", "words"),
    [
        ("ancient", failures.NoCommonRevision, "1999-01-01"),
        ("no-version", failures.BadHandshake, "protocolVersion"),
        ("loop", failures.EndlessList, "twice"),
        ("endless", failures.EndlessList, "after 1000 pages"),
    ],
)
async def test_failures_are_typed(oddity, kind, words):
    failure = await failure_of(odd(oddity))
    assert type(failure) is kind
    assert words in str(failure)


async def test_a_chosen_revision_is_not_negotiated_away():
    target = StdioTarget([*SPAR, "serve", "--revision", "2026-07-28"])
    failure = await failure_of(target, revision="2025-06-18")
    assert (failure.ours, failure.theirs) == (("2025-06-18",), ("2026-07-28",))


async def test_answers_a_ping_and_refuses_the_rest():
    async with connect(odd()) as connection:
        pong, refusal = (await connection.call_tool("asks"))["answers"]
    assert pong == {"jsonrpc": "2.0", "id": "theirs", "result": {}}
    assert refusal["error"]["code"] == -32601
    assert connection.evidence.refused == ["sampling/createMessage"]


async def test_an_oversized_answer_fails_only_its_request():
    async with connect(odd()) as connection:
        with pytest.raises(failures.BadReply, match="32 MiB"):
            await connection.call_tool("huge")
        assert await connection.call_tool("echo", {"a": 1}) == {"a": 1}


async def test_an_exit_is_seen_though_a_grandchild_holds_stdout_and_none_is_left():
    with pytest.raises(failures.Exited) as caught:
        async with connect(odd()) as connection:
            grandchild = psutil.Process((await connection.call_tool("spawns"))["pid"])
            await connection.call_tool("dies")
    assert (caught.value.method, caught.value.exit_code) == ("tools/call", 1)
    eventually(lambda: not is_alive(grandchild))


async def test_a_server_that_stays_is_stopped_and_its_last_words_are_read():
    async with connect(odd("stays")) as connection:
        pass
    assert (connection.evidence.exit_code, connection.evidence.noise) == (None, ["goodbye"])


async def test_a_raw_line_may_go_unanswered():
    async with connect(odd()) as connection:
        connection.timeout = 0.05
        assert await connection.send_raw(b"not json") is None
        connection.timeout = 30
        assert await connection.call_tool("echo", {"a": 1}) == {"a": 1}


async def test_a_legacy_list_may_end_with_an_empty_cursor():
    async with connect(odd("empty-cursor")) as connection:
        assert await connection.list_all("tools") == [{"name": "tool1"}]
