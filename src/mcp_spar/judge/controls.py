"""What a client did in its controls: the same client with a healthy server, or with another fault.

One cell cannot tell a refusal from a client that can never sign in, a cause from a stock phrase, or
an added word from a wrapper. So a record carries what its controls showed, under `controls` in its
settings, and can be judged alone. A record without them is judged without them, and says so.
"""

import re
from contextlib import suppress

import msgspec

from mcp_spar.base.text import steady
from mcp_spar.judge.differences.wrapping import Wrapping, words_in
from mcp_spar.records.record import Record

SETTING = "controls"
CALLS, LOST_OPENING, BAD_OPENING = "calls", "lost-opening", "bad-opening"
REFUSED_LIST, SAME_ERROR, HTTP_ERROR = "refused-list", "same-error", "http-error"
SIGN_IN, CERTIFICATE, BAD_OUTPUT = "oauth-sign-in", "tls-trusted", "output-breaks-schema"

# The kinds of fault that the controls hold, by the names of their rules.
FAULTS = {
    "connection": "a lost connection",
    "reply": "a reply that is not valid",
    "error": "a JSON-RPC error",
    "status": "an HTTP error",
    "output": "a result that breaks its schema",
}
_FIGURE = re.compile(r"(-32\d{3}\b|(?<![\w.:/-])[2-5]\d\d(?![\w.]))|(?<![\w-])[\w-]*\d[\w-]*")
_TOKEN = re.compile(r"[\w-]+")
_SHORTEST_ID = 6
_BEFORE_AN_ID = 8


class Control(msgspec.Struct, frozen=True, omit_defaults=True):
    """`worked` says whether the first step did. `failures` has its text for each kind of fault.

    With a healthy server, `results` is what it gave for each call, `wrapping` what it put around a
    result, `opening` its lines on the server, and `broken` the wire rules that it broke.
    `repeats` has its texts for one fault that struck twice.
    """

    worked: bool = False
    wrapping: str | None = None
    results: list[str] = []
    opening: list[str] = []
    failures: dict[str, str] = {}
    broken: list[str] = []
    repeats: list[str] = []


class Controls:
    def __init__(self, record: Record) -> None:
        self._by_name: dict[str, Control] = {}
        with suppress(msgspec.ValidationError):
            self._by_name = msgspec.convert(record.settings.get(SETTING), dict[str, Control])
        self.calls = self._by_name.get(CALLS, Control())

    def failed(self, name: str) -> bool:
        """Whether that control was run, and the client could not do even that."""
        return name in self._by_name and not self._by_name[name].worked

    @property
    def wrapping(self) -> Wrapping:
        around = self.calls.wrapping
        return Wrapping(None if around is None else frozenset(words_in(around)))

    @property
    def prose_wrapping(self) -> Wrapping:
        return Wrapping(frozenset(words_in("\n".join(self.calls.opening))) or None)

    def without_ids(self, text: str) -> str:
        """The text less the client's own ids: words of one length that differ for one fault."""
        repeats = self._by_name.get(SAME_ERROR, Control()).repeats
        if len(repeats) < 2:
            return text
        for first, second in zip(*map(_TOKEN.finditer, repeats[:2]), strict=False):
            if first[0] != second[0] and len(first[0]) == len(second[0]) >= _SHORTEST_ID:
                before = re.escape(repeats[0][: first.start()][-_BEFORE_AN_ID:]) or "^"
                text = re.sub(rf"({before})[\w-]{{{len(first[0])}}}(?![\w-])", r"\1*", text)
        return text

    @property
    def failures(self) -> list[tuple[str, str]]:
        """Each kind of fault, with what the client said of it."""
        return [item for control in self._by_name.values() for item in control.failures.items()]


def gist_of(text: str) -> str:
    """Equal for two texts that differ only in ids, times and counts. Codes and statuses stay."""
    return " ".join(_FIGURE.sub(lambda match: match[1] or "*", steady(text)).split())
