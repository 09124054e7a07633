import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.text import printable
from mcp_spar.cli.parsing import say
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.runner.plan import load_cases
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.workflows.bisect import Bisection, Release, bisect


@click.command("bisect")
@click.argument("scenario")
@click.option("--client", required=True, metavar="NAME", help="A built-in client.")
@click.option("--from", "first", required=True, metavar="VERSION", help="The release at one end.")
@click.option("--to", "last", required=True, metavar="VERSION", help="The release at the other.")
@click.option(
    "--transport",
    type=click.Choice(["http", "stdio"]),
    help="By default, the first that the scenario and the client have.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def command(
    scenario: str, client: str, first: str, last: str, transport: str | None, as_json: bool
) -> int:
    """Find the release in which a client's findings changed.

    It exits 1 if the two ends have the same findings.

    \b
    Example:
      mcp-spar bisect http403 --client python-sdk --from 1.30.0 --to 2.4.1
    """
    case, *others = load_cases([scenario], Shaping())
    if others:
        raise InputError(f"{scenario} is a group. Name one scenario.")
    why_not = {t: case.launch.scenario.why_not_run_on(t) for t in ("http", "stdio")}
    usual = make_client(client).transports if client in client_names() else why_not
    transport = transport or min(usual, key=lambda name: bool(why_not[name]))
    if why_not[transport]:
        raise InputError(f"{scenario} cannot run over {transport}: {why_not[transport]}.")
    found = run_until_signal(bisect(client, (first, last), case, transport, say))
    click.echo(_as_json(found) if as_json else printable(_as_text(client, found)))
    return 0 if found.changed else 1


def _as_json(found: Bisection) -> str:
    sides = {"before": found.before, "after": found.after}
    fields = {side: release.version if found.changed else None for side, release in sides.items()}
    return encode(
        {
            **fields,
            "skipped": [release.version for release in found.skipped],
            "findings": {side: _findings(release) for side, release in sides.items()},
            "problems": {release.version: release.problem for release in found.skipped},
        }
    ).decode()


def _findings(release: Release) -> list[dict[str, str]]:
    return [
        {"check": f.id, "verdict": f.verdict, "cause": f.cause, "reason": f.reason}
        for f in release.findings
    ]


def _as_text(client: str, found: Bisection) -> str:
    ends = f"{client} {found.before.version} and {found.after.version}"
    lines = [
        f"The findings changed between {ends}."
        if found.changed
        else f"{ends} have the same findings."
    ]
    if unseen := found.skipped_between:
        lines.append(
            f"The change may have come in a release that was skipped: {', '.join(unseen)}."
        )
    for release in (found.before, found.after):
        texts = [f"{f.verdict.upper()} {f.id}: {f.reason}" for f in release.findings]
        lines += ["", release.version, *(f"  {text}" for text in texts or ["No finding."])]
    for release in found.skipped:
        lines += ["", f"Skipped {release.version}: {release.problem}"]
    return "\n".join(lines)
