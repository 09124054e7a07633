"""The modern era: every request stands alone, with its version and capabilities in `_meta`."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp_spar.protocol import headers
from mcp_spar.protocol.jsonrpc import (
    HEADER_MISMATCH,
    INTERNAL_ERROR,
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
from mcp_spar.protocol.shaping import with_envelope
from mcp_spar.protocol.values import declares_tasks, list_at
from mcp_spar.server.changes import Changes
from mcp_spar.server.exchange import Exchange, Soon
from mcp_spar.server.input_state import InputState
from mcp_spar.server.kernel import Kernel, method_not_found, object_param
from mcp_spar.server.offering import Offering
from mcp_spar.server.state import State
from mcp_spar.server.tasks import TASK_METHODS, ServedTask, Tasks, require_tasks
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context, InputRequest, ServerSignal

_OWN_METHODS = ("server/discover", "subscriptions/listen")


class InputNeeded(ServerSignal):
    """Stops a handler that needs the client's input. `except Exception` cannot swallow it."""

    def __init__(self, requests: Mapping[str, InputRequest]) -> None:
        self.requests = requests


class ModernDriver:
    def __init__(
        self, offering: Offering, kernel: Kernel, changes: Changes, state: State, tasks: Tasks
    ) -> None:
        self.revisions = {name: r for name, r in offering.revisions.items() if r.modern}
        self._offering = offering
        self._kernel = kernel
        self._changes = changes
        self._input_state = InputState(state)
        self._tasks = tasks

    def knows(self, method: str) -> bool:
        is_for_tasks = self._offering.has_tasks and method in TASK_METHODS
        return method in self._kernel.methods or method in _OWN_METHODS or is_for_tasks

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
            finishing = self._result_or_questions(result, context, method, params)
            if self._offering.has_tasks and method == "tools/call":
                return self._result_or_task(finishing, context)
            return finishing
        if method in TASK_METHODS and self._offering.has_tasks:
            require_tasks(meta[META_CAPABILITIES])
            return self._tasks.serve(method, params, exchange.identity)
        if method == "server/discover":
            versions = list(self._offering.revisions)
            return {"supportedVersions": versions, **self._offering.introduction(revision)}
        if method == "subscriptions/listen":
            wanted = params.get("notifications")
            if task_ids := list_at(wanted, "taskIds"):
                require_tasks(meta[META_CAPABILITIES])
            known = [str(i) for i in task_ids if self._tasks.find(str(i), exchange.identity)]
            return self._changes.listen(request_id, wanted, known, exchange)
        raise method_not_found(method, status=404)

    def unsupported(self, requested: object) -> RpcError:
        supported = list(self._offering.revisions)
        problem = f"Unsupported protocol version. This server speaks {', '.join(supported)}."
        if requested in supported:
            # A client would pick a legacy revision from the list, and send it this way again.
            supported = list(self.revisions)
            problem = f"{requested} needs initialize. In _meta, name {' or '.join(supported)}."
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
                "inputRequests": {key: asked.as_json() for key, asked in needed.requests.items()},
                "requestState": self._input_state.seal(
                    method, params, context.identity, context.used
                ),
            }

    async def _result_or_task(self, finishing: Awaitable[Json], context: "ModernContext") -> Json:
        """Runs the handler apart from the request, so that it can outlive the reply."""
        job = asyncio.ensure_future(finishing)
        started: asyncio.Future[ServedTask] = job.get_loop().create_future()

        def start(ttl_seconds: float, poll_seconds: float) -> ServedTask:
            task = ServedTask(
                job, context.identity, ttl_seconds, poll_seconds, self._changes.task_changed
            )
            job.add_done_callback(lambda _: _end_task(task, context.revision))
            self._tasks.add(task)
            started.set_result(task)
            return task

        context.new_task = start
        try:
            either: list[asyncio.Future[Any]] = [job, started]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            job.cancel()
            raise
        return started.result().handle() if started.done() else job.result()


def _end_task(task: ServedTask, revision: Revision) -> None:
    """The task ends with what the call would have returned."""
    if task.job.cancelled():
        task.end("cancelled", "The server cancelled the task.")
    elif (error := task.job.exception()) is None:
        task.end("completed", result=with_envelope("tools/call", task.job.result(), revision))
    else:
        if not isinstance(error, RpcError):
            error = RpcError(INTERNAL_ERROR, f"Internal error ({type(error).__name__}).")
        task.end("failed", error.message, error=error.response(None)["error"])


class ModernContext(Context):
    # The driver sets this where the request may become a task.
    new_task: Callable[[float, float], ServedTask] | None = None
    _task: ServedTask | None = None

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
        if self._task is None:  # A task's request has been answered, and has no stream left.
            self._exchange.send(message)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        if self._task is None:
            super().progress(done, total, message)
        else:
            self._task.report(message or f"{done:g}" + ("" if total is None else f" of {total:g}"))

    async def start_task(
        self, *, required: bool = False, ttl_seconds: float = 600, poll_seconds: float = 0.5
    ) -> bool:
        if self.new_task is None:
            raise ToolError("Only a tool of a Toolset(tasks=True) can start a task.")
        if not (0 < ttl_seconds < math.inf and 0 <= poll_seconds < math.inf):
            raise ToolError("A task needs a ttl_seconds above 0, and a poll_seconds of 0 or more.")
        if required:
            require_tasks(self.client_capabilities)
        if self._task is None and declares_tasks(self.client_capabilities):
            self._task = self.new_task(ttl_seconds, poll_seconds)
        return self._task is not None

    async def ask(self, requests: Mapping[str, InputRequest]) -> dict[str, Json]:
        found: Json = {}
        unanswered: dict[str, InputRequest] = {}
        for key, request in requests.items():
            sent_as = self._unused(key)
            if sent_as not in self.answers or self._task is not None:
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
        if self._task is not None:
            return dict(zip(requests, await self._task.ask(unanswered), strict=True))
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
