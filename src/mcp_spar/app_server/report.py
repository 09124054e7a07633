"""A conversation and its problems, for a person or for a program."""

from typing import Any

import msgspec

from mcp_spar.app_server.judge import Problem
from mcp_spar.app_server.session import Conversation, Peer
from mcp_spar.call.problems import stderr_tail
from mcp_spar.call.screen import Screen
from mcp_spar.mcp_client.display import indented
from mcp_spar.protocol.headers import value_at
from mcp_spar.protocol.jsonrpc import Json


def as_json(peer: Peer, account: Conversation, problems: list[Problem]) -> Json:
    turn = account.turn
    about: Json = {"servers": account.servers}
    if account.requested is not None:
        about = {
            "turn": {"id": account.requested[1], "status": turn.status, "text": turn.text},
            "toolCalls": turn.tool_calls,
        }
    return {
        "success": not problems,
        "peer": peer.label,
        "fixture": peer.is_fixture,
        **about,
        "declined": account.declined,
        "exitCode": account.evidence.exit_code,
        "stopped": account.evidence.exit_code is None,
        "problems": msgspec.to_builtins(problems),
    }


def show(screen: Screen, account: Conversation, problems: list[Problem]) -> None:
    turn = account.turn
    lines = [line for server in account.servers or () for line in _server_lines(server)]
    for name, notice in account.statuses.items():
        error = f" ({notice['error']})" if notice.get("error") else ""
        lines.append(f"MCP server {name}: {notice.get('status')}{error}")
    lines += [f"Declined an approval request: {request}" for request in account.declined]
    lines += [f"Refused a request: {method}" for method in account.evidence.refused]
    lines += [f"Tool call {call}" for call in turn.tool_calls]
    if account.requested is not None and turn.status is not None:
        lines.append(f"Turn {account.requested[1]}: {turn.status}")
    if turn.text:
        lines.append(indented(turn.text))
    if lines:
        screen.result(screen.mask.text("\n".join(lines)))
    for problem in problems:
        screen.problem(problem.message)
    process_failed = account.failure is not None or account.evidence.exit_code != 0
    if process_failed and account.evidence.stderr.strip():
        screen.note(f"The end of its stderr:\n{stderr_tail(account.evidence, screen.mask)}")
    if not problems:
        screen.result("Success: its output was well formed, and it exited with code 0.")


def _server_lines(server: Json) -> list[str]:
    info = [value_at(server, ("serverInfo", key)) for key in ("name", "version")]
    called = f" ({' '.join(str(word) for word in info if word)})" if any(info) else ""
    tools = server.get("tools")
    rows = {
        "tools": sorted(tools) if isinstance(tools, dict) else [],
        "resources": _values(server.get("resources"), "uri"),
        "resourceTemplates": _values(server.get("resourceTemplates"), "uriTemplate"),
        "authStatus": _values([server], "authStatus"),
        "toolsError": _values([server], "toolsError"),
    }
    shown = [f"  {name}: {', '.join(values) or 'none'}" for name, values in rows.items()]
    return [f"MCP server {server.get('name')}{called}", *shown]


def _values(items: Any, key: str) -> list[str]:
    found = [value_at(item, (key,)) for item in items] if isinstance(items, list) else []
    return [str(value) for value in found if value is not None]
