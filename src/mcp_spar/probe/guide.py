"""Guides a person through a test of their client.

The HTTP server here and any stdio server that the client launches append to one trace, and the
guide only follows that file. So a test survives this process: if its start is the last mark in the
trace, the next guide for the same client goes on with it.
"""

import asyncio
import os
import shlex
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import click
from msgspec import Struct
from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.faults.kinds.http_reply import HttpReply
from mcp_spar.host_configs.render import render, where
from mcp_spar.host_configs.table import ANY_HOST, host_named
from mcp_spar.probe.features import FEATURES, capabilities_in
from mcp_spar.probe.keyboard import next_line
from mcp_spar.probe.model import Capabilities
from mcp_spar.probe.prompt import SPAR, client_prompt
from mcp_spar.probe.terminal import row_line
from mcp_spar.probe.traffic import END, START, last_guided_test
from mcp_spar.protocol.target import HttpTarget, StdioTarget
from mcp_spar.scenarios.model import Rule, Scenario, When
from mcp_spar.scenarios.sign_in import READ_SCOPE
from mcp_spar.server.http.listener import Address, HttpListener
from mcp_spar.server.launch import Launch
from mcp_spar.toolsets.probe.markers import new_marker
from mcp_spar.trace.reader import TraceFollower
from mcp_spar.trace.traffic import Traffic
from mcp_spar.trace.writer import Trace

# The same port each time, if it is free, keeps a client's entry valid from one test to the next.
USUAL_PORT = 8765

_TICK = 0.2
_heading = partial(click.style, bold=True)
_EXPIRE_HINT = '\nBefore that, type "expire" to expire the tokens and see whether it refreshes.'


class GuidedTest(Struct, frozen=True, kw_only=True):
    """One guided test. `fresh` starts anew even if an earlier one was left unfinished."""

    client: str
    tester: str
    trace: str
    launch: Launch
    address: Address
    fresh: bool = False
    only: str | None = None


def guided_scenario() -> Scenario:
    """The probe toolset, and the one marker that needs a rule."""
    body = {"message": f"A planned failure: {new_marker('http-plain')}"}
    when = When(tool="show_marker", arguments={"place": "http-plain"})
    rule = Rule(when=when, fault=HttpReply(status=422, json=body), optional=True)
    return Scenario(name="probe", toolsets=("probe",), rules=(rule,))


def usual_port() -> int:
    with suppress(OSError), socket.create_server(("127.0.0.1", USUAL_PORT)):
        return USUAL_PORT
    return 0


class Guide:
    def __init__(self, test: GuidedTest, say: Callable[[str], None]) -> None:
        self._test = test
        self._say = say
        self._follower = TraceFollower(test.trace)
        self._shown: dict[str, str] = {}
        self._entries_shown = 0

    def report(self) -> Capabilities:
        return capabilities_in(self._follower.refresh(), only=self._test.only)

    def mark_finished(self) -> None:
        with closing(Trace(self._test.trace)) as trace:
            trace.event(END)

    async def run(self) -> None:
        """Returns when the person says that the test is over."""
        test, trace = self._test, Trace(self._test.trace)
        async with test.launch.listening(trace, test.address) as listener:
            goes_on = not test.fresh and self._is_unfinished()
            if not goes_on:
                trace.event(START, client=test.client)
            self._explain(listener.url, goes_on)
            await self._follow(listener)

    def _is_unfinished(self) -> bool:
        entries = self._follower.refresh()
        last = last_guided_test(entries)
        if last is None or last.client != self._test.client:
            return False
        later = Traffic(entries[last.position :])
        has_ended = any(entry.event == END for entry in later.entries)
        return any(not exchange.is_bare for exchange in later.exchanges) and not has_ended

    def _explain(self, url: str, goes_on: bool) -> None:
        test, access = self._test, self._test.launch.access
        has_oauth = test.launch.scenario.oauth is not None
        try:
            host = host_named(test.client)
            place = where(host)
        except InputError:
            host, place = ANY_HOST, "Most clients take this shape, or have a form for it."
        public = access.public_url and access.public_url.rstrip("/").removesuffix("/mcp") + "/mcp"
        headers = {"Authorization": "Bearer YOUR_TOKEN"} if access.bearer_tokens else {}
        entries = {"Over HTTP": render(host, "probe", HttpTarget(public or url, headers))}
        if not has_oauth and not headers and not public:
            revisions = test.launch.scenario.server.revisions
            words = ["serve", "probe", "--trace", test.trace]
            words += [word for name in revisions for word in ("--revision", name)]
            entries["Or over stdio"] = render(host, "probe", StdioTarget((*SPAR, *words)))
        again = ["--trace", test.trace, "--client", test.client, "--tester", test.tester]
        parts = [
            f"The probe is serving at {url}",
            _heading(f"1. Add the server to {test.client}, and restart or reconnect it.")
            + f"\n{place}",
            *(f"{title}:\n\n{entry}" for title, entry in entries.items()),
            f"Point your tunnel at {url.removesuffix('/mcp')}"
            if public
            else "A client in the cloud cannot reach loopback. Arrange a tunnel, and give its\n"
            "address with --public-url.",
            _heading("2. Paste this prompt into the client."),
            client_prompt(),
            _heading("3. Use the client's own menus for resources and prompts, if it has any."),
            _heading("4. Press Enter here to finish and write the result.")
            + (_EXPIRE_HINT if has_oauth else ""),
            "If restarting the client ends this command, run it again to go on. Or write the\n"
            f"result from the trace:\n  mcp-spar probe {shlex.join(again)}",
            "Going on with the unfinished test of this client; --fresh starts anew."
            if goes_on
            else "Waiting for the client...",
        ]
        self._say("\n\n".join(parts))

    async def _follow(self, listener: HttpListener) -> None:
        self._show_changes()
        entries_before = self._entries_shown
        typed = next_line()
        while True:
            await asyncio.wait([typed], timeout=_TICK)
            self._show_changes()
            if not typed.done():
                continue
            line = typed.result()
            if line is None and not os.isatty(0) and self._entries_shown == entries_before:
                # Started without a keyboard, as by a script, which must get its turn first.
                self._say("Stdin is closed, so finish with Ctrl-C or SIGTERM.")
                typed = asyncio.get_running_loop().create_future()
                continue
            if not line:
                return
            if line.casefold() == "expire" and self._test.launch.scenario.oauth is not None:
                await listener.server.act("expire-tokens")
                self._say("The tokens have expired. Have the client call echo_meta twice.")
            else:
                # Perhaps the prompt, pasted into the wrong window.
                self._say("Press Enter on an empty line to finish.")
            typed = next_line()

    def _show_changes(self) -> None:
        count = len(self._follower.refresh())
        if count == self._entries_shown:
            return
        self._entries_shown = count
        for id, row in self.report().features.items():
            if row.result != self._shown.get(id, "unknown"):
                self._shown[id] = row.result
                # A count in the evidence would soon be stale, so a `yes` shows only the title.
                ticked = replace(row, evidence=FEATURES[id].title) if row.result == "yes" else row
                self._say(row_line(id, ticked))


def with_read_scope(scenario: Scenario) -> Scenario:
    """A first sign-in that does not cover `needs_write_scope`, so that step-up is tested."""
    if scenario.oauth is None:
        return scenario
    return replace(scenario, oauth=replace(scenario.oauth, scopes=(READ_SCOPE,)))
