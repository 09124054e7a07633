"""The simulator's data. Every key and every query starts with the tenant."""

import os
import sqlite3

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text
from mcp_spar.protocol.jsonrpc import Json

_SEED = os.path.join(os.path.dirname(__file__), "seed.sql")
_APPLICATION_ID = int.from_bytes(b"SPAR")
# Queries run on the event loop, so a query must not wait long for a locked file.
_SECONDS_FOR_A_LOCK = 0.25
_SUMMARIES = """SELECT id AS incidentId, service_id AS serviceId, severity, status, title,
    opened_at AS openedAt, resolved_at AS resolvedAt FROM incidents WHERE tenant = :tenant"""


class Storage:
    """A new or empty database is seeded; one of ours is used as it is; any other is refused."""

    def __init__(self, path: str | None = None) -> None:
        place = ":memory:" if path is None else os.path.abspath(os.path.expanduser(path))
        try:
            self._db = sqlite3.connect(place, timeout=_SECONDS_FOR_A_LOCK, isolation_level=None)
            if self._is_empty():
                self._seed()
            is_ours = self._db.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION_ID
        except sqlite3.Error as error:
            raise InputError(f"Cannot use {path} for --db: {error}. Name another file.") from None
        if not is_ours:
            self.close()
            raise InputError(f"{path} is another program's database. Give --db a new file.")
        self._db.row_factory = sqlite3.Row

    def close(self) -> None:
        self._db.close()

    def service(self, tenant: str, service_id: str) -> Json | None:
        found = self._rows(
            "SELECT id AS serviceId, health FROM services WHERE tenant = :tenant AND id = :id",
            tenant=tenant,
            id=service_id,
        )
        last = self._rows(
            """SELECT version, status, deployed_at AS deployedAt FROM deployments
            WHERE tenant = :tenant AND service_id = :id ORDER BY deployed_at DESC LIMIT 1""",
            tenant=tenant,
            id=service_id,
        )
        return {**found[0], "lastDeployment": last[0] if last else None} if found else None

    def incidents(
        self, tenant: str, service_id: str | None, severity: str | None, limit: int
    ) -> list[Json]:
        return self._rows(
            f"""{_SUMMARIES} AND (:service IS NULL OR service_id = :service)
            AND (:severity IS NULL OR severity = :severity)
            ORDER BY opened_at DESC, id LIMIT :limit""",
            tenant=tenant,
            service=service_id,
            severity=severity,
            limit=limit,
        )

    def incident(self, tenant: str, incident_id: str) -> Json | None:
        found = self._rows(f"{_SUMMARIES} AND id = :id", tenant=tenant, id=incident_id)
        notes = self._rows(
            """SELECT author, text, created_at AS createdAt FROM notes
            WHERE tenant = :tenant AND incident_id = :id ORDER BY created_at""",
            tenant=tenant,
            id=incident_id,
        )
        return {**found[0], "notes": notes} if found else None

    def _rows(self, query: str, /, **values: object) -> list[Json]:
        return [dict(row) for row in self._db.execute(query, values)]

    def _is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM sqlite_master").fetchone() is None

    def _seed(self) -> None:
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            if not self._is_empty():
                return  # Another simulator got there first.
            # `executescript` would commit first, and so give up the lock.
            for statement in read_text(_SEED).split(";\n"):
                db.execute(statement)
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
