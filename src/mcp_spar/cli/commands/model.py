import asyncio
import shlex

import click

from mcp_spar.base.errors import Interrupted
from mcp_spar.cli.parsing import say
from mcp_spar.cli.server_options import call_from
from mcp_spar.process.signals import run_until_signal
from mcp_spar.scripted_model.environment import model_variables
from mcp_spar.scripted_model.script import Script


@click.command("model", short_help="Serve a scripted model, for an agent to call.")
@click.option(
    "--call",
    "calls",
    multiple=True,
    metavar="TOOL[=JSON]",
    help="A tool that the model calls, with its arguments; repeatable, in order.",
)
@click.option("--reply", default="Done.", show_default=True, help="What it says at the end.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="A free one by default.",
)
def command(calls: tuple[str, ...], reply: str, port: int) -> None:
    """Serve a model that calls the tools you name, and show what your agent tells it.

    It speaks the OpenAI Responses and Chat Completions, Anthropic Messages, Gemini, Bedrock
    Converse and Ollama APIs, and starts its script again for each new conversation. The first line
    on stdout is its URL.

    \b
    Example:
      mcp-spar model --call hello_read --call 'save={"text": "x"}' --port 8700
    """
    script = Script([call_from(call) for call in calls], reply, say, repeats=True)
    try:
        run_until_signal(_serve(script, port))
    except Interrupted:
        if problem := script.problem():
            say(problem)


async def _serve(script: Script, port: int) -> None:
    await script.start(port)
    try:
        click.echo(script.url)
        variables = model_variables(script.url).items()
        exports = "".join(f"  export {name}={shlex.quote(value)}\n" for name, value in variables)
        say(f"Start your agent with these variables:\n{exports}Ctrl-C ends the model.")
        await asyncio.Future()
    finally:
        await script.stop()
