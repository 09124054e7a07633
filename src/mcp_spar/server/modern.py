"""The modern era: every request stands alone, with its version and capabilities in `_meta`."""

from collections.abc import Awaitable, Mapping

from mcp_spar.protocol import headers
from mcp_spar.protocol.jsonrpc import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    MISSING_CAPABILITY,
    UNSUPPORTED_VERSION,
    Json,
    RequestId,
    RpcError,
)
from mcp_spar.protocol.revisions import (
    LOG_LEVELS,
    META_CAPABILITIES,
    META_CLIENT,
    META_LOG_LEVEL,
    META_VERSION,
    Revision,
)
from mcp_spar.server.changes import Changes
from mcp_spar.server.exchange import Exchange, Soon
from mcp_spar.server.input_state import InputState
from mcp_spar.server.kernel import Kernel, method_not_found, object_param
from mcp_spar.server.offering import Offering
from mcp_spar.server.state import State
from mcp_spar.toolsets.context import Context, InputRequest

_OWN_METHODS = ("server/discover", "subscriptions/listen")


class InputNeeded(BaseException):
    """Stops a handler that needs the client's input. `except Exception` cannot swallow it."""

    def __init__(self, requests: Mapping[str, InputRequest]) -> None:
        self.requests = requests


class ModernDriver:
    def __init__(self, offering: Offering, kernel: Kernel, changes: Changes, state: State) -> None:
        self.revisions = {name: r for name, r in offering.revisions.items() if r.modern}
        self._offering = offering
        self._kernel = kernel
        self._changes = changes
        self._input_state = InputState(state)

    def knows(self, method: str) -> bool:
        return method in self._kernel.methods or method in _OWN_METHODS

    def serve(
        self, exchange: Exchange, request_id: RequestId, method: str, params: Json
    ) -> Soon[Json]:
        meta = _checked_meta(params)
        version = meta[META_VERSION]
        http = exchange.http if exchange.http and exchange.http.own_stream else None
        if http is not None:
            check_header(http.headers, headers.VERSION, version)
        if (revision := self.revisions.get(version)) is None:
            raise self.unsupported(version)
        exchange.revision = revision
        if http is not None:
            check_method_and_name(http.headers, method, params)
        if shared := self._kernel.methods.get(method):
            context = ModernContext(exchange, revision, meta)
            if "requestState" in params or "inputResponses" in params:
                context.answers = self._input_state.answers(method, params, exchange.identity)
            result = shared(params, context)
            if isinstance(result, dict):
                return result
            return self._result_or_questions(result, context, method, params)
        if method == "server/discover":
            versions = list(self._offering.revisions)
            return {"supportedVersions": versions, **self._offering.introduction(revision)}
        if method == "subscriptions/listen":
            return self._changes.listen(request_id, params.get("notifications"), exchange)
        raise method_not_found(method, status=404)

    def unsupported(self, requested: object) -> RpcError:
        supported = list(self._offering.revisions)
        problem = f"Unsupported protocol version. This server speaks {', '.join(supported)}."
        data = {"supported": supported, "requested": str(requested)}
        return RpcError(UNSUPPORTED_VERSION, problem, data, status=400)

    async def _result_or_questions(
        self, running: Awaitable[Json], context: "ModernContext", method: str, params: Json
    ) -> Json:
        try:
            return await running
        except InputNeeded as needed:
            return {
                "resultType": "input_required",
                "inputRequests": {
                    key: {"method": request.method, "params": request.params}
                    for key, request in needed.requests.items()
                },
                "requestState": self._input_state.seal(
                    method, params, context.identity, context.used
                ),
            }


class ModernContext(Context):
    def __init__(self, exchange: Exchange, revision: Revision, meta: Json) -> None:
        self._exchange = exchange
        self.answers: Json = {}
        self.used: Json = {}
        self._asked: set[str] = set()
        self.revision = revision
        self.meta = meta
        self.client_info = object_param(meta, META_CLIENT)
        self.client_capabilities = meta[META_CAPABILITIES]
        self.transport = exchange.transport
        self.headers = exchange.http.headers if exchange.http else {}
        self.identity = exchange.identity
        self.log_level = meta.get(META_LOG_LEVEL)

    def send(self, message: Json) -> None:
        self._exchange.send(message)

    async def ask(self, requests: Mapping[str, InputRequest]) -> dict[str, Json]:
        found: Json = {}
        unanswered: dict[str, InputRequest] = {}
        for key, request in requests.items():
            sent_as = self._unused(key)
            if sent_as not in self.answers:
                unanswered[sent_as] = request
            elif flaw := request.flaw_in(self.answers[sent_as]):
                raise RpcError(INVALID_PARAMS, f"Invalid inputResponses.{sent_as}: {flaw}.")
            else:
                found[key] = self.used[sent_as] = self.answers[sent_as]
        missing: Json = {}
        for request in unanswered.values():
            for name, modes in request.missing_from(self.client_capabilities).items():
                missing.setdefault(name, {}).update(modes)
        if missing:
            problem = f"The client must declare the capability: {', '.join(missing)}."
            data = {"requiredCapabilities": missing}
            raise RpcError(MISSING_CAPABILITY, problem, data, status=400)
        if unanswered:
            raise InputNeeded(unanswered)
        return found

    def _unused(self, key: str) -> str:
        """A second question under one key must not be given the first one's answer."""
        candidate, number = key, 1
        while candidate in self._asked:
            number += 1
            candidate = f"{key}-{number}"
        self._asked.add(candidate)
        return candidate


def _checked_meta(params: Json) -> Json:
    meta = params.get("_meta")
    if type(meta) is not dict or type(meta.get(META_VERSION)) is not str:
        problem = f'"_meta" needs "{META_VERSION}". A legacy client sends initialize first.'
    elif type(meta.get(META_CAPABILITIES)) is not dict:
        problem = f'"_meta" needs the object "{META_CAPABILITIES}".'
    elif meta.get(META_LOG_LEVEL, "debug") not in LOG_LEVELS:
        problem = f"the log level must be one of: {', '.join(LOG_LEVELS)}."
    else:
        return meta
    raise RpcError(INVALID_PARAMS, f"Invalid params: {problem}", status=400)


def check_method_and_name(sent: Mapping[str, str], method: str, params: Json) -> None:
    check_header(sent, headers.METHOD, method)
    if isinstance(name := params.get(headers.NAME_SOURCES.get(method, "")), str):
        check_header(sent, headers.NAME, name)


def check_header(sent: Mapping[str, str], name: str, expected: str) -> None:
    value = sent.get(name)
    if name == headers.NAME and headers.mirrors(value, expected):
        return
    if name == headers.NAME or value is None or value.strip(" \t") != expected:
        problem = "is missing" if value is None else "does not match the body"
        raise RpcError(HEADER_MISMATCH, f"Header mismatch: {name} {problem}.", status=400)
