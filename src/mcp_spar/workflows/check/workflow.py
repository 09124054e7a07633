"""Runs a check: one conversation for each host, side by side, and then the findings."""

import asyncio
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace

from mcp_spar.base.files import cache_folder
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import in_words, steady
from mcp_spar.clients.base import Client
from mcp_spar.host_configs.limits import limits_of
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.sealing import sealed
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.first_contact import ServerFacts, ask_server
from mcp_spar.protocol.values import text_at
from mcp_spar.records.record import Record
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.runner.pool import core_count
from mcp_spar.runner.server_state import own_state
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.workflows.check.calls import CheckedCall
from mcp_spar.workflows.check.changed_tools import changed_tools
from mcp_spar.workflows.check.conversation import HostConversation, by_name, never_listed
from mcp_spar.workflows.check.culprits import Culprits, culprits_in
from mcp_spar.workflows.check.diagnosis import diagnosis
from mcp_spar.workflows.check.flow import FlowStep, check_tool_names
from mcp_spar.workflows.check.lost_tools import is_server_lost, lost_server, lost_tools
from mcp_spar.workflows.check.model import CheckReport, HostView
from mcp_spar.workflows.check.saved import SCENARIO
from mcp_spar.workflows.check.tokens import cost_of
from mcp_spar.workflows.run import RunObserver, run_and_judge

MAIN_HOSTS = ("claude-code", "codex", "gemini-cli", "opencode", "qwen-code")
DEFAULT_SECONDS = 60.0
# A host spends much of its start waiting, so more of them than cores is faster.
_HOSTS_PER_CORE = 3
_QUICK_START_SECONDS = 25
_REPEATS_WORTH_A_WORD = 4_000
_STARVED_WORTH_A_WORD = 5
_SHARED_STATE = (
    "A call failed in only some hosts, and they share the server's data, which may be why. "
    "Put {state} in the server's command or settings, or give --reset."
)


class CheckRequest(msgspec.Struct, frozen=True, kw_only=True):
    """`seconds` is the limit for the server's start, and for each call."""

    upstream: Upstream
    clients: Sequence[Client]
    steps: Sequence[FlowStep] = ()
    seconds: float = DEFAULT_SECONDS
    jobs: int | None = None


async def check(request: CheckRequest, observer: RunObserver) -> tuple[CheckReport, list[Record]]:
    """The report and each host's record. Both are judged with their secrets, and come without."""
    upstream = request.upstream.for_a_run()
    launch = Launch(scenario=_scenario(request.steps), upstream=upstream)
    redactor = launch.add_secrets(Redactor())
    async with own_state(launch) as own:
        assert own.upstream is not None
        target = own.upstream.target
        try:
            server = await ask_server(target, request.seconds)
        except failures.McpFailure as failure:
            return _not_started(
                request, await diagnosis(target, failure, redactor.with_pieces())
            ), []
    server = replace(server, tools=by_name([*server.tools.values()]))
    check_tool_names(request.steps, server.tools)
    redactor.learn([server.tools, [step.arguments for step in request.steps]])
    redactor.keep_names(client.name for client in request.clients)

    # Calls that share their data must not interleave.
    takes_turns = len(request.steps) > 1 and not upstream.has_own_state
    jobs = 1 if takes_turns else request.jobs or _HOSTS_PER_CORE * core_count()
    case = Case(launch=launch, argument="")
    cells = [Cell(c, case, _transport(c, server), request.seconds) for c in request.clients]
    _announce(request.clients, observer)
    judged = zip(await _converse(cells, server, observer, jobs), request.clients, strict=True)
    hosts = [HostConversation(result, server, client) for result, client in judged]
    results = await asyncio.gather(
        *(
            _examine(cell, host, request.steps, observer)
            for cell, host in zip(cells, hosts, strict=True)
        )
    )
    findings = [finding for _, found in results for finding in found]
    shares_state = (
        request.steps and len(cells) > 1 and not (upstream.has_own_state or upstream.reset)
    )
    failed = {f.place.client for f in findings if f.kind == "call-failed"}
    notes = [_SHARED_STATE] if shares_state and 0 < len(failed) < len(cells) else []
    views = [view for view, _ in results]
    if repeating := [view.client for view in views if _repeats(server.instructions, view)]:
        notes.append(f"The instructions are repeated with every tool in {in_words(repeating)}.")
    if server.starved_seconds > _STARVED_WORTH_A_WORD:
        seconds = f"{server.starved_seconds:.0f} s"
        notes.append(f"This machine is busy. The start's {seconds} without a core are not counted.")
    report = CheckReport(server=server, hosts=views, findings=findings, notes=notes)
    records = [sealed(host.record, redactor) for host in hosts]
    return _redacted(report, redactor), records


def _redacted(report: CheckReport, redactor: Redactor) -> CheckReport:
    """Findings quote excerpts, which may hold only a piece of a secret."""
    data = msgspec.to_builtins(report)
    shown = redactor.learn(data).with_pieces().value(data)
    for stored, finding in zip(shown["findings"], report.findings, strict=True):
        stored["facts"]["fault"] = redactor.for_comparing(steady(finding.fault))
    return msgspec.convert(shown, CheckReport)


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


def _scenario(steps: Sequence[FlowStep]) -> Scenario:
    return Scenario(
        name=SCENARIO,
        description="No fault is added. The host lists the server's tools and makes the calls.",
        toolsets=(),
        steps=tuple(step.as_step() for step in steps),
    )


def _not_started(request: CheckRequest, findings: list[Finding]) -> CheckReport:
    server = ServerFacts(
        name="The server", transport="http" if request.upstream.is_remote else "stdio"
    )
    reason = "The server did not start."
    hosts = [HostView(client=c.name, version=c.version, skipped=reason) for c in request.clients]
    return CheckReport(server=server, hosts=hosts, findings=findings)


def _transport(client: Client, server: ServerFacts) -> str:
    return server.transport if server.transport in client.transports else client.transports[0]


async def _converse(
    cells: list[Cell], server: ServerFacts, observer: RunObserver, jobs: int
) -> list[Judged]:
    """One result for each cell, in their order."""
    results = {j.record.client_label: j for j in await run_and_judge(cells, observer, jobs)}
    labels = [cell.blank_record().client_label for cell in cells]
    # A server that takes a port or a lock fails beside its own copies, and a busy machine can make
    # it miss a host's limit. Neither would happen to its user.
    crowded = [c for c, n in zip(cells, labels, strict=True) if never_listed(results[n])]
    was_quick = (server.startup_seconds or 0) < _QUICK_START_SECONDS
    if crowded and server.tools and was_quick and min(jobs, len(cells)) > 1:
        names = in_words([cell.client.name for cell in crowded])
        observer.note(f"The server did not come up in {names}. Trying again, one host at a time.")
        results |= {j.record.client_label: j for j in await run_and_judge(crowded, observer, 1)}
    return [results[label] for label in labels]


async def _examine(
    cell: Cell, host: HostConversation, steps: Sequence[FlowStep], observer: RunObserver
) -> tuple[HostView, list[Finding]]:
    record, limits = host.record, limits_of(cell.client.name)
    limit = limits.startup_seconds.get(cell.transport) if limits else None
    view = HostView(client=record.client, version=record.version, startup_limit=limit)
    findings = list(_slow_start(host, limit))
    if host.why_skipped is not None:
        return replace(view, skipped=host.why_skipped), findings
    calls = []
    if not is_server_lost(host):
        calls = [CheckedCall(host, number, step) for number, step in enumerate(steps, 1)]
        findings += [*lost_tools(host), *changed_tools(host), *host.other_findings()]
        findings += [finding for call in calls for finding in call.findings()]
    elif not any(finding.severity == "error" for finding in findings):
        culprits = Culprits()
        if host.listed:
            observer.note(f"{record.client} lost every tool. Looking for the one that causes it.")
            culprits = await culprits_in(cell, host.judged, host.listed)
        findings += lost_server(host, culprits)
    view = replace(
        view,
        note=record.settings.get("note"),
        served=host.served,
        offered=host.offered,
        tokens=cost_of(host.answer),
        calls=[call.outcome() for call in calls],
    )
    return view, findings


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
