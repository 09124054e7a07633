"""A conversation and its problems, for a person or for a program."""

from typing import Any

import msgspec

from mcp_spar.call.problems import stderr_tail
from mcp_spar.call.screen import Screen
from mcp_spar.labs.app_server.judge import Problem
from mcp_spar.labs.app_server.session import AppServer, Conversation
from mcp_spar.mcp_client.display import indented
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, object_at, objects_at


def as_json(server: AppServer, conversation: Conversation, problems: list[Problem]) -> Json:
    turn = conversation.turn
    about: Json = {"servers": conversation.servers}
    if conversation.requested is not None:
        about = {
            "turn": {"id": conversation.requested[1], "status": turn.status, "text": turn.text},
            "toolCalls": turn.tool_calls,
        }
    return {
        "success": not problems,
        "peer": server.label,
        "fixture": server.is_fixture,
        **about,
        "declined": conversation.declined,
        "exitCode": conversation.evidence.exit_code,
        "stopped": conversation.evidence.exit_code is None,
        "problems": msgspec.to_builtins(problems),
    }


def show(screen: Screen, conversation: Conversation, problems: list[Problem]) -> None:
    turn = conversation.turn
    lines = [line for entry in conversation.servers or () for line in _server_lines(entry)]
    for name, notice in conversation.driver.servers.items():
        error = f" ({notice['error']})" if notice.get("error") else ""
        lines.append(f"MCP server {name}: {notice.get('status')}{error}")
    lines += [f"Declined an approval request: {request}" for request in conversation.declined]
    lines += [f"Refused a request: {method}" for method in conversation.evidence.refused]
    lines += [f"Tool call {call}" for call in turn.tool_calls]
    if conversation.requested is not None and turn.status is not None:
        lines.append(f"Turn {conversation.requested[1]}: {turn.status}")
    if turn.text:
        lines.append(indented(turn.text))
    if lines:
        screen.result(screen.mask.text("\n".join(lines)))
    for problem in problems:
        screen.problem(problem.message)
    process_failed = conversation.failure is not None or conversation.evidence.exit_code != 0
    if process_failed and conversation.evidence.stderr.strip():
        screen.note(f"The end of its stderr:\n{stderr_tail(conversation.evidence, screen.mask)}")
    if not problems:
        screen.result("Success: its output was well formed, and it exited with code 0.")


def _server_lines(server: Json) -> list[str]:
    info = [at(server, "serverInfo", key) for key in ("name", "version")]
    called = f" ({' '.join(str(word) for word in info if word)})" if any(info) else ""
    rows = {
        "tools": sorted(object_at(server, "tools")),
        "resources": _values(server.get("resources"), "uri"),
        "resourceTemplates": _values(server.get("resourceTemplates"), "uriTemplate"),
        "authStatus": _values(server, "authStatus"),
        "toolsError": _values(server, "toolsError"),
    }
    shown = [f"  {name}: {', '.join(values) or 'none'}" for name, values in rows.items()]
    return [f"MCP server {server.get('name')}{called}", *shown]


def _values(items: Any, key: str) -> list[str]:
    return [str(item[key]) for item in objects_at(items) if item.get(key) is not None]
