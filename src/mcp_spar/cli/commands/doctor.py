import json
import os
import shutil
import sys
from collections.abc import Sequence

import click

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.text import count_of
from mcp_spar.cli import server_options as naming
from mcp_spar.cli.connection_options import (
    bearer_option,
    ca_file_option,
    header_option,
    positive_seconds,
)
from mcp_spar.cli.parsing import WithServerCommand, once, repeatable, with_options
from mcp_spar.cli.server_options import HttpOptions
from mcp_spar.doctor import output
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.examination import Examination, config_of, found_configs, visit_all
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.doctor.visit import VisitOptions
from mcp_spar.host_configs.config import Config, read_config
from mcp_spar.host_configs.table import ALIASES, HOSTS, host_named
from mcp_spar.process.signals import run_until_signal
from mcp_spar.protocol.target import HttpTarget, StdioTarget, header_table

_WITH_FILES = [name for name, host in HOSTS.items() if host.places]


class DoctorOptions(HttpOptions):
    file: str | None
    host: str | None
    config: str | None
    only: tuple[str, ...]
    tool: str | None
    arguments: str | None
    timeout: float | None
    yes: bool
    no_launch: bool
    as_json: bool
    words: tuple[str, ...]


@click.command(
    "doctor",
    short_help="Say why a server does not work in its host.",
    cls=WithServerCommand,
    epilog=f"HOST is one of {', '.join(_WITH_FILES)}.",
)
@click.argument("file", required=False)
@click.option("--host", metavar="HOST", help="Check by this host's rules. Guessed by default.")
@once("--url", "url", "URL", "Examine the server at this URL.")
@once("--config", "config", "FILE", "The same as FILE.")
@repeatable("--server", "only", "NAME", "Only this one; repeatable.")
@once("--call", "tool", "TOOL[=JSON]", "Also call this tool.")
@naming.arguments_option("The arguments for --call.")
@bearer_option
@header_option
@ca_file_option
@click.option(
    "--timeout",
    type=float,
    callback=positive_seconds,
    metavar="SECONDS",
    help="How long to wait at each stage. By default a little past the host's limit, or 30.",
)
@click.option("-y", "--yes", is_flag=True, help="Launch from the files found without asking.")
@click.option("--no-launch", is_flag=True, help="Only read the files: start and contact nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@with_options(DoctorOptions)
def command(options: DoctorOptions) -> int:
    """Say why a server does not work in its host: the stage, the cause and the fix.

    It reads a host's config FILE and launches each server as that host would. With no argument it
    finds the config files, and asks before launching anything. It edits no file and prints no
    secret. The exit status is 1 if there is a finding.

    \b
    Examples:
      mcp-spar doctor
      mcp-spar doctor .vscode/mcp.json
      mcp-spar doctor --url http://127.0.0.1:8765/mcp
      mcp-spar doctor --call hello_read -- mcp-spar serve
    """
    visit, quoter = _visit_options(options), Quoter()
    quoter.redactor.add(visit.bearer or "")
    quoter.learn_table(visit.headers, are_headers=True)
    quoter.entry(visit.arguments)
    configs, were_found = _configs(options)
    names = {entry.name for config in configs for entry in config.entries}
    for name in options.only:
        if name not in names:
            raise InputError(unknown_name("server", name, names))
    exams = [Examination(config, quoter, options.only) for config in configs]
    exams = [exam for exam in exams if exam.drafts or not options.only]
    _check_one_server([draft for exam in exams for draft in exam.to_visit], visit)
    for exam in exams:
        if why := _why_not_launched(exam, options, were_found):
            for draft in exam.to_visit:
                draft.skip(why)
    run_until_signal(visit_all([draft for exam in exams for draft in exam.to_visit], visit))
    reports = [exam.report() for exam in exams]
    if options.as_json:
        click.echo(json.dumps(output.as_json(reports), indent=2))
    else:
        # Unwrapped in a pipe, so that grep finds a whole sentence.
        width = min(shutil.get_terminal_size().columns, 110) if sys.stdout.isatty() else 10_000
        click.echo("\n".join(output.as_lines(reports, max(width, 40))))
    return 1 if any(report.all_findings for report in reports) else 0


def _configs(options: DoctorOptions) -> tuple[list[Config], bool]:
    """What to examine, and whether we found it ourselves."""
    host = host_named(options.host) if options.host else None
    file, url, words = options.file or options.config, options.url, options.words or None
    if sum(choice is not None for choice in (options.file, options.config, url, words)) > 1:
        raise InputError("Give only one of FILE, --url URL and -- COMMAND.")
    if url is not None or words is not None:
        if not (url or words):
            raise InputError("The URL is empty. See `mcp-spar doctor --help`.")
        return [config_of(HttpTarget(url) if url else StdioTarget(options.words), host)], False
    if host and not host.places:
        raise InputError(f"{host.title} has no config file. Give --url URL or -- COMMAND.")
    if file is not None:
        if file.startswith(("http://", "https://")):
            raise InputError("FILE is a URL. Give it with --url.")
        if ALIASES.get(file, file) in HOSTS and not os.path.exists(file):
            raise InputError(f"There is no file {file}. For that host's files, give --host {file}.")
        return [read_config(file, host)], False
    if configs := found_configs(host):
        return configs, True
    raise InputError(
        "No config file with a server was found, in this folder or in your home. "
        "Name a FILE, or give --url URL or -- COMMAND."
    )


def _visit_options(options: DoctorOptions) -> VisitOptions:
    call, arguments = options.tool, options.arguments
    if arguments is not None and call is None:
        raise InputError("--arguments is for a tool. Add --call TOOL.")
    tool, value = (None, {}) if call is None else naming.call_from(call, arguments)
    bearer, headers = naming.bearer_from(options), header_table(options.headers)
    return VisitOptions(options.timeout, bearer, headers, tool, value)


def _check_one_server(drafts: Sequence[ExaminedServer], options: VisitOptions) -> None:
    if options.tool is not None and len(drafts) > 1:
        raise InputError(f"--call is for one server, not {len(drafts)}. Add --server NAME.")
    remote = [draft for draft in drafts if not draft.words]
    if (options.bearer or options.headers) and drafts and len(remote) != 1:
        raise InputError(
            f"--bearer and --header are for one server with a URL, and there are {len(remote)}. "
            "Give --url URL or --server NAME."
        )


def _why_not_launched(exam: Examination, options: DoctorOptions, was_found: bool) -> str | None:
    if options.no_launch:
        return "Not launched, because of --no-launch."
    if not was_found or options.yes or not exam.to_visit:
        return None
    if not (sys.stdin and sys.stdin.isatty()):
        return "Not launched: there is no terminal to ask on. Add --yes, or name the file."
    report = exam.report()
    click.echo(f"{report.path} ({report.title}) has:", err=True)
    for draft, server in zip(exam.drafts, report.servers, strict=True):
        if draft.can_visit:
            click.echo(f"  {server.name}: {server.target}", err=True)
    question = f"Launch or contact {count_of(len(exam.to_visit), 'server')}?"
    return None if click.confirm(question, err=True) else "Not launched, as you chose."
