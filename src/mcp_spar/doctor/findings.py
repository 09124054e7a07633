"""What the doctor reports."""

from typing import Literal

from msgspec import Struct

FindingStage = Literal["config", "launch", "handshake", "discovery", "call"]
# An error keeps the server or a tool from working. A warning may, or rests on a doubt.
Severity = Literal["error", "warning"]


class Diagnosis(Struct, frozen=True):
    """`corrects` says that the server's corrected entry has this fix in it."""

    stage: FindingStage
    severity: Severity
    message: str
    fix: str
    corrects: bool = False


class Offer(Struct, frozen=True):
    """What a server that answered has to offer. `tools` is what the entry's filters leave."""

    identity: str
    revision: str
    transport: str
    seconds: float
    tools: tuple[str, ...] = ()
    filtered_out: tuple[str, ...] = ()


class ServerReport(Struct, frozen=True):
    name: str
    target: str
    findings: tuple[Diagnosis, ...]
    notes: tuple[str, ...]
    offer: Offer | None
    corrected: str | None

    @property
    def status(self) -> str:
        if self.findings:
            return "error" if any(f.severity == "error" for f in self.findings) else "warning"
        return "healthy" if self.offer else "not-checked"


class FileReport(Struct, frozen=True):
    """`path` is None for a server that was named on the command line."""

    path: str | None
    host: str
    title: str
    findings: tuple[Diagnosis, ...]
    notes: tuple[str, ...]
    servers: tuple[ServerReport, ...]

    @property
    def all_findings(self) -> list[Diagnosis]:
        return [*self.findings, *(f for server in self.servers for f in server.findings)]
