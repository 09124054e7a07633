"""A stand-in for `codex app-server`, run as a script: fixture.py NAME. No model is involved."""

import json
import sys
import time
from typing import Any

# Each fixture, and what it does.
FIXTURES = {
    "complete": "completes the turn with a message",
    "approval": "asks for approval, and completes the turn once that is declined",
    "approval-failed": "asks for approval, and fails the turn once that is declined",
    "failed": "ends the turn with status failed",
    "empty": "completes the turn with no message text",
    "wrong-turn": "completes another turn, and leaves",
    "wrong-text": "completes the turn, with text from another turn",
    "trailing-malformed": "completes the turn, then writes a line that is not JSON",
    "trailing-exit": "completes the turn, then exits with code 7",
    "lingering": "completes the turn, and stays after its stdin is closed",
    "silent": "starts the turn and never ends it",
}

_THREAD, _TURN, _OTHER_TURN = "fixture-thread", "fixture-turn", "another-turn"
_LINGER_SECONDS = 60
_SERVER = {"name": "fixture", "tools": {"fixture_tool": {"name": "fixture_tool"}}, "resources": []}
_RESULTS: dict[str, dict[str, Any]] = {
    "initialize": {"userAgent": "mcp-spar-fixture"},
    "mcpServerStatus/list": {"data": [_SERVER], "nextCursor": None},
    "thread/start": {"thread": {"id": _THREAD}},
    "turn/start": {"turn": {"id": _TURN, "status": "inProgress"}},
}


def main(name: str) -> int:
    print(f"This is the fixture {name!r}, not Codex.", file=sys.stderr)
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        if "id" in request:
            _send(id=request["id"], result=_RESULTS[request["method"]])
        if request["method"] == "turn/start":
            _play_turn(name, request["params"]["input"][0]["text"])
            if name == "wrong-turn":
                break
    # These come only after stdin has closed, when a careless client has stopped looking.
    if name == "trailing-malformed":
        print('{"method": "fixture/cut-off', flush=True)
    elif name == "lingering":
        time.sleep(_LINGER_SECONDS)
    return 7 if name == "trailing-exit" else 0


def _play_turn(name: str, prompt: str) -> None:
    _notify("turn/started", turn={"id": _TURN, "status": "inProgress"})
    text, error = f"Fixture reply to: {prompt}", None
    if name.startswith("approval"):
        if not _is_declined():
            error = "The client did not decline the request."
        elif name == "approval-failed":
            error = "The fixture cannot go on without approval."
        text = "The fixture went on without running the command."
    elif name == "failed":
        error = "The fixture's model is out of order."
    elif name == "silent":
        return
    if name != "empty" and error is None:
        turn_id = _OTHER_TURN if name.startswith("wrong-") else _TURN
        _notify("item/agentMessage/delta", turnId=turn_id, itemId="message", delta=text)
        item = {"type": "agentMessage", "id": "message", "text": text}
        _notify("item/completed", turnId=turn_id, item=item)
    turn = {
        "id": _OTHER_TURN if name == "wrong-turn" else _TURN,
        "status": "failed" if error else "completed",
        "error": error and {"message": error},
    }
    _notify("turn/completed", turn=turn)


def _is_declined() -> bool:
    asked = {"threadId": _THREAD, "turnId": _TURN, "itemId": "command", "command": "echo fixture"}
    _send(id=0, method="item/commandExecution/requestApproval", params=asked)
    answer = json.loads(sys.stdin.buffer.readline() or "null")
    return bool(answer == {"id": 0, "result": {"decision": "decline"}})


def _notify(method: str, **params: Any) -> None:
    _send(method=method, params={"threadId": _THREAD, **params})


def _send(**message: Any) -> None:
    print(json.dumps(message), flush=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
