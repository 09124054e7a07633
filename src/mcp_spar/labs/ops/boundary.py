"""What every call passes through: the tenant check, the error contract, metrics and the log.

Nothing is imported or started before a call needs it, so building the toolset has no effects.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcp_spar.base.errors import SparError
from mcp_spar.labs.ops.model import Failure
from mcp_spar.labs.ops.settings import Settings
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.registry import seconds_from
from mcp_spar.toolsets.toolset import Toolset

if TYPE_CHECKING:
    from mcp_spar.labs.ops.client import BackendClient
    from mcp_spar.labs.ops.metrics import Metrics

ACTION = "backend-fault"


class Boundary:
    def __init__(self, settings: Settings, toolset: Callable[[], Toolset]) -> None:
        self._settings = settings
        self._toolset = toolset
        self._opening = asyncio.Lock()
        self._client: BackendClient | None = None

    @cached_property
    def metrics(self) -> "Metrics":
        from mcp_spar.labs.ops.metrics import Metrics

        return Metrics(self._toolset().tools)

    @asynccontextmanager
    async def call(
        self, tool: str, tenant: str, context: Context
    ) -> AsyncIterator["BackendClient"]:
        """Wraps one tool call. Any failure inside leaves as a tool error with a code."""
        try:
            if context.identity is not None and context.identity.tenant != tenant:
                problem = "The tenant is not the one that the caller is signed in to."
                raise Failure("INVALID_ARGUMENT", problem)
            await self._take_opening_step()
            yield self._backend()
        except Failure as failure:
            raise ToolError(self._reported(tool, failure)) from None
        except asyncio.CancelledError:
            self.metrics.count(tool, "cancelled")
            raise
        except Exception:
            unforeseen = Failure("UPSTREAM_ERROR", "The request to the backend failed.")
            raise ToolError(self._reported(tool, unforeseen)) from None
        self.metrics.count(tool, "success")

    def refuse_arguments(self, tool: str, problem: str) -> str:
        return self._reported(tool, Failure("INVALID_ARGUMENT", f"{problem}."))

    async def switch_fault(
        self, mode: str, seconds: float | None = None, timeout: float | None = None
    ) -> None:
        """The `backend-fault` action. `timeout` is the read timeout until the next switch."""
        backend, settings = self._backend(), self._settings
        if timeout is not None:
            settings = replace(settings, read_timeout=seconds_from(timeout, "The timeout"))
        backend.settings = self._settings
        await backend.switch_fault({"mode": mode, "seconds": seconds})
        backend.settings = settings
        self._toolset().opening.pop(ACTION, None)

    async def fault_in_force(self) -> Json | None:
        """The settings of the fault that the next call would meet, whoever switched it."""
        fault = self._toolset().opening.get(ACTION)
        if fault is None and (self._settings.url or self._client):
            backend = self._backend()
            fault = await backend.fault()
            if backend.settings != self._settings:
                fault["timeout"] = backend.settings.read_timeout
        return fault if fault and fault.get("mode") != "none" else None

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await client.close()

    async def _take_opening_step(self) -> None:
        """Sets the backend fault that the scenario starts with, since `serve` takes no steps."""
        toolset = self._toolset()
        async with self._opening:
            if ACTION in toolset.opening:
                try:
                    await self.switch_fault(**(settings := toolset.opening[ACTION]))
                    toolset.on_opening_action(ACTION, settings)
                except (SparError, TypeError):
                    toolset.warn(f"the scenario's first {ACTION} step could not be taken")

    def _reported(self, tool: str, failure: Failure) -> str:
        """Counts and logs a failure, and gives the text of its tool error."""
        self.metrics.count(tool, failure.code)
        self._toolset().warn(f"{tool} failed with {failure.code}")
        return encode({"error": failure.code, "message": failure.message}).decode()

    def _backend(self) -> "BackendClient":
        if self._client is None:
            from mcp_spar.labs.ops.client import BackendClient

            self._client = BackendClient(self._settings, self.metrics.durations.observe)
        return self._client
