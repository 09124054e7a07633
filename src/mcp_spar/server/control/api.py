"""The controls over HTTP. docs/reference/live.md is the reference."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import web

from mcp_spar.base.errors import InputError, SparError, unknown_name
from mcp_spar.base.files import read_text
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.protocol.values import with_leaves
from mcp_spar.scenarios.validation import misspelt_method
from mcp_spar.server.calls import unknown_tool
from mcp_spar.server.control.controller import Controller
from mcp_spar.server.control.guard import why_refused
from mcp_spar.server.http.endpoint import read_body
from mcp_spar.server.http.port import Port
from mcp_spar.server.log import Log
from mcp_spar.trace.render import transcript

Route = Callable[[web.BaseRequest], Awaitable[Any]]

_PAGE = os.path.join(os.path.dirname(__file__), "page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_ACTIONS = "/api/actions/"
_LONGEST_WAIT = 30


@asynccontextmanager
async def controls(controller: Controller, number: int) -> AsyncIterator[str]:
    """Serves the page and the API on loopback for the length of the block, and gives their URL."""
    api = _ControlApi(controller, number)
    try:
        await api.port.open()
        yield api.port.origin + "/"
    finally:
        api.port.close()


class _ControlApi:
    def __init__(self, controller: Controller, number: int) -> None:
        self.port = Port(self._handle, "127.0.0.1", number, Log())
        self._controller = controller
        self._files = [name for name in os.listdir(_PAGE) if name.endswith(tuple(_TYPES))]
        self._routes: dict[str, dict[str, Route]] = {
            "/api/state": {"GET": self._state},
            "/api/scenarios": {"GET": self._scenarios},
            "/api/scenario": {"PUT": self._switch, "POST": self._switch, "PATCH": self._reshape},
            "/api/rules": dict.fromkeys(("PUT", "POST", "DELETE"), self._rules),
            "/api/calls": {"GET": self._calls, "DELETE": self._forget},
            "/api/requests": {"GET": self._requests, "DELETE": self._forget},
            "/api/trace": {"GET": self._trace},
            "/api/rows": {"GET": self._rows},
            "/api/row": {"GET": self._row},
            "/api/steps": {"POST": self._step},
            "/api/reset": {"POST": self._reset},
            "/api/verify": {"GET": self._verify},
            "/api/transcript": {"GET": self._transcript},
            _ACTIONS: {"POST": self._act},
        }

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        method, path = request.method, request.path
        if reason := why_refused(method, path, request.headers, self.port.number):
            return _reply({"error": reason}, 403)
        if method == "GET" and (name := path[1:] or "index.html") in self._files:
            text, kind = read_text(os.path.join(_PAGE, name)), _TYPES[os.path.splitext(name)[1]]
            return web.Response(text=text, content_type=kind, headers=_HEADERS)
        methods = self._routes.get(_ACTIONS if path.startswith(_ACTIONS) else path)
        if methods is None:
            return _reply({"error": unknown_name("path", path, self._routes)}, 404)
        if method not in methods:
            allowed = ", ".join(methods)
            return _reply({"error": f"Use {allowed} here."}, 405, Allow=allowed)
        # No web page can send this type to another origin without a preflight, which we refuse.
        if method == "POST" and request.content_type != "application/json":
            return _reply({"error": "Send the header Content-Type: application/json."}, 415)
        try:
            return _reply(await methods[method](request))
        except RpcError as error:
            return _reply({"error": error.message}, error.status)
        except SparError as error:
            return _reply({"error": str(error)}, 400 if isinstance(error, InputError) else 409)

    async def _state(self, request: web.BaseRequest) -> Json:
        state = await self._controller.state()
        if "refusals" in request.query:
            state["refusals"] = self._controller.refusals()
        return state

    async def _scenarios(self, request: web.BaseRequest) -> Json:
        return {"scenarios": await self._controller.scenarios()}

    async def _switch(self, request: web.BaseRequest) -> Json:
        body = _fields(await _json(request), scenario=str | dict, at=str, error_body=str)
        if "scenario" not in body:
            raise InputError('Give "scenario": a name, a whole scenario, or null for no faults.')
        await self._controller.switch(body["scenario"], body.get("at"), body.get("error_body"))
        return await self._controller.state()

    async def _reshape(self, request: web.BaseRequest) -> Json:
        body = await self._controller.state() | _fields(
            await _json(request), at=str, error_body=str
        )
        await self._controller.reshape(body["at"], body["error_body"])
        return await self._controller.state()

    async def _rules(self, request: web.BaseRequest) -> Json:
        rules = [] if request.method == "DELETE" else await _json(request)
        if isinstance(rules, dict):
            rules = _fields(rules, rules=list)["rules"] if "rules" in rules else [rules]
        self._controller.set_rules(rules, keep=request.method == "POST")
        return await self._controller.state()

    async def _act(self, request: web.BaseRequest) -> Json:
        if not isinstance(settings := await _json(request), dict):
            raise InputError("An action's settings are a JSON object.")
        await self._controller.act(request.path.removeprefix(_ACTIONS), settings)
        return await self._controller.state()

    async def _step(self, request: web.BaseRequest) -> Json:
        await self._controller.take_step(_fields(await _json(request), step=int).get("step") or 0)
        return await self._controller.state()

    async def _reset(self, request: web.BaseRequest) -> Json:
        body = _fields(await _json(request), scenario=str | dict, at=str, error_body=str)
        if "scenario" in body:
            await self._controller.switch(body["scenario"], body.get("at"), body.get("error_body"))
        elif body:
            raise InputError('"at" and "error_body" need "scenario" beside them.')
        await self._controller.reset()
        return await self._controller.state()

    async def _verify(self, request: web.BaseRequest) -> Json:
        problems = self._controller.problems()
        return {"ok": not problems, "problems": problems}

    async def _transcript(self, request: web.BaseRequest) -> Json:
        return {"transcript": transcript(self._controller.traffic().entries)}

    async def _calls(self, request: web.BaseRequest) -> Json:
        tool, controller = _fields(dict(request.query), tool=str).get("tool"), self._controller
        requests = controller.requests()
        calls = [c for c in requests if c.method == "tools/call" and tool in (None, c.tool)]
        is_doubtful = tool is not None and not calls
        warning = is_doubtful and unknown_tool(str(tool), controller.tools_ever_offered, requests)
        return self._listing("calls", calls, warning or None)

    async def _requests(self, request: web.BaseRequest) -> Json:
        method = _fields(dict(request.query), method=str).get("method")
        found = [call for call in self._controller.requests() if method in (None, call.method)]
        warning = None if method is None or found else misspelt_method(method)
        return self._listing("requests", found, warning)

    def _listing(self, key: str, found: object, warning: str | None) -> Json:
        listing = {key: found, "dropped": self._controller.journal.dropped}
        return listing | {"warning": warning} if warning else listing

    async def _rows(self, request: web.BaseRequest) -> Json:
        query = dict(request.query)
        search, also = query.pop("search", ""), query.pop("also", "").split(",")
        numbers = _numbers(query, "since", "before", "notable")
        return await self._controller.rows.page(
            since=numbers.get("since", 0),
            before=numbers.get("before"),
            also=[_numbers({"also": word}, "also")["also"] for word in also if word],
            search=search,
            notable=bool(numbers.get("notable")),
        )

    async def _row(self, request: web.BaseRequest) -> Json:
        row_id = _numbers(dict(request.query), "id").get("id", -1)
        if (details := await self._controller.rows.details(row_id)) is None:
            raise InputError("The journal does not hold this request any more.")
        return details

    async def _forget(self, request: web.BaseRequest) -> Json:
        self._controller.forget_requests()
        return {}

    async def _trace(self, request: web.BaseRequest) -> Json:
        numbers = _numbers(dict(request.query), "since", "wait", "last", "clip")
        journal, since = self._controller.journal, numbers.get("since", 0)
        if since == journal.count:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(numbers.get("wait", 0), _LONGEST_WAIT)):
                    await self._controller.wait_for_entry()
        entries = self._controller.entries(
            max(since, journal.count - numbers.get("last", journal.count))
        )
        if "clip" in numbers:
            entries = with_leaves(entries, lambda value: _clipped(value, numbers["clip"]))
        return {"entries": entries, "next": journal.count, "pid": os.getpid()}


def _reply(value: Any, status: int = 200, **more: str) -> web.Response:
    headers = {**_HEADERS, "Content-Type": "application/json", **more}
    return web.Response(status=status, body=encode(value) + b"\n", headers=headers)


async def _json(request: web.BaseRequest) -> Any:
    body = (await read_body(request)).removeprefix(b"\xef\xbb\xbf")
    return decode(body) if body.strip() else {}


def _fields(body: Any, **types: Any) -> Json:
    if not isinstance(body, dict):
        raise InputError(f"Send a JSON object with the keys: {', '.join(types)}.")
    for key, value in body.items():
        if key not in types:
            raise InputError(unknown_name("key", key, types))
        if value is not None and not isinstance(value, types[key]):
            raise InputError(
                f"The value of {key!r} has the wrong type. See docs/reference/live.md."
            )
    return body


def _numbers(query: dict[str, str], *keys: str) -> dict[str, int]:
    _fields(query, **dict.fromkeys(keys, str))
    if not all(value.isdecimal() and len(value) < 16 for value in query.values()):
        raise InputError(f"These take whole numbers: {', '.join(keys)}.")
    return {key: int(value) for key, value in query.items()}


def _clipped(value: Any, length: int) -> Any:
    if isinstance(value, str) and len(value) > length:
        return f"{value[:length]}... ({len(value)} characters)"
    return value
