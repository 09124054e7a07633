"""The sentences and figures that the formats for people share."""

from collections import Counter
from statistics import median_low

from mcp_spar.base.text import count_of, excerpt, in_words, some_of
from mcp_spar.judge.finding import SEVERITIES, Finding
from mcp_spar.mcp_client.display import json_text
from mcp_spar.workflows.check.model import Approval, CheckReport, FindingGroup, HostView, grouped

LABELS = {"error": "ERROR", "warning": "WARN", "note": "NOTE"}
_LARGEST_SHOWN = 3
_APPROVALS = {"runs": "runs", "asks": "asks", "model-decides": "a model decides"}
_APPROVALS |= {"refused": "refused", "hidden": "hidden"}


def heading(report: CheckReport) -> str:
    server = report.server
    if server.startup_seconds is None:
        is_remote = server.transport == "http"
        return "The server could not be used." if is_remote else "The server did not start."
    tools = count_of(len(server.tools), "tool") if server.tools else "no tools"
    limits = [host.startup_limit for host in report.hosts if host.startup_limit]
    unknown = in_words([host.client for host in report.checked if not host.startup_limit])
    but = f"; no limit is known for {unknown}" if unknown else ""
    limit = f" (the hosts allow {min(limits):g} s or more{but})" if limits else ""
    ready = f"ready in {server.startup_seconds:.1f} s{limit}"
    return f"{server.name} over {server.transport}: {tools}, {ready}"


def tools_of(host: HostView) -> str:
    return f"{len(host.offered)} of {len(host.served)}"


def tokens_of(host: HostView) -> tuple[str, str]:
    """Up front, and loaded. They are rounded, since they are estimates."""
    sizes = (host.tokens.up_front, host.tokens.loaded) if host.tokens else None
    return (rounded(sizes[0]), rounded(sizes[1])) if sizes else ("-", "-")


def rounded(tokens: int) -> str:
    return f"{round(tokens, -2 if tokens >= 1000 else -1 if tokens >= 100 else 0):,}"


def costs_by_tool(report: CheckReport) -> list[tuple[str, int]]:
    """Each tool with its median cost over the hosts, the largest first."""
    costs: dict[str, list[int]] = {}
    for host in report.checked:
        for name, cost in host.tokens.by_tool.items() if host.tokens else ():
            costs.setdefault(name, []).append(cost)
    return Counter({name: median_low(each) for name, each in costs.items()}).most_common()


def largest_tools(report: CheckReport) -> str | None:
    # Hosts add text of their own to each tool, so only tools that the same hosts offer compare.
    offers = [host.offered for host in report.checked if host.offered]
    costs = [pair for pair in costs_by_tool(report) if all(pair[0] in o for o in offers)]
    if not costs or len(costs_by_tool(report)) <= _LARGEST_SHOWN:
        return None
    named = ", ".join(f"{name} ~{rounded(cost)}" for name, cost in costs[:_LARGEST_SHOWN])
    return f"Largest tools: {named} (tokens, the median of the hosts)"


def shown_groups(report: CheckReport, verbose: bool) -> list[FindingGroup]:
    return grouped(
        f
        for f in report.findings
        if verbose or (report.shows_accepted if f.is_accepted else not f.row.routine)
    )


def never_seen(finding: Finding) -> str | None:
    # Each host cuts a result elsewhere, and the lines about the calls have the sizes.
    if not finding.lost_text or finding.place.step:
        return None
    return f'The model never sees: "{excerpt(finding.lost_text, 140)}"'


def call_lines(report: CheckReport) -> list[tuple[str, list[tuple[str, str]]]]:
    """For each call its title, and each thing that came of it with the hosts in which it did."""
    calls: dict[str, dict[str, list[str]]] = {}
    for host in report.checked:
        for call in host.calls:
            outcomes = calls.setdefault(call.title, {})
            outcomes.setdefault(call.summary, []).append(host.client)
    everyone = [host.client for host in report.checked]
    return [
        (
            title,
            [
                ("every host" if c == everyone and len(c) > 1 else ", ".join(c), s)
                for s, c in outcomes.items()
            ],
        )
        for title, outcomes in calls.items()
    ]


def rehearsed_of(host: HostView) -> str:
    return str(len(host.rehearsed)) if host.rehearsed else "-"


def approval_in_words(approval: Approval) -> str:
    """Such as `asks; refused unattended`."""
    attended = _APPROVALS[approval.attended]
    if approval.unattended in (None, approval.attended):
        return attended
    return f"{attended}; {_APPROVALS[approval.unattended]} unattended"


def would_run_with(approval: Approval) -> str:
    options = [
        in_words([f"{k}: {json_text(v)}" for k, v in o.items()]) for o in approval.would_run_with
    ]
    return f"would run with {', or with '.join(options)}, if that is true of it" if options else ""


def approval_lines(
    report: CheckReport, most_named: int, only_advice: bool = False
) -> list[tuple[str, str]]:
    """Each thing that a user meets, with the hosts in which they do."""
    lines: dict[str, list[str]] = {}
    for host in report.checked:
        tools: dict[tuple[str, str], list[str]] = {}
        for name, approval in host.approval.items():
            tools.setdefault((approval_in_words(approval), would_run_with(approval)), []).append(
                name
            )
        for (what, advice), names in tools.items():
            which = (
                "every tool" if len(tools) == 1 and len(names) > 1 else some_of(names, most_named)
            )
            line = f"{which}: {what}" + (f" ({advice})" if advice else "")
            if advice or not only_advice:
                lines.setdefault(line, []).append(host.client)
    return [(", ".join(clients), line) for line, clients in lines.items()]


def feature_lines(report: CheckReport) -> list[tuple[str, str]]:
    lines: dict[str, list[str]] = {}
    for host in (host for host in report.checked if host.features):
        line = ", ".join(f"{name} {state}" for name, state in host.features.items())
        lines.setdefault(line.replace("works", "work").replace("fails", "fail"), []).append(
            host.client
        )
    return [(", ".join(clients), line) for line, clients in lines.items()]


def change_lines(report: CheckReport, most: int) -> list[tuple[str, str]]:
    """The safe changes. The others are findings."""
    safe = [(c.place.title, c.message) for c in report.changes if c.breaking is False]
    more = [("...", f"and {len(safe) - most} more; -v shows all.")] if len(safe) > most + 1 else []
    return safe[:most] + more if more else safe


def sections(report: CheckReport, verbose: bool) -> list[tuple[str, list[tuple[str, str]]]]:
    """All that is shown between the table and the findings, under its titles."""
    most = 10_000 if verbose else 4
    found = [
        ("Approval, by default", approval_lines(report, most)),
        ("Safe changes since the baseline", change_lines(report, 2 * most)),
        *call_lines(report),
        ("Features that the flow used", feature_lines(report)),
    ]
    return [(title, lines) for title, lines in found if lines]


def verdict(report: CheckReport) -> str:
    return " ".join(closing_sentences(report))


def closing_sentences(report: CheckReport) -> list[str]:
    """They never speak for a host that was skipped, or for calls that were not made."""
    if report.server.startup_seconds is None:
        return ["No host was checked."]
    new = grouped(f for f in report.findings if not (f.row.routine or f.is_accepted))
    groups = [group.severity for group in new]
    counts = [count_of(groups.count(level), level) for level in SEVERITIES if level in groups]
    hosts = count_of(len(report.checked), "host")
    if not report.hosts:
        is_new = "new " if any(finding.is_accepted for finding in report.findings) else ""
        found = in_words(counts) if set(groups) - {"note"} else f"No {is_new}errors or warnings"
        sentences = [f"{found} in the server itself.", "No host was started."]
    elif not report.checked:
        sentences = ["No host was checked."]
    elif set(groups) - {"note"}:
        sentences = [f"{in_words(counts)} in {hosts}."]
    else:
        is_new = "new " if any(finding.is_accepted for finding in report.findings) else ""
        which = f"the {hosts} that ran" if report.skipped else hosts
        sentences = [f"No {is_new}errors or warnings in {which}."]
    if accepted := len(grouped(f for f in report.findings if f.is_accepted)):
        sentences.append(f"The baseline accepts {count_of(accepted, 'finding')}.")
    if report.checked and report.skipped:
        sentences.append(f"Not checked: {in_words([host.client for host in report.skipped])}.")
    if report.checked and not any(host.served for host in report.checked):
        sentences.append("The server lists no tools.")
    elif report.checked and report.server.tools and not any(h.calls for h in report.checked):
        made = sum(sum(host.rehearsed.values()) for host in report.checked)
        lead = f"A stand-in answered {count_of(made, 'generated call')}. " if made else ""
        sentences.append(f"{lead}No tool of the server was called; add --call or --flow for that.")
    if report.tried:
        worked = sum(item.worked for item in report.tried)
        sentences.append(f"{worked} of {len(report.tried)} sampled resources and prompts worked.")
    return sentences
