"""The baseline file of `run` and of `check`: findings that the user knows of and has accepted."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text, write_whole
from mcp_spar.protocol.jsonrpc import Json, ParseError, decode, encode
from mcp_spar.records.record import FORMAT, refuse_newer_format

# What `steady` makes of a fingerprint.
HIDDEN = "sha256:*"


class BaselineEntry(
    msgspec.Struct, frozen=True, order=True, forbid_unknown_fields=True, omit_defaults=True
):
    """One accepted fault. `run` fills the fields up to `version`, and `check` those after it.

    `fault` tells it from other faults at the same place. An entry without one accepts them all.
    An entry without a version holds for any, so that an upgrade shows what it changed.
    """

    client: str
    scenario: str = ""
    transport: str = ""
    check: str = ""
    verdict: Literal["", "fail", "warn", "inconclusive"] = ""
    version: str = ""
    kind: str = ""
    cause: str = ""
    severity: str = ""
    tool: str = ""
    path: str = ""
    step: int = 0
    fault: str = ""

    def __str__(self) -> str:
        client = f"{self.client}@{self.version}" if self.version else self.client
        said = f"{client}, {self.scenario} over {self.transport}: {self.check} is {self.verdict}"
        return f"{said} ({self.fault})" if self.fault else said

    @property
    def place(self) -> "BaselineEntry":
        return replace(self, version="", fault="")

    def accepts(self, found: "BaselineEntry") -> bool:
        is_same_fault = not self.fault or are_alike(self.fault, found.fault)
        return is_same_fault and self.version in ("", found.version) and self.place == found.place


class TokenCost(msgspec.Struct, frozen=True):
    """Estimates for the first request, and for one in which every tool has been loaded."""

    up_front: int
    loaded: int
    by_tool: dict[str, int]


class AcceptedHost(msgspec.Struct, frozen=True):
    version: str
    tools: list[str]
    tokens: TokenCost | None


class Contract(msgspec.Struct, frozen=True, kw_only=True):
    """All that a server offers: each definition as it was listed, by its name or its URI."""

    instructions: str = ""
    tools: dict[str, Json] = {}
    resources: dict[str, Json] = {}
    templates: dict[str, Json] = {}
    prompts: dict[str, Json] = {}


class _BaselineFile(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    findings: list[BaselineEntry]
    hosts: dict[str, AcceptedHost] | None = None
    contract: Contract | None = None


class Baseline:
    """It is read at once, so that a bad file fails before any work.

    Only `check` has `hosts` and a `contract`.
    """

    def __init__(self, path: Path, may_be_new: bool = False, command: str = "run") -> None:
        self.path, self._command = path, command
        is_new = may_be_new and not path.exists()
        saved = _BaselineFile(FORMAT, []) if is_new else _read(path, command)
        self.is_new, self.hosts, self.contract = is_new, saved.hosts or {}, saved.contract
        self._set(saved.findings)

    @property
    def entries(self) -> set[BaselineEntry]:
        return {entry for entries in self._by_place.values() for entry in entries}

    def lists(self, found: BaselineEntry) -> bool:
        return any(entry.accepts(found) for entry in self._by_place.get(found.place, ()))

    def stale(
        self, found: Iterable[BaselineEntry], was_tested: Callable[[BaselineEntry], bool]
    ) -> list[BaselineEntry]:
        """The entries that were looked for, and did not come up."""
        holding = {e for one in found for e in self._by_place.get(one.place, ()) if e.accepts(one)}
        return sorted(filter(was_tested, self.entries - holding))

    def update(
        self, found: Iterable[BaselineEntry], was_tested: Callable[[BaselineEntry], bool]
    ) -> None:
        """Saves `found` in place of the entries that were tested. All others stay."""
        entries = sorted({*found, *(entry for entry in self.entries if not was_tested(entry))})
        with suppress(OSError):  # The write below reports what is wrong.
            self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = b",\n".join(b"  " + encode(entry) for entry in entries)
        hosts = b""
        if self._command == "check":
            hosts = b', "hosts": ' + msgspec.json.format(encode(dict(sorted(self.hosts.items()))))
            hosts += b', "contract": ' + msgspec.json.format(encode(self.contract))
        write_whole(self.path, b'{"format": %d, "findings": [\n%s\n]%s}\n' % (FORMAT, lines, hosts))
        self._set(entries)

    def _set(self, entries: Iterable[BaselineEntry]) -> None:
        self._by_place: dict[BaselineEntry, list[BaselineEntry]] = {}
        for entry in entries:
            self._by_place.setdefault(entry.place, []).append(entry)


def are_alike(first: str, second: str) -> bool:
    """A word that is a secret on one machine may be an ordinary word on the next."""
    return first == second or any(
        re.fullmatch(r"\S+".join(map(re.escape, hiding.split(HIDDEN))), other)
        for hiding, other in ((first, second), (second, first))
        if 0 < hiding.count(HIDDEN) < 4 and hiding != HIDDEN
    )


def _read(path: Path, command: str) -> _BaselineFile:
    if not path.exists():
        raise InputError(f"There is no baseline {path}. Add --write-baseline to create it.")
    try:
        data = decode(read_text(path).encode())
        refuse_newer_format(data, path)
        saved = msgspec.convert(data, _BaselineFile)
        if (saved.hosts is None) != (command == "run"):
            raise msgspec.ValidationError(f"`mcp-spar {command}` did not write it")
        for entry in saved.findings if command == "run" else ():
            if not (entry.scenario and entry.transport and entry.check and entry.verdict):
                raise msgspec.ValidationError("an entry needs scenario, transport, check, verdict")
    except ParseError as error:
        raise InputError(f"{path} is not valid JSON: {error.problem}.") from None
    except msgspec.ValidationError as error:
        reason = str(error).rstrip(".")
        raise InputError(f"{path} is not a baseline: {reason}. Correct it or remove it.") from None
    return saved
