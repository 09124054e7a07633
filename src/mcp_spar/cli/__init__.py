"""The command line. Each command is a module in `commands/`, imported only when it is used."""

import io
import os
import sys

import click

from mcp_spar.base.errors import InputError, Interrupted, SparError
from mcp_spar.base.plugins import load_part, part_names
from mcp_spar.base.version import VERSION
from mcp_spar.cli.parsing import say
from mcp_spar.cli.streams import set_up_streams

_PACKAGE = "mcp_spar.cli.commands"
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return part_names(_PACKAGE)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            command: click.Command = load_part(_PACKAGE, cmd_name, "command").command
        except InputError as error:
            if ctx.resilient_parsing:
                return None
            raise click.UsageError(str(error), ctx) from None
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="mcp-spar")
def cli() -> None:
    """A sparring partner for MCP clients: a server that fails on cue, and a report of what each
    client did about it.

    \b
    Examples:
      mcp-spar check -- python my_server.py    How do hosts present my server?
      mcp-spar run                             How do clients cope with faults?
      mcp-spar serve http403 --http 8765       A failing server for my client.
    """


def _redacted(message: str) -> str:
    """An error may quote the command line, or a program that was given a secret through it."""
    from mcp_spar.base.redaction import Redactor

    redactor = Redactor().learn_settings(os.environ)
    redactor.command([os.path.expandvars(word) for word in sys.argv[1:]])
    return redactor.learn(message).text(message)


def main() -> None:
    set_up_streams()
    try:
        status = cli.main(prog_name="mcp-spar", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        click.echo(_redacted(shown.getvalue()), err=True, nl=False)
        status = error.exit_code
    except SparError as error:
        message = _redacted(str(error))
        if message.startswith("unknown "):
            message = message[0].upper() + message[1:]
        say(f"mcp-spar: {message}")
        status = error.exit_status
    except Interrupted as interruption:
        status = interruption.status
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(_redacted(f"mcp-spar: {place}{error.strerror or error}."))
        status = 3
    sys.exit(status if isinstance(status, int) else 0)
