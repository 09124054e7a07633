"""Turns each host's conversations into its view of the server, and into findings."""

import asyncio
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from mcp_spar.base.files import cache_folder
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.spelling import meaning_of
from mcp_spar.base.text import in_words
from mcp_spar.clients.base import Client
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.judge.sealing import sealed
from mcp_spar.protocol.values import text_at
from mcp_spar.records.redaction import redacted
from mcp_spar.workflows.check.approval import approval_findings, approvals_in
from mcp_spar.workflows.check.calls import NOT_APPLICABLE, CheckedCall, features_in
from mcp_spar.workflows.check.changed_tools import changed_tools
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.culprits import Culprits, CulpritSearch
from mcp_spar.workflows.check.hosts import HostRun, HostRunner, name_for_hosts
from mcp_spar.workflows.check.lost_tools import is_server_lost, lost_server, lost_tools, unexplained
from mcp_spar.workflows.check.model import CheckReport, HostView
from mcp_spar.workflows.check.rehearsed_tools import RehearsedTools
from mcp_spar.workflows.check.request import CheckRequest
from mcp_spar.workflows.check.tokens import cost_of
from mcp_spar.workflows.run import RunObserver

_REPEATS_WORTH_A_WORD = 4_000


async def with_hosts(
    report: CheckReport, request: CheckRequest, observer: RunObserver | None, redactor: Redactor
) -> CheckReport:
    """The report with the hosts added. Only their records come redacted."""
    observer, server = observer or RunObserver(), report.server
    _announce(request.clients, observer)
    runs = await HostRunner(request, server, observer).run()
    calls = [_calls_in(run, request) for run in runs]
    with_forms = {call.number for own in calls for call in own if call.forms}
    results = await asyncio.gather(
        *(_examine(run, own, with_forms, observer) for run, own in zip(runs, calls, strict=True))
    )
    views, notes = [view for view, _ in results], list(report.notes)
    if any(call.is_replayed for view in views for call in view.calls):
        notes.append(
            "Each step was made once, and the other hosts got its result. To make it in each, "
            "put {state} in the server's command or settings, or give --reset."
        )
    if repeating := [view.client for view in views if _repeats(server.instructions, view)]:
        notes.append(f"The instructions are repeated with every tool in {in_words(repeating)}.")
    hosts = dict.fromkeys(host for run in runs for host in (run.first, run.flow) if host)
    # Either teaches the redactor the secrets in a record, which a finding may quote.
    without_secrets = sealed if request.seals_records else redacted
    findings = [finding for _, found in results for finding in found]
    return replace(
        report,
        hosts=views,
        findings=[*report.findings, *findings, *_untested_steps(request, views)],
        notes=notes,
        server_name=name_for_hosts(request, server),
        rehearses=request.rehearses,
        records=[without_secrets(host.record, redactor.with_pieces()) for host in hosts],
    )


def _announce(clients: Sequence[Client], observer: RunObserver) -> None:
    if missing := [client for client in clients if not client.is_installed()]:
        sizes = [client.download_megabytes for client in missing]
        size = (
            f"{'about' if all(sizes) else 'over'} {sum(filter(None, sizes))} MB"
            if any(sizes)
            else "them"
        )
        names = in_words([client.name for client in missing])
        observer.note(f"First use of {names}: downloading {size} into {cache_folder()}.")
    observer.note(f"Starting {in_words([client.name for client in clients])}...")


def _calls_in(run: HostRun, request: CheckRequest) -> list[CheckedCall]:
    if (flow := run.flow) is None or flow.why_skipped is not None or is_server_lost(flow):
        return []
    steps = enumerate(request.steps, 1)
    return [CheckedCall(flow, number, step, run.replayed) for number, step in steps]


async def _examine(
    run: HostRun, calls: list[CheckedCall], with_forms: set[int], observer: RunObserver
) -> tuple[HostView, list[Finding]]:
    host, limits = run.first, limits_of(run.cell.client.name)
    limit = limits.startup_seconds.get(run.cell.transport) if limits else None
    view = HostView(client=host.client, version=host.record.version, startup_limit=limit)
    findings = list(_slow_start(host, limit))
    if skipped := host.why_skipped or (run.flow and run.flow.why_skipped):
        return replace(view, skipped=skipped), findings
    if run.flow is not None and is_server_lost(run.flow):
        host = run.flow  # The flow did not run, and that must not pass in silence.
    rehearsal, search = RehearsedTools(host), CulpritSearch(run.cell, host.judged)
    approvals = (approvals_in(run.flow) if run.flow else {}) | approvals_in(host)
    if not is_server_lost(host):
        if lost := unexplained(host):
            observer.note(f"{host.client} left out {in_words(lost[:3])}. Looking for the cause.")
        causes = await search.causes_in([host.served[name] for name in lost])
        findings += [*lost_tools(host, causes), *changed_tools(host), *rehearsal.findings()]
        findings += [*approval_findings(host, approvals), *(run.flow or host).other_findings()]
        findings += [f for call in calls for f in call.findings(call.number in with_forms)]
    elif not any(finding.severity == "error" for finding in findings):
        culprits = Culprits()
        if host.listed:
            observer.note(f"{host.client} lost every tool. Looking for the one that causes it.")
            culprits = await search.culprits_in(host.listed)
        findings += lost_server(host, culprits)
    view = replace(
        view,
        note=host.record.settings.get("note"),
        served=host.served,
        offered=host.offered,
        instructions=host.answer.instructions or _respelled_instructions(host),
        tokens=cost_of(host.answer),
        rehearsed={name: len(made) for name, made in rehearsal.calls.items()},
        approval=approvals,
        features=features_in(calls),
        calls=[call.outcome() for call in calls],
    )
    return view, findings


def _untested_steps(request: CheckRequest, views: list[HostView]) -> Iterator[Finding]:
    for number, step in enumerate(request.steps, 1):
        if {view.calls[number - 1].outcome for view in views if view.calls} == {NOT_APPLICABLE}:
            place = FindingPlace(
                step=number, tool=step.call, resource=step.read, prompt=step.prompt
            )
            yield Finding.of("step-untested", place)


def _respelled_instructions(host: HostConversation) -> list[str]:
    """A driver finds the instructions by their letters, and a host may have escaped some."""
    lines = [
        meaning_of(line)[:40] for line in host.server.instructions.splitlines() if line.strip()
    ]
    paragraphs = host.answer.seen.split("\n\n")
    own = [text for text in paragraphs if any(line in meaning_of(text) for line in lines[:200])]
    return ["\n\n".join(own)] if own else []


def _repeats(instructions: str, view: HostView) -> bool:
    """Whether that is worth a word, since it then explains much of the host's cost."""
    descriptions = [text_at(offer, "description") for offer in view.offered.values()]
    is_costly = len(instructions) * (len(descriptions) - 1) > _REPEATS_WORTH_A_WORD
    return is_costly and all(instructions.strip()[:100] in text for text in descriptions)


def _slow_start(host: HostConversation, limit: float | None) -> Iterator[Finding]:
    """A start of over half the limit is too slow for a user's busier machine."""
    seconds = host.server.startup_seconds or 0
    if limit is not None and seconds > limit / 2:
        # Our own measure may be of a first start, so only the host's giving up makes it an error.
        is_fatal = seconds > 0.9 * limit and (host.why_skipped is not None or is_server_lost(host))
        name = "slow-start:fatal" if is_fatal else "slow-start"
        yield Finding.of(name, host.place(), seconds=seconds, limit=limit)
    elif (patience := host.program.first_request_seconds) and seconds > 2 * patience:
        yield Finding.of("misses-first-request", host.place(), seconds=seconds, limit=patience)
