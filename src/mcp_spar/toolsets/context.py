"""What a handler can learn about its request, and ask of the client, in either era."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import msgspec

from mcp_spar.protocol.jsonrpc import Json, notification
from mcp_spar.protocol.revisions import LOG_LEVELS, Revision
from mcp_spar.protocol.values import at, object_at
from mcp_spar.toolsets.content import ToolError

_ELICITATION_ACTIONS = ("accept", "decline", "cancel")


class ServerSignal(BaseException):
    """The server raises this through a handler to stop it, as when the client must give input."""


class Identity(msgspec.Struct, frozen=True):
    """Who is calling, when the server requires sign-in."""

    account: str
    tenant: str
    can_write: bool


class InputRequest(msgspec.Struct, frozen=True):
    """A question for the client."""

    method: str
    params: Json = {}

    @classmethod
    def form(cls, message: str, schema: Json) -> "InputRequest":
        return cls("elicitation/create", {"message": message, "requestedSchema": schema})

    @classmethod
    def url(cls, message: str, url: str) -> "InputRequest":
        return cls("elicitation/create", {"mode": "url", "message": message, "url": url})

    @classmethod
    def sample(cls, prompt: str, max_tokens: int = 100) -> "InputRequest":
        messages = [{"role": "user", "content": {"type": "text", "text": prompt}}]
        return cls("sampling/createMessage", {"messages": messages, "maxTokens": max_tokens})

    @classmethod
    def roots(cls) -> "InputRequest":
        return cls("roots/list")

    def as_json(self) -> Json:
        return {"method": self.method, "params": self.params}

    def missing_from(self, capabilities: Json) -> Json:
        """The capability that this request needs and the client has not declared, or nothing."""
        name = self.method.partition("/")[0]
        declared = capabilities.get(name)
        if name != "elicitation":
            return {} if isinstance(declared, dict) else {name: {}}
        mode = self.params.get("mode", "form")
        # An empty elicitation capability means forms only.
        if isinstance(declared, dict) and mode in (declared or ("form",)):
            return {}
        return {name: {mode: {}}}

    def flaw_in(self, answer: object) -> str | None:
        """What keeps `answer` from being a result of this request, if anything does."""
        fields = object_at(answer)
        if self.method == "roots/list":
            roots = fields.get("roots")
            if not isinstance(roots, list) or not all(type(at(r, "uri")) is str for r in roots):
                return 'it needs "roots", a list of objects that each have a "uri"'
        elif self.method == "sampling/createMessage":
            content = fields.get("content")
            blocks = content if isinstance(content, list) else [content]
            if not all(type(at(block, "type")) is str for block in blocks):
                return 'it needs "content", a content block or a list of them'
        elif fields.get("action") not in _ELICITATION_ACTIONS:
            return f'it needs an "action", one of {", ".join(_ELICITATION_ACTIONS)}'
        elif not isinstance(fields.get("content"), dict | None):
            return 'its "content" must be an object'
        return None


class Context(ABC):
    """Give a handler a parameter of this type, and the server fills it.

    A modern client answers a question by repeating its request, and the handler then runs again
    from the top with the answers so far. So ask first, and change things afterwards.
    """

    revision: Revision
    meta: Json
    client_info: Json
    client_capabilities: Json
    transport: str
    headers: Mapping[str, str]
    identity: Identity | None
    log_level: str | None

    @abstractmethod
    def send(self, message: Json) -> None:
        """Sends a message to the client ahead of this request's reply."""

    @abstractmethod
    async def ask(self, requests: Mapping[str, InputRequest]) -> dict[str, Json]:
        """Asks the client several things at once, and returns its results under the same keys."""

    def release_connection(self) -> None:
        """Ends this request's HTTP response early; the client comes back for the rest.

        It does nothing where streams cannot be resumed that way.
        """
        return None

    async def start_task(
        self, *, required: bool = False, ttl_seconds: float = 600, poll_seconds: float = 0.5
    ) -> bool:
        """Answers the call with a task, and lets the handler go on. Needs `Toolset(tasks=True)`.

        A client without the tasks extension waits for the result as usual, and this gives False.
        With `required` it gets an error. The task is stopped and forgotten after `ttl_seconds`.
        """
        if required:
            raise ToolError("This tool runs only as a task, which the client's revision lacks.")
        return False

    def can_ask(self, request: InputRequest) -> bool:
        if request.method == "elicitation/create":
            by_url = request.params.get("mode") == "url"
            if not (self.revision.url_elicitation if by_url else self.revision.form_elicitation):
                return False
        return not request.missing_from(self.client_capabilities)

    async def elicit(self, message: str, schema: Json, key: str = "form") -> Json:
        return (await self.ask({key: InputRequest.form(message, schema)}))[key]

    async def elicit_url(self, message: str, url: str, key: str = "url") -> Json:
        return (await self.ask({key: InputRequest.url(message, url)}))[key]

    async def sample(self, prompt: str, max_tokens: int = 100, key: str = "sample") -> Json:
        return (await self.ask({key: InputRequest.sample(prompt, max_tokens)}))[key]

    async def roots(self, key: str = "roots") -> list[Json]:
        return list((await self.ask({key: InputRequest.roots()}))[key]["roots"])

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Reports progress, if the client asked for it."""
        token = self.meta.get("progressToken")
        if type(token) is not str and type(token) is not int:
            return
        params = {"progressToken": token, "progress": done}
        if total is not None:
            params["total"] = total
        if message is not None and self.revision.progress_messages:
            params["message"] = message
        self.send(notification("notifications/progress", params))

    def log(self, level: str, data: Any) -> None:
        """Sends a log message, if the client wants this level. Needs `Toolset(logs=True)`."""
        wanted = LOG_LEVELS[LOG_LEVELS.index(self.log_level) :] if self.log_level else ()
        if level not in LOG_LEVELS:
            raise ValueError(f"the log level must be one of {', '.join(LOG_LEVELS)}")
        if level in wanted:
            self.send(notification("notifications/message", {"level": level, "data": data}))
