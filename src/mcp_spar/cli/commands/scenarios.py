import json
import shutil
import textwrap

import click

from mcp_spar.base.files import read_text
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.scenarios.library import builtin_files, find_all, groups_of
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.setup import prepare


@click.command("scenarios", short_help="List the built-in scenarios, or show one.")
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(name: str | None, as_json: bool) -> None:
    """List the built-in scenarios, or a group, or show one scenario's file.

    A file of your own is checked first, as `serve` and `run` would check it.

    \b
    Examples:
      mcp-spar scenarios
      mcp-spar scenarios http403 > mine.toml
      mcp-spar scenarios mine.toml --json
    """
    files = builtin_files()
    paths = [files[name]] if name in files else find_all(name or "all")
    scenarios = [(load_file(path), path) for path in paths]
    if paths == [name]:
        prepare(scenarios[0][0], paths[0], Shaping(), check_names())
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
