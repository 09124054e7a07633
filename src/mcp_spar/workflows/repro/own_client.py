"""For the user's own program: its command, the versions under it, and a test that shows the bug."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from mcp_spar.base.errors import WorkError
from mcp_spar.base.redaction import Redactor
from mcp_spar.clients import install
from mcp_spar.clients.agents.framework import Framework, python_versions
from mcp_spar.clients.lines import CommandClient
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.protocol.revisions import META_CLIENT
from mcp_spar.protocol.values import at
from mcp_spar.workflows.repro.client_files import ClientFiles
from mcp_spar.workflows.repro.literals import literal
from mcp_spar.workflows.repro.standalone import TEMPLATES

TEST_FILE = "test_finding.py"


def own_client_files(client: CommandClient, cell: Judged, finding: Finding) -> ClientFiles:
    options = [*client.arguments, "--transport", cell.record.transport]
    (redactor := Redactor()).command(client.command)
    options = [redactor.text(word) for word in options]
    source = (TEMPLATES / "finding_test.py").read_text(encoding="utf-8")
    causes = {check.cause for check in cell.checks if check.verdict in ("fail", "warn")}
    others = sorted(causes - {finding.cause})
    source = source.replace("OTHERS: list[str] = []", f"OTHERS = {literal(others)}")
    source = source.replace("OPTIONS: list[str] = []", f"OPTIONS = {literal(options)}")
    run = [
        shlex.join(["mcp-spar", "run", "THIS_FOLDER/scenario.json", *options]),
        f"pytest THIS_FOLDER/{TEST_FILE}  # It fails until the bug is mended.",
    ]
    return ClientFiles({TEST_FILE: source}, run=run)


async def versions_under(client: CommandClient, cell: Judged) -> list[str]:
    """How it named itself to the server, and the known frameworks and SDKs that it can import."""
    frameworks = [c for c in map(make_client, client_names()) if isinstance(c, Framework)]
    packages = {name for c in frameworks for name in c.package_names} | {
        "@modelcontextprotocol/sdk"
    }
    program = client.command[0]
    found = {name: install.npm_version(Path.cwd(), name) for name in sorted(packages)}
    if re.fullmatch(r"python[\d.]*(\.exe)?", Path(program).name):
        with suppress(WorkError):
            found = dict(await python_versions(program, sorted(packages), isolated=False))
    versions = [f"{name} {version}" for name, version in found.items() if version]
    for exchange in cell.wire:
        info = at(exchange.params, "clientInfo") or at(exchange.params, "_meta", META_CLIENT)
        if isinstance(info, dict):
            return [*versions, f"MCP client {info.get('name')} {info.get('version')}"]
    return versions
