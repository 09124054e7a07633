"""`mcp-spar serve --http` on a thread, which is far cheaper than starting a process."""

from contextlib import contextmanager

from mcp_spar.cli.commands import serve
from tests.support.close_up import listening
from tests.support.peers import HttpCaller, StdioPeer


@contextmanager
def served(*words):
    """A caller of the server that these arguments describe. It has no live page, and no log."""
    with serve.command.make_context("serve", ["--http", "0", *map(str, words)]) as context:
        launch = serve.launch_from(serve.ServeCommandOptions(**context.params))
    with listening(launch) as (listener, _):
        yield HttpCaller(listener.url)


def served_on(transport, *words):
    return {"http": served, "stdio": StdioPeer}[transport](*words)
