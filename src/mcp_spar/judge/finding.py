"""The one finding, which every command and format shows."""

from collections.abc import Iterable
from typing import Any

import msgspec

from mcp_spar.base.text import in_words
from mcp_spar.judge.causes import Cause, cause_named, table
from mcp_spar.protocol.jsonrpc import Json

WORST_FIRST = ("fail", "warn", "inconclusive", "info", "pass", "n/a")
SEVERITIES = ("error", "warning", "note")
_VERDICT_OF_SEVERITY = dict(zip(SEVERITIES, ("fail", "warn", "info"), strict=True))


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=WORST_FIRST.index, default="n/a")


class Basis(msgspec.Struct, frozen=True):
    """`level` is MUST or SHOULD, with a link to the section, or advice."""

    level: str = "advice"
    link: str | None = None


class FindingPlace(msgspec.Struct, frozen=True, kw_only=True):
    """`step` is the scenario's number for a step, and `position` its index in the record.

    `path` names a parameter, or a part of a result. What does not apply is None or empty.
    """

    client: str | None = None
    step: int | None = None
    position: int | None = None
    tool: str | None = None
    resource: str | None = None
    prompt: str | None = None
    path: str = ""

    @property
    def name(self) -> str | None:
        return self.tool or self.resource or self.prompt

    @property
    def title(self) -> str:
        """Such as `search`, `The prompt greet`, or for a step of a flow `Call 2, search`."""
        what = f"resource {self.resource}" if self.resource else f"prompt {self.prompt}"
        if self.step:
            return f"Call {self.step}, {self.tool}" if self.tool else f"Step {self.step}, {what}"
        return self.tool or (f"The {what}" if self.name else "The server")


class Finding(msgspec.Struct, frozen=True):
    """A cause at a place, with its facts.

    `cause` is equal wherever one behaviour shows, so that reports can count it once. It names a row
    of the table of causes, together with `way`. `verdict` and `reason` are for the client, and
    `severity` and `message` for the server's author. `id` is that of the check that found it.

    A check may leave out `basis`, `impact` and `cause`, and the judge then takes the check's own.
    """

    verdict: str
    reason: str
    facts: Json = {}
    basis: Basis | None = None
    impact: str = ""
    cause: str = ""
    way: str = ""
    # The client does it with any server, so it says nothing about this scenario.
    with_any_server: bool = False
    id: str = ""
    place: FindingPlace = FindingPlace()
    severity: str = ""
    is_accepted: bool = False

    @classmethod
    def of(cls, name: str, place: FindingPlace | None = None, /, **facts: Any) -> "Finding":
        """The finding that the row `name` describes."""
        row, (cause, _, way) = table()[name], name.partition(":")
        return cls(
            row.verdict or _VERDICT_OF_SEVERITY[row.severity],
            row.reason.format(**facts),
            facts,
            impact=row.impact,
            cause=cause,
            way=way,
            place=place or FindingPlace(),
            severity=row.severity,
        )

    @property
    def row(self) -> Cause:
        return cause_named(f"{self.cause}:{self.way}")

    @property
    def position(self) -> int | None:
        return self.place.position

    @property
    def level(self) -> str:
        return (self.basis or Basis()).level

    @property
    def link(self) -> str | None:
        return self.basis.link if self.basis else None

    @property
    def kind(self) -> str:
        return self._filled(self.row.kind)

    @property
    def fix(self) -> str:
        return self._filled(self.row.fix)

    @property
    def fault(self) -> str:
        return str(self.facts.get("fault") or self._filled(self.row.fault))

    @property
    def detail(self) -> str:
        return self._filled(self.row.detail)

    @property
    def lost_text(self) -> str | None:
        return self.facts.get("lost_text")

    @property
    def message(self) -> str:
        return f"{self.sentence([self.place.client])} {self.detail}".rstrip()

    def sentence(self, clients: Iterable[str | None] = ()) -> str:
        """For the server's author. One sentence can name all the hosts in which it holds."""
        names = in_words([client for client in clients if client])
        return self._filled(self.row.sentence, hosts=f" in {names}" if names else "")

    def _filled(self, template: str, hosts: str = "") -> str:
        subject, tool = self.place.title + ("," if self.place.step else ""), self.place.tool
        what = self.reason[:1].lower() + self.reason[1:]
        known = {"hosts": hosts, "tool": tool, "subject": subject, "what": what}
        return template.format(**known | self.facts)
