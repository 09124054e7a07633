"""All that `call` prints passes through here, and so is escaped.

The credentials that the server was given are removed from everything. Whatever else looks like one
is removed from errors, notes and the transcript, but not from a result, which was asked for.
"""

import json
import os
from typing import Any

import click

from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import printable
from mcp_spar.mcp_client.display import indented, json_text
from mcp_spar.mcp_client.evidence import LoggedMessage
from mcp_spar.protocol.target import StdioTarget, Target

_ARROWS = {"sent": ">", "received": "<"}
_COLOURS = {"sent": "cyan", "received": "green"}


class Screen:
    def __init__(self, target: Target, *, as_json: bool, transcript: bool) -> None:
        self.as_json = as_json
        self.transcript = transcript
        self.mask = _redactor_for(target)
        self._colour = False if os.environ.get("NO_COLOR") else None

    def result(self, text: str) -> None:
        # People paste a transcript into bug reports, so a result beside it is redacted in full.
        self._write(self.mask.value(text, guesses=self.transcript).removesuffix("\n"))

    def data(self, value: Any, *, indent: int | None = 2) -> None:
        # The output is ASCII, so it has no control characters.
        click.echo(json.dumps(self.mask.value(value, guesses=False), indent=indent))

    def heading(self, text: str) -> None:
        self._write(self.mask.text(text), bold=True)

    def problem(self, text: str, *, inline: bool = False) -> None:
        """`inline` keeps it on stdout, in order with the other outcomes of a script."""
        self._write(self.mask.text(text), err=not inline, fg="red")

    def note(self, text: str, *, inline: bool = False) -> None:
        self._write(self.mask.text(text), err=not inline, fg="yellow")

    def traffic(self, traffic: LoggedMessage) -> None:
        headers = self.mask.headers(traffic.headers)
        payload = self.mask.learn(traffic.payload).value(traffic.payload)
        text = json_text(payload) if traffic.kind == "message" else payload
        text += "".join(f"\n  {name}: {value}" for name, value in headers.items())
        if traffic.kind == "note":
            self._write(indented(text, "* "), err=self.as_json, dim=True)
        else:
            margin = _ARROWS[traffic.direction] + " "
            self._write(indented(text, margin), err=self.as_json, fg=_COLOURS[traffic.direction])

    def _write(self, text: str, *, err: bool = False, **style: Any) -> None:
        text = printable(text)
        click.echo(click.style(text, **style) if style else text, err=err, color=self._colour)


def _redactor_for(target: Target) -> Redactor:
    """Knows the credentials that the server was given, and so might repeat."""
    redactor = Redactor().learn_settings(os.environ)
    if isinstance(target, StdioTarget):
        redactor.learn_settings(target.environment()).command(target.command)
    else:
        redactor.learn_headers(target.checked_headers())
        redactor.command([target.url])
    return redactor
