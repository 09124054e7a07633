"""`mcp-spar serve --http` on a thread, which costs a hundredth of starting a process."""

from contextlib import contextmanager

from mcp_spar.cli.commands import serve
from tests.support.close_up import listening
from tests.support.peers import HttpCaller, StdioPeer


@contextmanager
def served(*words):
    """A caller of the server that these arguments describe. It has no live page, and no log."""
    given = serve.command.make_context("serve", ["--http", "0", *map(str, words)]).params
    with listening(serve.launch_from(given)) as (listener, _):
        yield HttpCaller(listener.url)


def served_on(transport, *words):
    return {"http": served, "stdio": StdioPeer}[transport](*words)
