"""The simulator's HTTP API.

A request for another tenant's data gets the same answer as a request for data that does not exist.
"""

import asyncio
import re
import sqlite3
import time
from collections.abc import Callable

import msgspec
from aiohttp import hdrs, web

from mcp_spar.base import system
from mcp_spar.base.errors import InputError
from mcp_spar.labs.simulator.modes import Mode
from mcp_spar.labs.simulator.storage import Storage
from mcp_spar.protocol.jsonrpc import Json, encode

_HEALTH = "/sim/v1/services/{id}/health"
_INCIDENTS = "/sim/v1/incidents"
_INCIDENT = "/sim/v1/incidents/{id}"
_FAULT = "/sim/v1/fault"
_PATTERNS = {
    route: re.compile(route.replace("{id}", "([^/]+)"))
    for route in (_HEALTH, _INCIDENTS, _INCIDENT, _FAULT)
}
_TENANT = "X-Tenant-Id"
_CALLER = "X-Caller-Id"
_MOST_CALLERS = 1_000
_SEVERITIES = ("SEV1", "SEV2", "SEV3", "SEV4")
_DEFAULT_LIMIT, _HIGHEST_LIMIT = 20, 100

# A careless backend leaks such details. The ops toolset must keep them from the model.
_CRASH_PAGE = """Traceback (most recent call last):
  File "ops/queries.py", line 88, in fetch
OperationalError: SELECT * FROM incidents WHERE tenant = ? (postgres://db.invalid/ops)
"""


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str, allow: str | None = None) -> None:
        self.response = _json({"error": code, "message": message}, status)
        if allow:
            self.response.headers["Allow"] = allow


class Simulator:
    """`log` is given one line for each request, with no id, header or query in it."""

    def __init__(self, storage: Storage, mode: Mode, log: Callable[[str], None]) -> None:
        self._storage = storage
        self._shared_mode = mode
        # The cells of a run may share a simulator, and must not switch each other's faults.
        self._mode_by_caller: dict[str, Mode] = {}
        self._log = log

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        started, response = time.perf_counter(), None
        route, item = _route_of(request.path)
        try:
            response = await self._answer(request, route, item)
        except ApiError as refusal:
            response = refusal.response
        except sqlite3.Error:
            response = ApiError(500, "storage_failed", "The database could not be read.").response
        finally:
            method = request.method if request.method in hdrs.METH_ALL else "<other>"
            status = "-" if response is None else response.status
            # The live page asks for its server's mode again and again.
            if (method, route) != ("GET", _FAULT) or _CALLER not in request.headers:
                self._log(
                    f"{method} {route} {status} {(time.perf_counter() - started) * 1000:.1f}ms"
                )
        return web.Response() if response is None else response

    async def _answer(self, request: web.BaseRequest, route: str, item: str) -> web.Response | None:
        """The response, or None if the connection was reset."""
        if route == _FAULT:
            return await self._switch(request)
        if route not in _PATTERNS:
            raise ApiError(404, "not_found", f"The paths are {', '.join(_PATTERNS)}.")
        if request.method != "GET":
            raise ApiError(405, "read_only", "This API is read-only. Use GET.", allow="GET")
        tenant = _tenant_of(request)
        fault = self._mode_by_caller.get(request.headers.get(_CALLER, ""), self._shared_mode)
        match fault.mode:
            case "latency":
                await asyncio.sleep(fault.seconds or 0)
            case "malformed":
                return web.Response(body=b'{"serviceId": "pay', content_type="application/json")
            case "empty":
                return web.Response(content_type="application/json")
            case "error":
                return web.Response(status=500, text=_CRASH_PAGE)
            case "outage":
                raise ApiError(503, "unavailable", "The service is down.")
            case "reset":
                system.reset_connection(request.transport)
                return None
        return _json(self._read(request, route, tenant, item))

    def _read(self, request: web.BaseRequest, route: str, tenant: str, item: str) -> Json:
        if route == _INCIDENTS:
            return {"incidents": self._storage.incidents(tenant, *_filters_of(request))}
        if route == _INCIDENT:
            if incident := self._storage.incident(tenant, item):
                return incident
            raise ApiError(404, "not_found", "There is no such incident.")
        if service := self._storage.service(tenant, item):
            return {**service, "checkedAt": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
        raise ApiError(404, "not_found", "There is no such service.")

    async def _switch(self, request: web.BaseRequest) -> web.Response:
        caller = request.headers.get(_CALLER, "")
        if request.method == "PUT":
            try:
                mode = msgspec.json.decode(await request.read(), type=Mode).checked()
            except InputError as error:
                raise ApiError(400, "bad_request", str(error)) from None
            except (msgspec.DecodeError, ValueError) as error:
                problem = f'{error}. Send JSON such as {{"mode": "latency", "seconds": 2}}.'
                raise ApiError(400, "bad_request", problem) from None
            self._set_mode(caller, mode)
        elif request.method == "DELETE":
            self._set_mode(caller, Mode("none"))
        elif request.method != "GET":
            raise ApiError(405, "bad_method", "Use GET, PUT or DELETE.", allow="GET, PUT, DELETE")
        return _json(self._mode_by_caller.get(caller, self._shared_mode))

    def _set_mode(self, caller: str, mode: Mode) -> None:
        if not caller:
            self._shared_mode, self._mode_by_caller = mode, {}
            return
        self._mode_by_caller.pop(caller, None)
        self._mode_by_caller[caller] = mode
        if len(self._mode_by_caller) > _MOST_CALLERS:
            del self._mode_by_caller[next(iter(self._mode_by_caller))]


def _route_of(path: str) -> tuple[str, str]:
    """The route and the id in it."""
    for route, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(path):
            return route, "".join(match.groups())
    return "<other>", ""


def _tenant_of(request: web.BaseRequest) -> str:
    given = [value.strip() for value in request.headers.getall(_TENANT, ())]
    if len(given) != 1 or not given[0] or not given[0].isascii():
        raise ApiError(400, "missing_tenant", f"Send one {_TENANT} header that names the tenant.")
    return given[0]


def _filters_of(request: web.BaseRequest) -> tuple[str | None, str | None, int]:
    """The service, severity and limit. A parameter with no value counts as not given."""
    query = request.query
    severity, limit = query.get("severity") or None, query.get("limit") or str(_DEFAULT_LIMIT)
    if severity is not None and severity not in _SEVERITIES:
        raise ApiError(400, "bad_request", f"severity must be one of {', '.join(_SEVERITIES)}.")
    if not re.fullmatch("[0-9]{1,3}", limit) or not 1 <= int(limit) <= _HIGHEST_LIMIT:
        raise ApiError(400, "bad_request", f"limit must be from 1 to {_HIGHEST_LIMIT}.")
    return query.get("serviceId") or None, severity, int(limit)


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(status=status, body=encode(value), content_type="application/json")
