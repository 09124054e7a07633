"""Which cells a run has."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.base.redaction import Redactor
from mcp_spar.clients.base import Client
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.judge.sealing import sealed
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.record import Record
from mcp_spar.scenarios.library import builtin_files, find_all, groups_of
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario, Step
from mcp_spar.scenarios.shaping import CannotShape, Shaping
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.setup import prepare
from mcp_spar.toolsets.registry import option_names

DEFAULT_WINDOW = 5.0


class Case(msgspec.Struct, frozen=True, kw_only=True):
    """A scenario, ready to run. `argument` names it on the command line, if anything does."""

    launch: Launch
    argument: str
    groups: tuple[str, ...] = ()
    shaping: tuple[str, ...] = ()
    skipped: str | None = None


class Cell(msgspec.Struct, frozen=True):
    """`more_steps` chooses steps to follow the scenario's own, one at a time.

    It is given the cell's record, which holds all that has happened whenever a step is asked for.
    """

    client: Client
    case: Case
    transport: str
    window: float = DEFAULT_WINDOW
    inputs: str = ""
    # The name under which a host is configured with the server, if not its driver's own.
    server_name: str | None = None
    # A step that the client cannot take is recorded as such, and the others still run.
    skips_unsupported: bool = False
    more_steps: Callable[[Record], Iterator[Step]] | None = None

    @property
    def skipped(self) -> str | None:
        """Why the cell does not apply, if it does not."""
        scenario = self.case.launch.scenario
        if scenario.neighbour is not None and not self.client.takes_neighbour:
            return "it is given one server at a time"
        is_for_bridges = "bridge" in scenario.needs or any(s.own_clients for s in scenario.steps)
        if is_for_bridges and not self.client.traits.is_bridge:
            return "the scenario is for bridges"
        return self.case.skipped or scenario.why_not_run_on(self.transport)

    def blank_record(self) -> Record:
        case, scenario = self.case, self.case.launch.scenario
        repeat = ["mcp-spar", "run", *filter(None, [case.argument]), *self.client.arguments]
        repeat += ["--transport", self.transport]
        if self.window != DEFAULT_WINDOW:
            repeat += ["--timeout", f"{self.window:g}"]
        if (upstream := case.launch.upstream) and upstream.tool:
            repeat += ["--tool", upstream.tool]
            if upstream.tool_arguments:
                repeat += ["--arguments", encode(upstream.tool_arguments).decode()]
        return Record(
            client=self.client.name,
            version=self.client.version,
            kind=self.client.kind,
            scenario=scenario.name,
            transport=self.transport,
            groups=list(case.groups),
            shaping=list(case.shaping),
            repeat=[*repeat, *case.shaping, *case.launch.option_arguments()],
            inputs=self.inputs,
            settings=self.client.settings,
            definition=scenario.to_json(),
            skipped=self.skipped,
            window=self.window,
            has_upstream=case.launch.upstream is not None,
            is_exact=True,
        )

    def redactor(self) -> Redactor:
        return self.case.launch.add_secrets(Redactor())

    def sealed(self, record: Record) -> Record:
        """The form in which a record of this cell is saved and shown."""
        return sealed(record, self.redactor())


def load_cases(
    names: Sequence[str],
    shaping: Shaping,
    options: Mapping[str, str] | None = None,
    upstream: Upstream | None = None,
) -> list[Case]:
    """The scenarios that the SCENARIO arguments stand for, each once."""
    cases: dict[str, Case] = {}
    for name in names:
        for case in _cases_of(name, shaping, options or {}, upstream):
            twin = cases.setdefault(case.launch.scenario.name, case)
            if twin.launch.scenario != case.launch.scenario:
                raise InputError(
                    f"{twin.argument} and {case.argument} are both named "
                    f"{case.launch.scenario.name!r}. Rename one, or give it a `name`."
                )
    taken = {option for case in cases.values() for option in case.launch.options}
    if unused := sorted(set(options or {}) - taken):
        raise InputError(f"No toolset of these scenarios takes the option {unused[0]!r}.")
    return list(cases.values())


def shard_of(cells: Sequence[Cell], shard: str | None) -> list[Cell]:
    """Shard `I/N`. Cells that run are dealt out apart from the n/a ones, to even the work."""
    if shard is None:
        return list(cells)
    match = re.fullmatch(r"(\d+)/(\d+)", shard, re.ASCII)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {shard}: write it as I/N with I from 1 to N, such as 2/4.")
    dealt = sorted(range(len(cells)), key=lambda i: cells[i].skipped is not None)
    return [cells[index] for index in sorted(dealt[int(match[1]) - 1 :: int(match[2])])]


def _cases_of(
    name: str, shaping: Shaping, options: Mapping[str, str], upstream: Upstream | None
) -> Iterator[Case]:
    paths, builtin = find_all(name), set(builtin_files().values())
    for path in paths:
        scenario, skipped = load_file(path), None
        taken = option_names([*scenario.toolset_names, *shaping.toolsets])
        own_options = {key: value for key, value in options.items() if key in taken}
        try:
            launch = prepare(scenario, path, shaping, check_names(), own_options, (), upstream)
            if shaping.toolsets:
                _require_its_calls(scenario, launch.scenario, path)
        except CannotShape as error:
            if len(paths) == 1:
                raise
            launch, skipped = Launch(scenario=scenario, upstream=upstream), str(error)
        yield Case(
            launch=launch,
            argument=scenario.name if path in builtin else path,
            groups=groups_of(path, scenario) if path in builtin else scenario.groups,
            shaping=tuple(shaping.arguments()),
            skipped=skipped,
        )


def _require_its_calls(written: Scenario, shaped: Scenario, path: str) -> None:
    """`serve` can do without steps that call a tool which is not served. A run would pass idly."""
    calls = [step.call for step in written.steps if step.call]
    if calls and not any(step.call for step in shaped.planned_steps):
        raise CannotShape(
            f"{written.name or path} calls {calls[0]}, and --toolset takes the place of our tools. "
            "Name the tool of yours that stands in for it with --tool, or add --toolset hello."
        )
