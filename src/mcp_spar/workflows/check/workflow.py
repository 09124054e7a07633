"""Runs a check: the server itself, then the hosts, and last the redaction of what was found."""

from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import steady
from mcp_spar.judge.finding import Finding
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.first_contact import ServerFacts
from mcp_spar.runner.server_state import own_state
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.workflows.check.diagnosis import diagnosis
from mcp_spar.workflows.check.flow import check_names
from mcp_spar.workflows.check.model import CheckReport, HostView
from mcp_spar.workflows.check.request import CheckRequest
from mcp_spar.workflows.check.server_itself import visit_server
from mcp_spar.workflows.check.variables import withheld_variables

if TYPE_CHECKING:
    from mcp_spar.workflows.run import RunObserver

_STARVED_WORTH_A_WORD = 5


async def check(request: CheckRequest, observer: "RunObserver | None" = None) -> CheckReport:
    """It is judged with its secrets, and comes without them."""
    request = replace(request, upstream=request.upstream.for_a_run())
    launch = Launch(scenario=Scenario(toolsets=()), upstream=request.upstream)
    redactor = launch.add_secrets(Redactor())
    names = [client.name for client in request.clients]
    async with own_state(launch) as own:
        assert own.upstream is not None
        try:
            visit = await visit_server(target := own.upstream.target, request.seconds)
        except failures.McpFailure as failure:
            return _not_started(request, await diagnosis(target, failure, redactor.with_pieces()))
        server = visit.facts
        check_names(request.steps, server.tools, visit.contract.prompts)
        findings = [*visit.findings, *await withheld_variables(target, server, names)]
    redactor.learn([server.tools, [(step.arguments, step.elicit) for step in request.steps]])
    redactor.keep_names(names)
    report = CheckReport(
        server=server, hosts=[], findings=findings, contract=visit.contract, tried=visit.tried
    )
    if request.clients:
        # With no host, a check suits a commit hook, so it does not import what runs them.
        from mcp_spar.workflows.check.host_views import with_hosts

        report = await with_hosts(report, request, observer, redactor)
    elif not (server.tools or server.has_other_uses):
        report.findings.append(Finding.of("no-tools"))
    if server.starved_seconds > _STARVED_WORTH_A_WORD:
        seconds = f"{server.starved_seconds:.0f} s"
        report.notes.append(
            f"This machine is overloaded. {seconds} of waiting for it are not counted in the start."
        )
    return _redacted(report, redactor)


def _redacted(report: CheckReport, redactor: Redactor) -> CheckReport:
    """Findings quote excerpts, which may hold only a piece of a secret."""
    data = msgspec.to_builtins(replace(report, records=[]))
    shown = redactor.learn(data).with_pieces().value(data)
    for stored, finding in zip(shown["findings"], report.findings, strict=True):
        stored["facts"]["fault"] = redactor.for_comparing(steady(finding.fault))
    return replace(msgspec.convert(shown, CheckReport), records=report.records)


def _not_started(request: CheckRequest, findings: list[Finding]) -> CheckReport:
    transport = "http" if request.upstream.is_remote else "stdio"
    reason = "The server did not start."
    hosts = [HostView(client=c.name, version=c.version, skipped=reason) for c in request.clients]
    server = ServerFacts(name="The server", transport=transport)
    return CheckReport(server=server, hosts=hosts, findings=findings)
