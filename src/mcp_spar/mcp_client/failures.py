"""Every way in which talking to a server fails. Each keeps its evidence as attributes.

A message may quote the server, so mask and escape it before showing it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal
from urllib.parse import urljoin

from mcp_spar.base.errors import SparError
from mcp_spar.base.text import excerpt, last_words
from mcp_spar.mcp_client.evidence import ConnectionLog
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import shown_url
from mcp_spar.protocol.values import json_in, object_at

_STDERR_SHOWN = 600
CHECK_THE_PATH = "Check that the URL is the MCP endpoint; many end in /mcp."


class McpFailure(SparError):
    """`method` is the request that was under way, if there was one."""

    exit_status = 1

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.method: str | None = None
        self.evidence = ConnectionLog()

    @property
    def advice(self) -> str:
        """What the user can do about it."""
        return _ADVICE.get(type(self), "")

    @property
    def explanation(self) -> str:
        """The failure, with what the server printed."""
        sentences = [str(self)]
        if noise := self.evidence.noise:
            sentences.append(f"It printed {excerpt(noise[-1])!r}, which is no message.")
        if stderr := last_words(self.evidence.stderr, _STDERR_SHOWN):
            sentences.append(f"Its stderr ended with: {stderr}")
        return " ".join(sentences)


class LaunchFailed(McpFailure):
    def __init__(self, program: str, cause: BaseException) -> None:
        self.program = program
        self.errno: int | None = getattr(cause, "errno", None)
        # The working folder, when that is what is missing.
        self.filename: str | None = getattr(cause, "filename", None)
        place = f" in {self.filename}" if self.filename not in (None, program) else ""
        super().__init__(
            f"Cannot start {program}{place}: {getattr(cause, 'strerror', None) or cause}."
        )


class Exited(McpFailure):
    """`exit_code` is negative for a signal, and None if it closed a pipe and kept running."""

    def __init__(self, exit_code: int | None) -> None:
        self.exit_code = exit_code
        super().__init__(f"The server {how_it_ended(exit_code)} before it answered.")


class NoAnswer(McpFailure):
    def __init__(self, method: str, seconds: float) -> None:
        super().__init__(f"No answer to {method} in {seconds:g} s.")
        self.method = method
        self.seconds = seconds


class BadReply(McpFailure):
    """An answer that breaks the protocol, or one of our bounds."""

    def __init__(self, problem: str, reply: Any = None) -> None:
        super().__init__(f"The server's answer cannot be used: {problem}.")
        self.problem = problem
        self.reply = reply


class PastALimit(BadReply):
    """An answer that may be legal, and is more than we read."""


class BadHandshake(BadReply):
    pass


class EndlessList(BadReply):
    """The pages of a list never end. `reply` holds the items read so far."""


class NoCommonRevision(McpFailure):
    def __init__(self, ours: Sequence[str], theirs: Sequence[str]) -> None:
        self.ours = tuple(ours)
        self.theirs = tuple(theirs)
        super().__init__(
            f"No common protocol revision: the server speaks {', '.join(theirs) or 'others'}; "
            f"this client offered {', '.join(ours)}."
        )


class ErrorReply(McpFailure):
    """A JSON-RPC error. `error` is the object as it came."""

    def __init__(self, error: Json) -> None:
        self.error = error
        self.message = str(error.get("message", ""))
        super().__init__(f"JSON-RPC error {error.get('code')}: {self.message}")


class InputRequired(McpFailure):
    """A modern server wants an elicitation, a sample or the roots before it will answer."""

    def __init__(self, result: Json) -> None:
        self.result = result
        self.requests = object_at(result, "inputRequests")
        super().__init__("The server needs more input before it can answer (input_required).")


class Unreachable(McpFailure):
    def __init__(
        self, url: str, cause: Literal["refused", "dns", "certificate", "tls", "other"], detail: str
    ) -> None:
        super().__init__(f"Cannot connect to {shown_url(url)}: {detail}.")
        self.url = url
        self.cause = cause
        self.detail = detail

    @property
    def advice(self) -> str:
        if self.cause == "certificate":
            return (
                "Correct the certificate, or trust its authority with --ca-file or SSL_CERT_FILE."
            )
        if self.cause == "tls":
            return "If the server speaks plain HTTP, write http://."
        return "Start it, or check its URL."


class Disconnected(McpFailure):
    """The connection was reset, or a body or a stream ended early."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"The connection ended before the answer: {detail}.")
        self.detail = detail


class NotHttp(McpFailure):
    def __init__(self, url: str, detail: str) -> None:
        super().__init__(f"What {shown_url(url)} sent is not valid HTTP: {detail}.")
        self.url = url
        self.detail = detail


class HttpFailure(McpFailure):
    """An HTTP reply that carried no answer. `headers` has lower-case names."""

    def __init__(
        self, http_method: str, url: str, status: int, headers: Mapping[str, str], body: str
    ) -> None:
        self.http_method = http_method
        self.url = url
        self.status = status
        self.headers = headers
        self.body = body
        super().__init__(f"{http_method} {shown_url(url)} got HTTP {status}{self._detail()}.")

    def _detail(self) -> str:
        return ""


class HttpStatus(HttpFailure):
    """A status of 400 or more."""

    @property
    def error(self) -> Json | None:
        """The JSON-RPC error in the body, if it holds one."""
        value = json_in(self.body.encode())
        error = value.get("error") if isinstance(value, dict) and "jsonrpc" in value else None
        return error if isinstance(error, dict) else None


class Redirected(HttpFailure):
    @property
    def location(self) -> str:
        return self.headers.get("location", "")

    def _detail(self) -> str:
        try:
            place = urljoin(self.url, self.location) if self.location else "nowhere"
        except ValueError:
            place = self.location
        return f", a redirect to {shown_url(place)} that was not followed"


class WrongContentType(HttpFailure):
    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")

    def _detail(self) -> str:
        what = self.content_type or ("no content type" if self.body else "an empty body")
        return f" with {what}, which is not an MCP answer"


class WrongTransport(McpFailure):
    """The URL speaks one HTTP transport, and was asked in the other."""


_ADVICE: dict[type[McpFailure], str] = {
    LaunchFailed: "Check the command; `mcp-spar doctor` can look for it.",
    NoAnswer: "If it is only slow, raise --timeout. `mcp-spar doctor` can say more.",
    PastALimit: "Send less at once, or flatten the value.",
    Redirected: "If you trust that address, give it as --url.",
    WrongContentType: CHECK_THE_PATH,
    NoCommonRevision: "Check --revision, or update the server.",
    InputRequired: (
        "This client cannot give it. To answer by hand, repeat the request in a --script with "
        '"inputResponses" and the "requestState" that --json shows.'
    ),
}


def how_it_ended(code: int | None) -> str:
    if code is None:
        return "closed its stdin or stdout"
    return f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"


def rpc_error_in(failure: McpFailure) -> Json | None:
    """The JSON-RPC error behind a failure, whichever HTTP status carried it."""
    return failure.error if isinstance(failure, ErrorReply | HttpStatus) else None
