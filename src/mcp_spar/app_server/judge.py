"""Decides whether a conversation succeeded. The turn, stdout and the exit are judged apart."""

from collections.abc import Iterator

import msgspec

from mcp_spar.app_server.session import Conversation
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.display import one_line


class Problem(msgspec.Struct, frozen=True):
    kind: str
    message: str


def problems_in(account: Conversation) -> list[Problem]:
    """None at all is a success."""
    return [*_of_result(account), *_of_stdout(account), *_of_exit(account)]


def _of_result(account: Conversation) -> Iterator[Problem]:
    turn = account.turn
    others = {key: t for key, t in account.events.turns.items() if key != account.requested}
    if account.failure is not None:
        ended = [key for key, other in others.items() if other.status is not None]
        if account.requested is not None and ended:
            yield Problem(
                "wrong-turn",
                f"A different turn ended ({ended[0][1]} in thread {ended[0][0]}). "
                f"The requested turn, {account.requested[1]}, never did.",
            )
        yield _cut_short(account.failure, account.awaited)
    elif account.servers is not None:
        if not account.servers:
            yield Problem("no-servers", "It lists no MCP server.")
        for server in account.servers:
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
        code = failure.exit_code
        how = "closed its stdin or stdout" if code is None else _how_it_ended(code)
        return Problem("ended-early", f"The process {how} before {awaited}.")
    return Problem("bad-answer", f"In place of {awaited} came this. {failure}")


def _of_stdout(account: Conversation) -> Iterator[Problem]:
    evidence = account.evidence
    if evidence.noise:
        more = f" (and {evidence.noise_count - 1} more)" if evidence.noise_count > 1 else ""
        line = one_line(evidence.noise[0])
        yield Problem("malformed", f"Its stdout had a malformed line{more}: {line}")
    if evidence.unfinished_line.strip():
        line = one_line(evidence.unfinished_line)
        yield Problem("malformed", f"Its stdout ended in the middle of a line: {line}")
    if evidence.strays and account.failure is None:
        line = one_line(evidence.strays[0])
        yield Problem("malformed", f"Its stdout had an answer to no request: {line}")


def _of_exit(account: Conversation) -> Iterator[Problem]:
    if account.failure is not None:
        return
    code = account.evidence.exit_code
    if code is None:
        message = (
            "After the result, the process did not leave when its stdin closed. "
            "It had to be stopped, which is not a clean end."
        )
        yield Problem("stopped", message)
    elif code != 0:
        yield Problem("unclean-exit", f"The process {_how_it_ended(code)} after the result.")


def _how_it_ended(code: int) -> str:
    return f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
