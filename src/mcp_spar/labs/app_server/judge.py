"""Decides whether a conversation succeeded. The turn, stdout and the exit are judged apart."""

from collections.abc import Iterator

import msgspec

from mcp_spar.base.text import excerpt
from mcp_spar.labs.app_server.session import Conversation
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.failures import how_it_ended


class Problem(msgspec.Struct, frozen=True):
    kind: str
    message: str


def problems_in(conversation: Conversation) -> list[Problem]:
    """An empty list means success."""
    return [
        *_result_problems(conversation),
        *_stdout_problems(conversation),
        *_exit_problems(conversation),
    ]


def _result_problems(conversation: Conversation) -> Iterator[Problem]:
    turn = conversation.turn
    others = {
        key: t for key, t in conversation.events.turns.items() if key != conversation.requested
    }
    if conversation.failure is not None:
        ended = [key for key, other in others.items() if other.status is not None]
        if conversation.requested is not None and ended:
            yield Problem(
                "wrong-turn",
                f"A different turn ended ({ended[0][1]} in thread {ended[0][0]}). "
                f"The requested turn, {conversation.requested[1]}, never did.",
            )
        yield _cut_short(conversation.failure, conversation.driver.awaited)
    elif conversation.servers is not None:
        if not conversation.servers:
            yield Problem("no-servers", "It lists no MCP server.")
        for server in conversation.servers:
            if server.get("toolsError"):
                error = server["toolsError"]
                yield Problem("tools-error", f"{server.get('name')} has a toolsError: {error}")
    elif turn.status != "completed":
        reason = f": {turn.error}" if turn.error else "."
        yield Problem("not-completed", f"The turn ended with status {turn.status}{reason}")
    elif not turn.text:
        elsewhere = any(other.text for other in others.values())
        aside = " The text that came belongs to another turn." if elsewhere else ""
        yield Problem("empty", f"The turn completed with no message text.{aside}")


def _cut_short(failure: failures.McpFailure, awaited: str) -> Problem:
    if isinstance(failure, failures.NoAnswer):
        message = f"Gave up on {awaited} after {failure.seconds:g} s, and stopped the process."
        return Problem("timeout", message)
    if isinstance(failure, failures.Exited):
        return Problem(
            "ended-early", f"The process {how_it_ended(failure.exit_code)} before {awaited}."
        )
    return Problem("bad-answer", f"In place of {awaited} came this. {failure}")


def _stdout_problems(conversation: Conversation) -> Iterator[Problem]:
    evidence = conversation.evidence
    if evidence.noise:
        more = f" (and {evidence.noise_count - 1} more)" if evidence.noise_count > 1 else ""
        line = excerpt(evidence.noise[0], 300)
        yield Problem("malformed", f"Its stdout had a malformed line{more}: {line}")
    if evidence.unfinished_line.strip():
        line = excerpt(evidence.unfinished_line, 300)
        yield Problem("malformed", f"Its stdout ended in the middle of a line: {line}")
    if evidence.strays and conversation.failure is None:
        line = excerpt(evidence.strays[0], 300)
        yield Problem("malformed", f"Its stdout had an answer to no request: {line}")


def _exit_problems(conversation: Conversation) -> Iterator[Problem]:
    if conversation.failure is not None:
        return
    code = conversation.evidence.exit_code
    if code is None:
        message = (
            "After the result, the process did not leave when its stdin closed. "
            "It had to be stopped, which is not a clean end."
        )
        yield Problem("stopped", message)
    elif code != 0:
        yield Problem("unclean-exit", f"The process {how_it_ended(code)} after the result.")
