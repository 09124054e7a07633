import difflib
import json
import shutil
import textwrap

import click

from mcp_spar.base.errors import InputError
from mcp_spar.base.files import read_text
from mcp_spar.cli.parsing import WithServerCommand, say, with_options
from mcp_spar.cli.server_options import ServerOptions, names_a_server, server_options, target_from
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.process.signals import run_until_signal
from mcp_spar.scenarios.library import builtin_files, find_all, groups_of
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.model import Scenario, as_tuple
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.scenarios.validation import validate
from mcp_spar.server.launch import Launch
from mcp_spar.server.proxy.survey import survey
from mcp_spar.server.proxy.upstream import Upstream
from mcp_spar.server.setup import prepare


class ScenariosOptions(ServerOptions):
    name: str | None
    as_json: bool


@click.command(
    "scenarios", short_help="List the built-in scenarios, or show one.", cls=WithServerCommand
)
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@server_options
@with_options(ScenariosOptions)
def command(options: ScenariosOptions) -> None:
    """List the built-in scenarios, or a group, or show one scenario's file.

    A file of your own is checked first, as `serve` and `run` would check it. If it is
    for a server of yours, name that server too, and the tools that it calls are looked up there.

    \b
    Examples:
      mcp-spar scenarios
      mcp-spar scenarios http403 > mine.toml
      mcp-spar scenarios mine.toml --json
    """
    files, name, as_json = builtin_files(), options.name, options.as_json
    paths = list(files.values())  # The group `all` would leave out the slow ones.
    if name:
        paths = [files[name]] if name in files else find_all(name)
    scenarios = [(load_file(path), path) for path in paths]
    if paths == [name]:
        _check(*scenarios[0], options)
    elif names_a_server(options):
        raise InputError("A server is for checking a scenario file of your own. Name one file.")
    if name in files or paths == [name]:
        as_file = json.dumps(scenarios[0][0].to_json(), indent=2) + "\n"
        click.echo((as_file if as_json else read_text(paths[0])).encode(), nl=False)
    elif as_json:
        listed = [
            {
                **scenario.to_json(),
                "groups": groups_of(path, scenario),
                "transports": [t for t in ("http", "stdio") if not scenario.why_not_run_on(t)],
            }
            for scenario, path in scenarios
        ]
        click.echo(json.dumps(listed, indent=2))
    else:
        left = max(len(scenario.name) for scenario, _ in scenarios) + 4
        room, shown = max(shutil.get_terminal_size().columns - left, 30), None
        for scenario, path in scenarios:
            groups = groups_of(path, scenario)
            if (group := name if name in groups else groups[0]) != shown:
                click.secho(f"\n{group}" if shown else group, bold=True)
                shown = group
            summary = textwrap.wrap(scenario.description.split(". ")[0].rstrip(".\n"), room)
            click.echo(f"  {scenario.name}".ljust(left) + f"\n{' ' * left}".join(summary))


def _check(scenario: Scenario, path: str, options: ScenariosOptions) -> None:
    if names_a_server(options):
        upstream = Upstream(target_from(options))
        prepare(scenario, path, Shaping(), check_names(), upstream=upstream)
        if (tools := run_until_signal(survey(upstream))) is None:
            raise InputError("The server would not list its tools. Try `mcp-spar doctor` on it.")
        validate(scenario, path, tools, check_names())
    elif foreign := _upstream_tools(scenario):
        validate(scenario, path, None, check_names())
        say(
            f"{path} is valid, if you serve these tools: {', '.join(foreign)}. "
            "To check that too, add -- COMMAND or --url."
        )
    else:
        prepare(scenario, path, Shaping(), check_names())


def _upstream_tools(scenario: Scenario) -> list[str]:
    """The tools that a file names, if it has none of its own and none is like one of ours."""
    if scenario.toolsets or scenario.tools:
        return []
    named = [step.call for step in scenario.steps if step.call]
    named += [name for rule in scenario.rules for name in as_tuple(rule.when.tool)]
    ours = [name for toolset in Launch(scenario=Scenario()).toolsets() for name in toolset.tools]
    is_ours = any(difflib.get_close_matches(name, ours, cutoff=0.75) for name in named)
    return [] if is_ours else list(dict.fromkeys(named))
