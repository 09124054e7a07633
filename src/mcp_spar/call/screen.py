"""All that `call` prints passes through here, and so is escaped.

Results go to stdout as the server gave them. Errors, notes and the transcript are masked as well.
"""

import json
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import click

from mcp_spar.base.redaction import Redactor, redact, redact_headers
from mcp_spar.mcp_client.display import indented, json_text, printable
from mcp_spar.mcp_client.evidence import LoggedMessage
from mcp_spar.mcp_client.target import StdioTarget, Target

_ARROWS = {"sent": ">", "received": "<"}
_COLOURS = {"sent": "cyan", "received": "green"}


class Screen:
    def __init__(self, target: Target, *, as_json: bool, transcript: bool) -> None:
        self.as_json = as_json
        self.transcript = transcript
        self.mask = Redactor(_secrets_of(target))
        self._colour = False if os.environ.get("NO_COLOR") else None

    def result(self, text: str) -> None:
        # Beside a masked transcript, which people paste into bug reports, nothing is unmasked.
        self._write((self.mask.body(text) if self.transcript else text).removesuffix("\n"))

    def data(self, value: Any, *, indent: int | None = 2) -> None:
        click.echo(json.dumps(value, indent=indent))  # ASCII, so it has no controls.

    def heading(self, text: str) -> None:
        self._write(self.mask.text(text), bold=True)

    def problem(self, text: str, *, inline: bool = False) -> None:
        """`inline` keeps it on stdout, in order with the other outcomes of a script."""
        self._write(self.mask.text(text), err=not inline, fg="red")

    def note(self, text: str, *, inline: bool = False) -> None:
        self._write(self.mask.text(text), err=not inline, fg="yellow")

    def traffic(self, traffic: LoggedMessage) -> None:
        if traffic.kind == "message":
            text = json_text(self.mask.value(traffic.payload))
        elif traffic.kind == "raw":
            text = self.mask.body(traffic.payload)
        else:
            text = self.mask.text(traffic.payload)
        for name, value in redact_headers(traffic.headers).items():
            text += self.mask.text(f"\n  {name}: {value}")
        if traffic.kind == "note":
            self._write(indented(text, "* "), err=self.as_json, dim=True)
        else:
            margin = _ARROWS[traffic.direction] + " "
            self._write(indented(text, margin), err=self.as_json, fg=_COLOURS[traffic.direction])

    def _write(self, text: str, *, err: bool = False, **style: Any) -> None:
        text = printable(text)
        click.echo(click.style(text, **style) if style else text, err=err, color=self._colour)


def _secrets_of(target: Target) -> Iterator[str]:
    """The credentials that the server was given, and so might repeat."""
    if isinstance(target, StdioTarget):
        words = [part for word in target.command for part in word.split("=", 1)]
        flags = [(a, b) for a, b in pairwise(words) if a.startswith("-")]
        for name, value in (*(os.environ if target.env is None else target.env).items(), *flags):
            if name.upper().endswith("_KEY") or redact({name: value}) != {name: value}:
                yield value
        return
    for name, value in target.checked_headers().items():
        if redact_headers([(name, value)]) != {name.lower(): value}:
            yield value.partition(" ")[2] if name.lower() == "authorization" else value
    url = urlsplit(target.url)
    yield url.password or ""
    yield from (value for _, value in parse_qsl(url.query))
