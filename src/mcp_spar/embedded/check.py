"""`mcp_spar.check()`: the command `mcp-spar check`, for a test."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import msgspec

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import AnyPath
from mcp_spar.clients.registry import make_clients
from mcp_spar.host_configs.model import BEARER_VARIABLE
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check import formats, workflow
from mcp_spar.workflows.check.baseline import Gate
from mcp_spar.workflows.check.flow import load_flow
from mcp_spar.workflows.check.formats.json import document_of
from mcp_spar.workflows.check.request import DEFAULT_SECONDS, MAIN_HOSTS, CheckRequest


class Entry(dict[str, Any]):
    """An object of the JSON report. Its keys are attributes too, and an optional one is None."""

    def __getattr__(self, key: str) -> Any:
        if key not in (*self, "tool", "resource", "prompt", "path", "step", "example", "link"):
            raise AttributeError(key)
        return self.get(key)


class CheckResult(msgspec.Struct, frozen=True):
    """The lists of the JSON report. `text` is what the command prints."""

    findings: list[Entry]
    hosts: list[Entry]
    changes: list[Entry]
    text: str

    @property
    def errors(self) -> list[Entry]:
        """Those that the baseline does not accept."""
        return [f for f in self.findings if f.severity == "error" and not f.accepted]

    @property
    def warnings(self) -> list[Entry]:
        return [f for f in self.findings if f.severity == "warning" and not f.accepted]

    def __repr__(self) -> str:
        return self.text


def check(
    server: str | Sequence[AnyPath],
    *,
    clients: Sequence[str] = (),
    hosts: bool = True,
    rehearsal: bool = True,
    flow: AnyPath | None = None,
    baseline: AnyPath | None = None,
    max_tokens: int | None = None,
    env: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    timeout: float = DEFAULT_SECONDS,
) -> CheckResult:
    """Checks the server with this command or URL. It reads no project file.

    Raises WorkError if a host could not be checked, since no errors would then prove nothing.
    """
    if not hosts and (clients or flow is not None):
        raise InputError("`clients` and `flow` need hosts. Leave out hosts=False.")
    gate = Gate(None if baseline is None else Path(baseline), most_tokens=max_tokens)
    names = [clients] if isinstance(clients, str) else clients
    request = CheckRequest(
        upstream=Upstream(_target(server, env or {}, headers or {})),
        clients=make_clients(names or MAIN_HOSTS) if hosts else [],
        steps=() if flow is None else load_flow(flow),
        rehearses=rehearsal,
        seconds=timeout,
    )
    # The caller may be inside an event loop of its own.
    with ThreadPoolExecutor(1) as thread:
        report = gate.apply(thread.submit(asyncio.run, workflow.check(request)).result())
    if report.skipped and report.contract is not None:
        raise WorkError(
            " ".join(f"{h.client} was not checked. {h.skipped}" for h in report.skipped)
        )
    document: Json = document_of(report)
    findings, views, changes = (
        [*map(Entry, document[key])] for key in ("findings", "hosts", "changes")
    )
    return CheckResult(findings, views, changes, click.unstyle(formats.render(report, "terminal")))


def _target(
    server: str | Sequence[AnyPath], env: Mapping[str, str], headers: Mapping[str, str]
) -> Target:
    if isinstance(server, str) and server.startswith(("http://", "https://")):
        if env:
            raise InputError("`env` is for a command, and this server is a URL.")
        return HttpTarget(server, headers)
    if isinstance(server, str | os.PathLike) or not server:
        raise InputError('Give a URL, or the command as a list, such as ["python", "server.py"].')
    if headers:
        raise InputError("`headers` is for a URL, and this server is a command.")
    return StdioTarget([os.fspath(word) for word in server], {BEARER_VARIABLE: None, **env})
