"""From a saved cell to the folder."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError, WorkError, unknown_name
from mcp_spar.base.files import cache_folder
from mcp_spar.base.output_folder import OutputFolder
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import some_of
from mcp_spar.clients.base import Client
from mcp_spar.clients.lines import CommandClient
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.judge.controls import SETTING as CONTROLS
from mcp_spar.judge.finding import WORST_FIRST, Finding
from mcp_spar.judge.impact import impact_rank
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.process.cleanup import scratch_folder
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.records.record import Record
from mcp_spar.records.run_folder import find_runs, open_run
from mcp_spar.runner.cell import run_cell
from mcp_spar.runner.features import features_for
from mcp_spar.runner.plan import DEFAULT_WINDOW, Case, Cell
from mcp_spar.runner.pool import prepare_clients
from mcp_spar.scenarios.loader import from_json
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.setup import prepare
from mcp_spar.workflows.check.saved import findings_in_check
from mcp_spar.workflows.repro.client_files import ClientFiles, client_files
from mcp_spar.workflows.repro.issue_text import issue_text
from mcp_spar.workflows.repro.own_client import TEST_FILE, own_client_files, versions_under
from mcp_spar.workflows.repro.recording import replies_in
from mcp_spar.workflows.repro.scenario import scenario_of
from mcp_spar.workflows.repro.shrinking import Shrinker
from mcp_spar.workflows.repro.standalone import server_source, serving


class ReproTarget(msgspec.Struct, frozen=True):
    """The finding to reproduce. With a `tool`, it must stay a finding about that tool."""

    cell: Judged
    finding: Finding
    tool: str | None = None

    def found_in(self, cell: Judged) -> Finding | None:
        wanted = (self.finding.cause, self.finding.verdict)
        same = (c for c in _findings(cell, self.tool) if (c.cause, c.verdict) == wanted)
        return next(same, None)


class Reproduction(msgspec.Struct, frozen=True):
    """`obstacle` says why there is no server.py, if there is none."""

    finding: Finding
    files: list[str]
    obstacle: str | None


def find_target(
    run: Path,
    client: str | None,
    scenario: str | None,
    transport: str | None,
    check: str | None,
    tool: str | None,
    *,
    is_own: bool = False,
) -> ReproTarget:
    """The worst finding among the cells that fit. With `is_own`, a user's own client is meant."""
    records = [record for folder in find_runs(run) or [run] for record in open_run(folder).records]
    if not records:
        raise InputError(f"There is no finding to reproduce: {run} has no cells.")
    if is_own and client is None:
        records = [record for record in records if record.client not in client_names()] or records
    records = _narrowed(records, "client", client, lambda r: (r.client, r.client_label))
    records = _narrowed(records, "scenario", scenario, lambda r: (r.scenario,))
    records = _narrowed(records, "transport", transport, lambda r: (r.transport,))
    cells = [judge(record) for record in records]
    targets = [ReproTarget(cell, found, tool) for cell in cells for found in _findings(cell, tool)]
    if not (targets := [t for t in targets if check in (None, t.finding.id, t.finding.cause)]):
        verdicts = ", ".join(f"{cell.verdict} over {cell.record.transport}" for cell in cells[:2])
        such = "such " if check or tool else ""
        raise InputError(f"There is no {such}finding to reproduce: the cell is {verdicts}.")
    choices = [
        t.cell.record for t in [t for t in targets if t.finding.verdict != "info"] or targets
    ]
    if client is None:
        _require_one(run, "client", {record.client_label for record in choices})
    if not (tool or check):
        _require_one(run, "scenario", {record.scenario for record in choices})
    return min(
        targets, key=lambda t: (WORST_FIRST.index(t.finding.verdict), impact_rank(t.finding.impact))
    )


def _require_one(run: Path, kind: str, names: set[str]) -> None:
    if len(names) > 1:
        raise InputError(
            f"{run} has {len(names)} {kind}s with findings. "
            f"Name one with --{kind}: {some_of(sorted(names), 8)}."
        )


async def repro(
    target: ReproTarget, client: Client, out: Path, *, shrink: bool, note: Callable[[str], None]
) -> Reproduction:
    with closing(OutputFolder(out)) as folder:
        expected = _client_files(target.cell, target.finding, client).files
        folder.claim(["ISSUE.md", "server.py", "scenario.json", *expected])
        finding, files, obstacle = await _reproduced(target, client, shrink, note)
        folder.replace(
            {name: text.encode(errors="backslashreplace") for name, text in files.items()}
        )
    return Reproduction(finding, sorted(files), obstacle)


async def _reproduced(
    target: ReproTarget, client: Client, shrink: bool, note: Callable[[str], None]
) -> tuple[Finding, dict[str, str], str | None]:
    if problem := (await prepare_clients([client], note)).get(client):
        raise WorkError(f"{client.name} cannot be run. {problem}")
    try:
        scenario = scenario_of(target.cell)
        cell, record, judged = await _run(target, client, scenario)
        if target.found_in(judged) is None:
            now = judged.reason or next((c.reason for c in _findings(judged, None)), "")
            if target.cell.record.judgement is not None:
                now += " The record has fingerprints in place of the values that showed it."
            raise WorkError(
                f"The finding did not show again: the cell is now {judged.verdict}. {now}".strip()
            )
        if shrink:
            scenario = await _shrunk(target, client, scenario, note)
            cell, record, judged = await _run(target, client, scenario)
        if (finding := target.found_in(judged)) is None:
            raise WorkError("The finding comes and goes. Try again, or leave out --shrink.")
        redactor = cell.redactor().learn(record.trace)
        source, obstacle = await _standalone(target, cell, record, redactor)
    finally:
        await client.close()
    extras = _client_files(judged, finding, client)
    if isinstance(client, CommandClient):
        extras = replace(extras, versions=await versions_under(client, judged))
    elif obstacle:
        extras = ClientFiles()
    files = {"ISSUE.md": issue_text(judged, finding, extras, obstacle), **extras.files}
    files |= {} if obstacle else {"server.py": source}
    files["scenario.json"] = msgspec.json.format(encode(judged.record.definition)).decode() + "\n"
    # The test has the user's command, which must still run.
    files |= {name: _without_local_paths(text) for name, text in files.items() if name != TEST_FILE}
    return finding, files, obstacle


def _client_files(cell: Judged, finding: Finding, client: Client) -> ClientFiles:
    if isinstance(client, CommandClient):
        return own_client_files(client, cell, finding)
    steps = [taken.step for taken in cell.record.steps]
    return client_files(client, steps, cell.record.transport, features_for(cell.scenario))


def _narrowed(
    records: list[Record], kind: str, wanted: str | None, names: Callable[[Record], Sequence[str]]
) -> list[Record]:
    if not (kept := [record for record in records if wanted is None or wanted in names(record)]):
        raise InputError(unknown_name(kind, str(wanted), sorted({names(r)[0] for r in records})))
    return kept


def _findings(cell: Judged, tool: str | None) -> list[Finding]:
    found = [check for check in cell.own_checks if check.verdict in ("fail", "warn", "info")]
    causes = {difference.cause for difference in cell.differences if difference.tool == tool}
    found = [check for check in found if tool is None or check.cause in causes]
    if cell.record.client in client_names():
        shown = findings_in_check(cell, make_client(cell.record.client))
        found += [finding for finding in shown if tool in (None, finding.place.tool)]
    return found


async def _run(target: ReproTarget, client: Client, scenario: Json) -> tuple[Cell, Record, Judged]:
    """The record still has its secrets, and what is judged is its sealed copy."""
    saved, source = target.cell.record, f"The record of {target.cell.record.scenario}"
    launch = prepare(from_json(scenario, source), source, Shaping(), check_names(), {}, (), None)
    case = Case(launch=launch, argument="scenario.json")
    cell = Cell(client, case, saved.transport, saved.window or DEFAULT_WINDOW)
    record = _with_controls(await run_cell(cell, nullcontext), saved)
    return cell, record, judge(cell.sealed(record))


def _with_controls(record: Record, saved: Record) -> Record:
    """A finding may rest on what the same client did in its controls."""
    if CONTROLS in saved.settings:
        record.settings = {**record.settings, CONTROLS: saved.settings[CONTROLS]}
    return record


async def _shrunk(
    target: ReproTarget, client: Client, scenario: Json, note: Callable[[str], None]
) -> Json:
    def size(of: Json) -> str:
        counts = (f"{len(of.get(key, ()))} {key}" for key in ("tools", "rules", "steps"))
        return f"{', '.join(counts)}, {len(encode(of)):,} bytes"

    async def still_shows(candidate: Json) -> bool:
        try:
            *_, judged = await _run(target, client, candidate)
        except InputError:  # A step or a rule names a tool that has gone.
            return False
        if stays := target.found_in(judged) is not None:
            note(f"  {size(candidate)}")
        return stays

    note(f"Shrinking from {size(scenario)}")
    toolsets = list(target.cell.scenario.toolset_names)
    return await Shrinker({"toolsets": toolsets, **scenario}, still_shows).shrink()


async def _standalone(
    target: ReproTarget, cell: Cell, record: Record, redactor: Redactor
) -> tuple[str, str | None]:
    """The source of server.py, or else why there can be none."""
    scenario = cell.case.launch.scenario
    if scenario.oauth is not None:
        return "", "it needs a server to sign in to."
    replies = replies_in(record.trace)
    summary = (
        f"An MCP server that shows one finding, over {record.transport}. {scenario.description}"
    )
    source = _without_local_paths(server_source(replies, summary, redactor))
    with scratch_folder() as folder:
        (script := folder / "server.py").write_text(source, encoding="utf-8")
        server = partial(serving, script, record.transport, replies, record.trace)
        again = await run_cell(cell, nullcontext, server)
    judged = judge(_with_controls(again, record))
    # A client that crashed for some other reason, before it met the fault, proves nothing.
    is_whole = again.trace and all(check.id != "rule-fired" for check in judged.checks)
    if not is_whole or target.found_in(judged) is None:
        return "", "the client did not show it against a server that only plays the replies back."
    return source, None


def _without_local_paths(text: str) -> str:
    names = {str(cache_folder()): "CACHE", sys.prefix: "PYTHON", sys.base_prefix: "PYTHON"}
    names |= {str(Path(__file__).parents[2]): "MCP_SPAR", os.getcwd(): ".", str(Path.home()): "~"}
    text = re.sub(rf"{re.escape(tempfile.gettempdir())}[/\\]mcp-spar-\w+", "TMP", text)
    for path in sorted(names, key=len, reverse=True):
        if len(Path(path).parts) > 1:
            text = re.sub(rf"(?<![\w/:]){re.escape(path)}(?![\w-])", names[path], text)
    return text
