"""A working copy of one entry, with what has been found in it so far."""

import copy
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mcp_spar.doctor.findings import Diagnosis, FindingStage, Offer, ServerReport, Severity
from mcp_spar.doctor.quoting import TABLES, Quoter
from mcp_spar.host_configs import resolve
from mcp_spar.host_configs.config import URL_KEYS, Config, ConfigEntry
from mcp_spar.host_configs.render import render_fields
from mcp_spar.protocol.target import HttpTarget, StdioTarget, Target


class ExaminedServer:
    """After the shape check, `command` and `args` hold only strings, and each table is a dict."""

    def __init__(self, entry: ConfigEntry, config: Config, quoter: Quoter) -> None:
        self.entry = entry
        self.config = config
        self.host = config.host
        self.title = config.host.title
        self.quoter = quoter
        self.fields: dict[str, Any] = copy.deepcopy(resolve.flattened(entry.fields))
        self.findings: list[Diagnosis] = []
        self.notes: list[str] = []
        self.offer: Offer | None = None
        self.is_corrected = False
        # This becomes False when launching the server would show nothing new.
        self.can_visit = True
        # The values that the host would supply and we cannot. A refusal then proves nothing.
        self.lacks: list[str] = []
        quoter.entry(entry.fields)
        self.target()

    def find(
        self,
        stage: FindingStage,
        severity: Severity,
        message: str,
        fix: str,
        corrects: bool = False,
    ) -> None:
        if message.startswith(f"{self.title} "):  # An unknown host's title is in lower case.
            message = message[0].upper() + message[1:]
        if self.host.command_key != "command":
            message, fix = (
                re.sub(r"(?<=`)\w+(?=`)", lambda key: self.host.respelled(key[0]), text)
                for text in (message, fix)
            )
        finding = Diagnosis(stage, severity, message, fix, corrects)
        if finding not in self.findings:
            self.findings.append(finding)
        self.is_corrected |= corrects

    def corrected(self, message: str, fix: str, severity: Severity = "error") -> None:
        """A mistake in the entry that the caller has put right in `fields`."""
        self.find("config", severity, message, fix, corrects=True)

    def needs_a_shell(self, message: str, fix: str, severity: Severity = "error") -> None:
        """Like `corrected`, for what only a shell would make sense of."""
        if self.host.may_use_shell:
            message += f" Some versions of {self.title} do use a shell, so it may work there."
            severity = "warning"
        self.corrected(message, fix, severity)

    def fail(self, stage: FindingStage, message: str, fix: str) -> None:
        self.find(stage, "error", message, fix)
        self.can_visit = False

    def skip(self, why: str) -> None:
        self.notes.append(why)
        self.can_visit = False

    @property
    def words(self) -> list[str]:
        """The command line as written."""
        command = self.fields.get("command")
        if isinstance(command, list):
            return list(command)
        return [command, *self.fields.get("args", [])] if command else []

    @words.setter
    def words(self, words: list[str]) -> None:
        if self.host.command_array:
            self.fields["command"] = words
        else:
            self.fields["command"] = words[0]
            if words[1:] or "args" in self.fields:
                self.fields["args"] = words[1:]

    def set_word(self, index: int, word: str) -> None:
        self.words = [word if at == index else old for at, old in enumerate(self.words)]

    @property
    def url_key(self) -> str | None:
        return next((key for key in (*self.host.url_keys, *URL_KEYS) if key in self.fields), None)

    def texts(self) -> Iterator[tuple[str, str, Callable[[str], None]]]:
        """Each string that reaches the server: its field, its value, and how to replace it."""
        for key, value in list(self.fields.items()):
            if key in TABLES and isinstance(value, dict):
                for name, item in list(value.items()):
                    if isinstance(item, str):
                        yield f"{key}.{name}", item, partial(value.__setitem__, name)
            elif key in ("command", "args") and isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, str):
                        yield f"{key}[{index}]", item, partial(value.__setitem__, index)
            elif key in ("command", "cwd", "envFile", *URL_KEYS) and isinstance(value, str):
                yield key, value, partial(self.fields.__setitem__, key)

    def target(self) -> Target | None:
        """What the host would use now. Expanding its variables may reveal new secrets."""
        target = resolve.resolve(replace(self.entry, fields=self.fields), self.host)
        if isinstance(target, StdioTarget):
            self.quoter.redactor.command(target.command)
            inherited = resolve.inherited(self.host, os.environ)
            own = self.fields.get(self.host.env_key)
            names = own if isinstance(own, dict) else ()
            self.quoter.learn_table(
                {
                    k: v
                    for k, v in target.environment().items()
                    if k in names or inherited.get(k) != v
                }
            )
        elif isinstance(target, HttpTarget):
            self.quoter.redactor.command([target.url])
            self.quoter.learn_table(target.headers, are_headers=True)
        return target

    def summary(self) -> str:
        """The command line or the URL as the user wrote it, safe to show."""
        fields = self.quoter.entry(resolve.flattened(self.entry.fields))
        found = [fields.get(key) for key in ("command", "args", *URL_KEYS)]
        words = [w for item in found if item for w in (item if isinstance(item, list) else [item])]
        return self.quoter.hide(" ".join(map(resolve.text_of, words))).replace("\n", "\\n")

    @property
    def is_from_file(self) -> bool:
        return self.config.path != Path()

    def report(self) -> ServerReport:
        hide, corrected = self.quoter.hide, None
        if self.is_corrected and self.is_from_file:
            under = None if self.entry.misplaced else self.entry.under
            fields = self.quoter.entry(self.fields)
            corrected = render_fields(self.host, hide(self.entry.name), fields, under)
        findings = (replace(f, message=hide(f.message), fix=hide(f.fix)) for f in self.findings)
        notes = tuple(hide(note) for note in dict.fromkeys(self.notes))
        name = hide(self.entry.name)
        return ServerReport(name, self.summary(), tuple(findings), notes, self.offer, corrected)
