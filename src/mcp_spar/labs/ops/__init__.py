"""Three read-only tools in front of a backend that can fail: the operations simulator.

Arguments are checked against the parameters' types before a tool's body runs.
"""

from collections.abc import Mapping

from mcp_spar.labs.ops.boundary import ACTION, Boundary
from mcp_spar.labs.ops.model import (
    Incident,
    IncidentId,
    IncidentList,
    Limit,
    ServiceId,
    ServiceStatus,
    Severity,
    Tenant,
)
from mcp_spar.labs.ops.settings import OPTIONS, read_settings
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.toolset import Toolset

__all__ = ["OPTIONS", "build"]

_INSTRUCTIONS = (
    "These tools are read-only: they report service health and incidents for one tenant. "
    "Writes, such as a restart, a rollback or a change to an incident, need approval upstream "
    "and cannot be made here. A failed call gives an error code and is not retried for you."
)


def build(options: Mapping[str, str]) -> Toolset:
    boundary = Boundary(read_settings(options), lambda: ops)
    ops = Toolset(
        "ops",
        server_name="ops-operations-server",
        server_version="1.0.0",
        instructions=_INSTRUCTIONS,
        bad_arguments=boundary.refuse_arguments,
        implied_arguments=lambda call: {"tenant": call.identity.tenant} if call.identity else {},
    )
    ops.actions[ACTION] = boundary.switch_fault
    ops.action_states[ACTION] = boundary.fault_in_force
    ops.pages["/metrics"] = lambda: boundary.metrics.page()
    ops.closers.append(boundary.close)

    @ops.tool(read_only=True)
    async def get_service_status(
        serviceId: ServiceId, tenant: Tenant, context: Context
    ) -> ServiceStatus:
        """Gives a service's health and its last deployment, if it has had one."""
        async with boundary.call("get_service_status", tenant, context) as backend:
            return await backend.service_status(tenant, serviceId)

    @ops.tool(read_only=True)
    async def list_recent_incidents(
        context: Context,
        tenant: Tenant,
        serviceId: ServiceId | None = None,
        severity: Severity | None = None,
        limit: Limit = 20,
    ) -> IncidentList:
        """Lists a tenant's incidents, newest first, for all services or one, without notes."""
        async with boundary.call("list_recent_incidents", tenant, context) as backend:
            return await backend.incidents(tenant, serviceId, severity, limit)

    @ops.tool(read_only=True)
    async def get_incident(tenant: Tenant, incidentId: IncidentId, context: Context) -> Incident:
        """Gives one incident with its notes, oldest note first."""
        async with boundary.call("get_incident", tenant, context) as backend:
            return await backend.incident(tenant, incidentId)

    return ops
