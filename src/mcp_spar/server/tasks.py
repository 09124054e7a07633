"""The tasks extension: a tool call that goes on after its reply, which the client polls for.

https://modelcontextprotocol.io/extensions/tasks/overview
"""

import asyncio
import os
import time
from collections.abc import Callable, Mapping

from mcp_spar.base import limits
from mcp_spar.protocol.jsonrpc import INVALID_PARAMS, MISSING_CAPABILITY, Json, RpcError
from mcp_spar.protocol.revisions import TASKS
from mcp_spar.protocol.values import declares_tasks
from mcp_spar.server.kernel import object_param, text_param
from mcp_spar.toolsets.context import Identity, InputRequest

TASK_METHODS = ("tasks/get", "tasks/update", "tasks/cancel")


def require_tasks(capabilities: Json) -> None:
    if not declares_tasks(capabilities):
        problem = f"The client must declare the extension {TASKS}."
        data: Json = {"requiredCapabilities": {"extensions": {TASKS: {}}}}
        raise RpcError(MISSING_CAPABILITY, problem, data, status=400)


class ServedTask:
    """`job` runs the handler. Once a task has ended, nothing about it changes."""

    def __init__(
        self,
        job: "asyncio.Future[Json]",
        owner: Identity | None,
        ttl_seconds: float,
        poll_seconds: float,
        on_change: Callable[["ServedTask"], None],
    ) -> None:
        self.id = os.urandom(16).hex()
        self.job = job
        self.owner = owner
        self.has_expired = False
        self._on_change = on_change
        self._questions: dict[str, tuple[InputRequest, asyncio.Future[Json]]] = {}
        self._ending: Json | None = None
        self._fields: Json = {
            "taskId": self.id,
            "createdAt": (now := _timestamp()),
            "lastUpdatedAt": now,
            "ttlMs": round(ttl_seconds * 1000),
            "pollIntervalMs": round(poll_seconds * 1000),
        }
        self._expiry = job.get_loop().call_later(ttl_seconds, self.expire)

    def handle(self) -> Json:
        """The reply to the call that began it."""
        return {"resultType": "task", **self._fields, "status": "working"}

    def details(self) -> Json:
        if self._ending is not None:
            return {**self._fields, **self._ending}
        if not self._questions:
            return {**self._fields, "status": "working"}
        asked = {key: request.as_json() for key, (request, _) in self._questions.items()}
        return {**self._fields, "status": "input_required", "inputRequests": asked}

    def report(self, message: str) -> None:
        if self._ending is None:
            self._fields["statusMessage"] = message
            self._changed()

    async def ask(self, requests: Mapping[str, InputRequest]) -> list[Json]:
        """The answers, in order. The keys must be new to this task."""
        answers = {key: self.job.get_loop().create_future() for key in requests}
        self._questions |= {key: (requests[key], answers[key]) for key in requests}
        self._changed()
        try:
            return list(await asyncio.gather(*answers.values()))
        finally:
            for key in requests:
                self._questions.pop(key, None)

    def answer(self, responses: Json) -> None:
        """Takes any part of the answers. A key that is not open is ignored."""
        wanted = [key for key in responses if key in self._questions and self._ending is None]
        for key in wanted:
            if flaw := self._questions[key][0].flaw_in(responses[key]):
                raise RpcError(INVALID_PARAMS, f"Invalid inputResponses.{key}: {flaw}.")
        for key in wanted:
            if not (answer := self._questions.pop(key)[1]).done():
                answer.set_result(responses[key])
        if wanted:
            self._changed()

    def end(self, status: str, message: str | None = None, **outcome: Json) -> None:
        if self._ending is None:
            self._fields.pop("statusMessage", None)
            self._ending = {"status": status, **outcome}
            if message is not None:
                self._ending["statusMessage"] = message
            self._changed()

    def cancel(self) -> None:
        self.end("cancelled", "The client cancelled the task.")
        self.job.cancel()

    def expire(self) -> None:
        """Stops the work and frees the result."""
        self.has_expired, self._ending = True, {}
        self._expiry.cancel()
        self.job.cancel()

    def _changed(self) -> None:
        self._fields["lastUpdatedAt"] = _timestamp()
        self._on_change(self)


class Tasks:
    """The tasks of one server. Past the limit the oldest is stopped and forgotten."""

    def __init__(self) -> None:
        self._by_id: dict[str, ServedTask] = {}

    def add(self, task: ServedTask) -> None:
        self._by_id[task.id] = task
        if len(self._by_id) > limits.TASKS:
            self._by_id.pop(next(iter(self._by_id))).expire()

    def find(self, task_id: str, caller: Identity | None) -> ServedTask | None:
        """Another account's task is as good as unknown."""
        task = self._by_id.get(task_id)
        if task is None or (task.owner and task.owner.account) != (caller and caller.account):
            return None
        return task

    def serve(self, method: str, params: Json, caller: Identity | None) -> Json:
        task = self.find(text_param(params, "taskId"), caller)
        if task is None:
            raise RpcError(INVALID_PARAMS, "The task is unknown. Call the tool again.")
        if task.has_expired:
            raise RpcError(INVALID_PARAMS, "The task has expired. Call the tool again.")
        if method == "tasks/get":
            return task.details()
        if method == "tasks/update":
            task.answer(object_param(params, "inputResponses"))
        else:
            task.cancel()
        return {}

    async def close(self) -> None:
        for task in self._by_id.values():
            task.expire()
        if jobs := [task.job for task in self._by_id.values()]:
            await asyncio.wait(jobs, timeout=1)


def _timestamp() -> str:
    seconds, fraction = divmod(time.time(), 1)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(seconds))}.{int(fraction * 1000):03}Z"
