"""`call` against servers that we did not write."""

import json
from contextlib import ExitStack

import pytest

from tests.interop.servers import COMMANDS, listening
from tests.support.command import spar_command

SCRIPT = 'list\ncall echo {"message": "héllo"}\ncall echo {}\nno/such-method\n'


@pytest.mark.parametrize(
    ("name", "transport", "options", "revision"),
    [
        ("python-sdk", "stdio", ["--revision", "modern"], "2026-07-28"),
        ("python-sdk", "http", [], "2026-07-28"),
        ("python-sdk", "http", ["--revision", "2025-03-26"], "2025-03-26"),
        ("python-sdk-1", "stdio", [], "2025-11-25"),
        ("python-sdk-1", "http", [], "2025-11-25"),
        ("python-sdk-1", "sse", [], "2025-11-25"),
        ("ts-sdk", "stdio", ["--revision", "modern"], "2026-07-28"),
        ("ts-sdk", "stdio", ["--revision", "legacy"], "2025-11-25"),
        ("ts-sdk", "http", [], "2026-07-28"),
        ("everything", "stdio", [], "2025-11-25"),
        ("everything", "http", [], "2025-11-25"),
        ("everything", "sse", [], "2025-11-25"),
    ],
)
def test_lists_calls_and_reports_errors(name, transport, options, revision):
    with ExitStack() as stack:
        if transport == "stdio":
            where = ["--", *COMMANDS[name]]
        else:
            where = ["--url", stack.enter_context(listening(name, transport))]
        done = spar_command("call", "--json", "--script", "-", *options, *where, input=SCRIPT)
    assert done.returncode == 1, done.stderr
    offer, echoed, refused, unknown = map(json.loads, done.stdout.splitlines())
    assert offer["outcome"] == "result"
    assert (offer["result"]["revision"], offer["result"]["transport"]) == (revision, transport)
    assert "echo" in [tool["name"] for tool in offer["result"]["tools"]]
    assert echoed["result"]["content"][0]["text"] == "Echo: héllo"
    assert refused["outcome"] == "tool-error"
    assert unknown["outcome"] == "protocol-error"


def test_shows_the_other_kinds_of_content():
    script = """
        call get-tiny-image
        read demo://resource/dynamic/text/1
        prompt args-prompt {"city": "Oslo"}
    """
    done = spar_command("call", "--script", "-", "--", *COMMANDS["everything"], input=script)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[image: image/png, " in done.stdout
    assert "Resource 1: " in done.stdout
    assert "user: What's weather in Oslo?" in done.stdout
