"""The made-up services, deployments, incidents and notes that a new database starts with.

Ids come from a hash, so a gap in one tenant's ids does not betray another tenant's incidents.
"""

import hashlib
from collections.abc import Iterator
from datetime import date, timedelta

# Tenant, id, health. Both tenants have an `auth-service`, and they are not the same one.
SERVICES = [
    ("acme", "payment-gateway", "degraded"),
    ("acme", "checkout-web", "healthy"),
    ("acme", "auth-service", "healthy"),
    ("acme", "report-builder", "unknown"),
    ("globex", "inventory-api", "down"),
    ("globex", "auth-service", "degraded"),
]

# Tenant, service, version, status, time. `report-builder` has never been deployed.
DEPLOYMENTS = [
    ("acme", "payment-gateway", "2.13.4", "succeeded", "2026-06-02T10:15:00Z"),
    ("acme", "payment-gateway", "2.14.0", "succeeded", "2026-06-18T08:40:00Z"),
    ("acme", "checkout-web", "5.2.1", "rolled-back", "2026-06-11T14:05:00Z"),
    ("acme", "auth-service", "1.9.0", "succeeded", "2026-05-27T09:00:00Z"),
    ("globex", "inventory-api", "0.31.2", "failed", "2026-06-19T06:30:00Z"),
    ("globex", "auth-service", "7.0.3", "succeeded", "2026-06-09T11:20:00Z"),
]

# Tenant, id, service, severity, status, title, opened, resolved.
Incident = tuple[str, str, str, str, str, str, str, str | None]

_RECENT: list[Incident] = [
    (
        *("acme", "inc-7f3a91", "payment-gateway", "SEV2", "open"),
        *("Card authorisations time out in one region", "2026-06-18T09:12:00Z", None),
    ),
    (
        *("acme", "inc-c04be2", "checkout-web", "SEV1", "resolved"),
        *("Checkout page is blank", "2026-06-11T14:20:00Z", "2026-06-11T14:55:00Z"),
    ),
    (
        *("globex", "inc-5d8e60", "inventory-api", "SEV1", "open"),
        *("Stock levels cannot be read", "2026-06-19T06:41:00Z", None),
    ),
    (
        *("globex", "inc-e29b17", "auth-service", "SEV3", "mitigated"),
        *("Sign-in emails arrive late", "2026-06-15T16:03:00Z", None),
    ),
]

# Tenant, incident, author, text, time.
NOTES = [
    (
        *("acme", "inc-7f3a91", "monitoring"),
        *("8% of authorisations take over 10 s.", "2026-06-18T09:12:00Z"),
    ),
    (
        *("acme", "inc-7f3a91", "payments-on-call"),
        *("It began with 2.14.0, which halved the connection pool.", "2026-06-18T09:47:00Z"),
    ),
    (
        *("acme", "inc-c04be2", "web-on-call"),
        *("Rolled back 5.2.1; the page loads again.", "2026-06-11T14:55:00Z"),
    ),
    (
        *("globex", "inc-5d8e60", "warehouse-on-call"),
        *("The migration of 0.31.2 stopped halfway.", "2026-06-19T07:02:00Z"),
    ),
]

_ROUTINE = [
    ("payment-gateway", "SEV3", "Refund queue is behind"),
    ("checkout-web", "SEV4", "Product images load slowly"),
    ("auth-service", "SEV3", "Token refreshes fail for some users"),
    ("payment-gateway", "SEV4", "Settlement file is late"),
]
# Enough to fill more than one list of the default length.
_PAST_INCIDENTS = 24


def incidents() -> Iterator[Incident]:
    yield from _RECENT
    for number in range(_PAST_INCIDENTS):
        service, severity, title = _ROUTINE[number % len(_ROUTINE)]
        day = date(2026, 6, 8) - timedelta(days=3 * number)
        incident_id = "inc-" + hashlib.sha256(str(day).encode()).hexdigest()[:6]
        opened, resolved = f"{day}T07:30:00Z", f"{day}T09:10:00Z"
        yield "acme", incident_id, service, severity, "resolved", title, opened, resolved
