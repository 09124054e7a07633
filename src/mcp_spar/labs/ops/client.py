"""The backend's HTTP client. It limits time and size, never retries, and raises only `Failure`."""

import asyncio
import math
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import aiohttp
import msgspec

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.labs.ops.embedded import EmbeddedSimulator
from mcp_spar.labs.ops.model import Failure, Incident, IncidentList, ServiceStatus
from mcp_spar.labs.ops.settings import Settings
from mcp_spar.protocol.jsonrpc import Json

T = TypeVar("T")

_CONNECTIONS = 512
_NO_FAULT = {"mode": "none"}
_BODY_BYTES = 4 * 1024 * 1024
_SECONDS_TO_TELL_FAULT = 2.0


class BackendClient:
    """`observe` is given the seconds that each read took."""

    def __init__(self, settings: Settings, observe: Callable[[float], None]) -> None:
        self.settings = settings
        self._embedded = EmbeddedSimulator()
        self._observe = observe
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=_CONNECTIONS),
            # One tenant's cookie must not go out with another's request.
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Accept": "application/json", "X-Caller-Id": os.urandom(8).hex()},
            middlewares=(_without_retry,),
        )

    async def close(self) -> None:
        await self._session.close()
        await self._embedded.close()

    async def service_status(self, tenant: str, service_id: str) -> ServiceStatus:
        return await self._get(ServiceStatus, "service", tenant, f"services/{service_id}/health")

    async def incidents(
        self, tenant: str, service_id: str | None, severity: str | None, limit: int
    ) -> IncidentList:
        filters = {"limit": limit, "serviceId": service_id, "severity": severity}
        query = {name: value for name, value in filters.items() if value is not None}
        return await self._get(IncidentList, "incident list", tenant, "incidents", query)

    async def incident(self, tenant: str, incident_id: str) -> Incident:
        return await self._get(Incident, "incident", tenant, f"incidents/{incident_id}")

    async def fault(self) -> Json:
        """The mode that this client meets. It starts no simulator, since a new one has none."""
        if not self._has_simulator:
            return dict(_NO_FAULT)
        try:
            async with asyncio.timeout(_SECONDS_TO_TELL_FAULT):
                status, body = await self._request("GET", f"{await self._base_url()}/sim/v1/fault")
            mode = _decoded(body, dict) if status == 200 else _NO_FAULT  # No simulator, no modes.
        except (Failure, TimeoutError):
            raise WorkError("The backend of the ops tools does not answer.") from None
        return {key: mode[key] for key in ("mode", "seconds") if mode.get(key) is not None}

    async def switch_fault(self, mode: Json) -> None:
        """Sets the simulator's fault mode for this client alone. Its errors are for the user."""
        if mode == {**_NO_FAULT, "seconds": None} and not self._has_simulator:
            return
        try:
            url = f"{await self._base_url()}/sim/v1/fault"
            status, body = await self._request("PUT", url, json=mode)
            if status == 400:
                raise InputError(f"backend-fault: {_decoded(body, dict).get('message')}")
        except Failure as failure:
            raise WorkError(f"backend-fault: {failure.message} Check the simulator.") from None
        if status != 200:
            raise WorkError(
                f"backend-fault got HTTP {status}. Check that the URL is a simulator's."
            )

    @property
    def _has_simulator(self) -> bool:
        return self.settings.url is not None or self._embedded.is_up

    async def _base_url(self) -> str:
        return self.settings.url or await self._embedded.url()

    async def _get(
        self, kind: type[T], noun: str, tenant: str, path: str, query: Json | None = None
    ) -> T:
        url, sent = f"{await self._base_url()}/sim/v1/{path}", {"X-Tenant-Id": tenant}
        started = time.perf_counter()
        try:
            status, body = await self._request("GET", url, params=query, headers=sent)
        finally:
            self._observe(time.perf_counter() - started)
        if status == 503:
            raise Failure("UPSTREAM_UNAVAILABLE", "The backend is unavailable (HTTP 503).")
        if status == 404:
            raise Failure("UPSTREAM_ERROR", f"The {noun} was not found (HTTP 404).")
        if not 200 <= status < 300:
            raise Failure("UPSTREAM_ERROR", f"The backend answered with HTTP {status}.")
        return _decoded(body, kind)

    async def _request(self, method: str, url: str, **details: Any) -> tuple[int, bytes]:
        timeout = aiohttp.ClientTimeout(
            connect=self.settings.connect_timeout,
            sock_read=self.settings.read_timeout,
            total=self.settings.request_timeout,
            ceil_threshold=math.inf,  # Otherwise aiohttp rounds long timeouts up.
        )
        try:
            # A redirect would carry the tenant's header to wherever the backend points.
            async with self._session.request(
                method, url, timeout=timeout, allow_redirects=False, **details
            ) as response:
                return response.status, await _body_of(response)
        except (aiohttp.ClientError, OSError) as error:
            raise _failure_for(error) from None


async def _without_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp repeats a GET whose connection broke, unless the error is not one of its own."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _failure_for(error) from None


async def _body_of(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    # A failed GET is reported by its status alone, so there is no need to wait for its body.
    if response.status < 300 or response.method == "PUT":
        async for piece in response.content.iter_any():
            body += piece
            if len(body) > _BODY_BYTES:
                raise Failure("UPSTREAM_ERROR", "The backend's answer was too large.")
    return bytes(body)


def _decoded(body: bytes, kind: type[T]) -> T:
    if not body.strip():
        raise Failure("UPSTREAM_ERROR", "The backend's answer was empty.")
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise Failure("UPSTREAM_ERROR", "The backend's answer was malformed.") from None


def _failure_for(error: Exception) -> Failure:
    if isinstance(error, TimeoutError):
        return Failure("UPSTREAM_UNAVAILABLE", "The backend timed out.")
    if isinstance(error, aiohttp.ClientResponseError):
        return Failure("UPSTREAM_ERROR", "The backend's answer was malformed.")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.InvalidURL):
        return Failure("UPSTREAM_UNAVAILABLE", "The backend could not be reached.")
    return Failure("UPSTREAM_UNAVAILABLE", "The connection to the backend broke.")
