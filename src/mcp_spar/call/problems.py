"""Failures as text for a person, and as JSON for a program. The caller masks both."""

import re

from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import excerpt
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.display import indented, json_text
from mcp_spar.mcp_client.evidence import ConnectionLog
from mcp_spar.mcp_client.failures import McpFailure
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at

STDERR_LINES = 15
NOISE_LINES = 3

_CODES = {
    -32700: "parse error",
    -32600: "invalid request",
    -32601: "method not found",
    -32602: "invalid params",
    -32603: "internal error",
    -32002: "resource not found",
    -32020: "header mismatch",
    -32021: "missing client capability",
    -32022: "unsupported protocol version",
}
_HANDSHAKE_METHODS = ("server/discover", "initialize")
_SHOWN_HEADERS = ("www-authenticate", "retry-after")


def outcome_of(failure: McpFailure) -> str:
    if isinstance(failure, failures.InputRequired):
        return "input-required"
    return "failure" if failures.rpc_error_in(failure) is None else "protocol-error"


def failure_text(failure: McpFailure, mask: Redactor) -> str:
    lines = [str(failure)]
    if (error := failures.rpc_error_in(failure)) is not None:
        code = error.get("code")
        meaning = f" ({_CODES[code]})" if isinstance(code, int) and code in _CODES else ""
        lines = [f"Protocol error {code}{meaning}: {error.get('message', '')}"]
        if error.get("data") is not None:
            lines.append(f"  data: {excerpt(json_text(mask.value(error['data'])), 2_000)}")
        if isinstance(failure, failures.HttpStatus):
            lines.append(f"  {failure}")
    if isinstance(failure, failures.HttpFailure):
        shown = mask.headers(failure.headers.items())
        lines += [f"  {name}: {shown[name]}" for name in _SHOWN_HEADERS if name in shown]
        if error is None and failure.body.strip():
            lines.append(f"  body: {excerpt(mask.text(failure.body), 2_000)}")
        if failure.status == 401:
            lines.append(
                "It wants a valid token. Add --sign-in, or give --bearer or MCP_SPAR_BEARER."
            )
        elif (
            failure.status in (404, 405) and failure.method in _HANDSHAKE_METHODS and error is None
        ):
            lines.append(failures.CHECK_THE_PATH)
    elif isinstance(failure, failures.LaunchFailed) and " " in failure.program:
        lines.append("If that is a command with its arguments, leave out the quotes around it.")
    elif isinstance(failure, failures.InputRequired):
        lines += [
            f"  {key}: {_describe_request(request)}" for key, request in failure.requests.items()
        ]
    elif isinstance(failure, failures.BadReply) and not isinstance(failure, failures.EndlessList):
        if (reply := mask.value(failure.reply)) is not None:
            lines.append(f"  got: {excerpt(reply if isinstance(reply, str) else json_text(reply))}")
    return "\n".join(filter(None, [*lines, failure.advice]))


def failure_json(failure: McpFailure, mask: Redactor) -> Json:
    if isinstance(failure, failures.InputRequired):
        return failure.result
    if (error := failures.rpc_error_in(failure)) is not None:
        return {"error": mask.value(error)}
    kind = re.sub(r"(?<=.)(?=[A-Z])", "-", type(failure).__name__).lower()
    about: Json = {"kind": kind, "message": str(failure), "method": failure.method}
    if isinstance(failure, failures.HttpFailure):
        headers = mask.headers(failure.headers.items())
        about |= {"status": failure.status, "headers": headers, "body": failure.body}
    if isinstance(failure, failures.Exited):
        about["exitCode"] = failure.exit_code
    return {"failure": mask.value(about)}


def evidence_notes(evidence: ConnectionLog, *, failed: bool, mask: Redactor) -> list[str]:
    """What else the server did. Its stderr is shown only when it may explain a failure."""
    notes = []
    if evidence.noise:
        count = evidence.noise_count
        lines = "\n".join(excerpt(mask.text(line), 300) for line in evidence.noise[:NOISE_LINES])
        what = "a line that is" if count == 1 else f"{count} lines that are"
        notes.append(f"The server sent {what} not JSON-RPC:\n{indented(lines)}")
    if evidence.unfinished_line.strip():
        line = excerpt(mask.text(evidence.unfinished_line), 300)
        notes.append(f"The server's last output has no newline after it:\n  {line}")
    if evidence.strays and failed:
        line = excerpt(mask.text(evidence.strays[0]), 300)
        notes.append(f"The server answered with an id that no request was waiting for:\n  {line}")
    for name, problem in list(evidence.dropped_tools.items())[:NOISE_LINES]:
        notes.append(mask.text(f"The tool {name} is left out, as it must be on HTTP: {problem}."))
    if evidence.refused:
        asked = ", ".join(dict.fromkeys(evidence.refused))
        notes.append(f"The server asked for {asked}, which this client refused.")
    if "elicitation/create" in evidence.refused:
        notes.append("To answer its form, add --elicit JSON.")
    if evidence.stderr.strip() and failed:
        notes.append(f"The end of the server's stderr:\n{stderr_tail(evidence, mask)}")
    return notes


def stderr_tail(evidence: ConnectionLog, mask: Redactor) -> str:
    tail = mask.text(evidence.stderr).rstrip().split("\n")[-STDERR_LINES:]
    return indented("\n".join(line[:500] for line in tail))


def _describe_request(request: object) -> str:
    message = at(request, "params", "message")
    fields = at(request, "params", "requestedSchema", "properties")
    url = at(request, "params", "url")
    words = [str(at(request, "method"))]
    words += [json_text(message)] if message else []
    words += [f"(fields: {', '.join(fields)})"] if isinstance(fields, dict) else []
    words += [f"at {url}"] if url else []
    return excerpt(" ".join(words), 2_000)
