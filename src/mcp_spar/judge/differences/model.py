"""A change between two values, and a difference: that change with its place and its grade."""

from typing import Any

import msgspec

from mcp_spar.judge.causes import cause_named
from mcp_spar.protocol.jsonrpc import Json, encode

PARTS = (
    *("tool", "name", "description", "schema", "instructions", "arguments", "form", "result"),
    *("message", "request"),
)

# The record holds every value whole, so a difference needs only enough to show it.
_SHOWN_CHARACTERS = 2000


class Change(msgspec.Struct, frozen=True, kw_only=True):
    """`change` is dropped, cut, altered or added, and `path` is a JSON Pointer.

    A cut has both sizes in characters, and the `lost_text`. `told` says whether what arrived
    mentions the loss.
    """

    change: str
    path: str = ""
    sent: Any = None
    got: Any = None
    sent_size: int | None = None
    got_size: int | None = None
    told: bool | None = None
    lost_text: str | None = None

    @property
    def is_rounding(self) -> bool:
        """Whether an integer became the nearest one that a double can hold."""
        if type(self.sent) is not int or type(self.got) not in (int, float):
            return False
        return 2**53 < abs(self.sent) < 10**308 > abs(self.got) and float(self.sent) == float(
            self.got
        )


def cut(sent: Any, got: Any, path: str, lost_text: str, kept: int, told: bool = False) -> Change:
    """`kept` characters of `sent` arrived, and `lost_text` did not."""
    return Change(
        change="cut",
        path=path,
        sent=sent,
        got=got,
        sent_size=len(sent) if isinstance(sent, str) else kept + len(lost_text),
        got_size=kept,
        told=told,
        lost_text=lost_text,
    )


class Difference(Change, frozen=True, kw_only=True):
    """`step` is the scenario's number for the step, and `position` its index in the record.

    `verdict` is `pass` for a difference that does not count against this cell, such as one that a
    host makes to every tool. `cause` is equal wherever one behaviour of the client shows.
    """

    step: int
    position: int
    tool: str | None
    part: str
    verdict: str
    impact: str
    cause: str
    reason: str

    def as_json(self) -> Json:
        """The form in `results.json`. A long value is shortened, and then has its size."""
        fields: Json = {"step": self.step, "tool": self.tool, "part": self.part}
        fields |= {"path": self.path, "change": self.change}
        fields |= {"sent": _shown(self.sent), "got": _shown(self.got)}
        optional = {"sent_size": self.sent_size, "got_size": self.got_size, "told": self.told}
        fields |= {key: value for key, value in optional.items() if value is not None}
        return fields | {"verdict": self.verdict, "impact": self.impact, "reason": self.reason}


class Grade(msgspec.Struct, frozen=True):
    verdict: str
    impact: str
    cause: str
    reason: str

    @classmethod
    def of(cls, cause: str, reason: str, verdict: str = "", impact: str = "") -> "Grade":
        """As the table of causes has it, except where the evidence gives another grade."""
        row = cause_named(cause)
        return cls(verdict or row.verdict, impact or row.impact, cause, reason)


class Place(msgspec.Struct, frozen=True):
    step: int
    position: int
    tool: str | None
    part: str

    def difference(self, change: Change, grade: Grade) -> Difference:
        fields = msgspec.structs.asdict
        return Difference(**fields(self), **fields(change), **fields(grade))


class Comparison(msgspec.Struct):
    """`observed` has each part that was sent: True if the client shows what became of it."""

    differences: list[Difference] = []
    observed: dict[str, bool] = {}

    def saw(self, part: str, is_observed: bool = True) -> None:
        self.observed[part] = self.observed.get(part, True) and is_observed

    def add(self, other: "Comparison") -> None:
        self.differences += other.differences
        for part, is_observed in other.observed.items():
            self.saw(part, is_observed)


def _shown(value: Any) -> Any:
    text = value if isinstance(value, str) else encode(value).decode()
    if len(text) <= _SHOWN_CHARACTERS:
        return value
    half = _SHOWN_CHARACTERS // 2
    return f"{text[:half]} [... {len(text) - 2 * half:,} more characters ...] {text[-half:]}"
