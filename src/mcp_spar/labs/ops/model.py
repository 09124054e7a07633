"""What crosses the boundary: the tools' arguments, the backend's answers, and the failures.

An answer is decoded into these types, so a field that is not named here never reaches a model.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

ServiceId = Annotated[
    str,
    Meta(pattern="^[a-z0-9][a-z0-9-]{1,63}$", description="A service, such as payment-gateway."),
]
IncidentId = Annotated[
    str, Meta(pattern="^inc-[0-9a-f]+$", description="An id from list_recent_incidents.")
]
Tenant = Annotated[
    str,
    Meta(
        pattern="^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$",
        description="The tenant whose data to read, such as acme.",
    ),
]
Limit = Annotated[int, Meta(ge=1, le=100, description="The most incidents to list.")]
Severity = Literal["SEV1", "SEV2", "SEV3", "SEV4"]

Code = Literal["INVALID_ARGUMENT", "UPSTREAM_ERROR", "UPSTREAM_UNAVAILABLE"]


class Failure(Exception):
    """`message` is in our own words, never the backend's or a library's."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Deployment(Struct, frozen=True, rename="camel"):
    version: str
    status: str
    deployed_at: str


class ServiceStatus(Struct, frozen=True, rename="camel"):
    service_id: str
    health: str
    last_deployment: Deployment | None
    checked_at: str


class IncidentSummary(Struct, frozen=True, rename="camel"):
    incident_id: str
    service_id: str
    severity: Severity
    status: str
    title: str
    opened_at: str
    resolved_at: str | None


class IncidentList(Struct, frozen=True):
    incidents: list[IncidentSummary]


class Note(Struct, frozen=True, rename="camel"):
    author: str
    text: str
    created_at: str


class Incident(IncidentSummary, frozen=True):
    notes: list[Note]
