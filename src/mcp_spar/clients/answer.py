"""What came of a client's operations, as typed values.

In a custom client's line and in a saved record, the fields from `api` on stand under `details`.
They become typed fields when the answer is made, and `as_json` puts them back.
"""

from contextlib import suppress
from typing import Any

import msgspec

from mcp_spar.model_apis.media import Attachment
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import json_in

OUTCOMES = ("result", "tool-error", "error", "no-answer", "crash", "not-offered", "not-reached")
UNSUPPORTED = "unsupported"
# What stands between a model's call and the server: nothing, a request to the user, or a model.
RUNS, ASKS, MODEL_DECIDES = "runs", "asks", "model-decides"
# What a headless host may do where it would have asked.
REFUSED, HIDDEN = "refused", "hidden"
# The types of error by which the client in front of a bridge learns that it can connect again.
SESSION_ENDED, PIPE_ENDED = "SessionTerminated", "Exited"
_TRACEBACK_CHARACTERS = 8_000


class Crash(msgspec.Struct, frozen=True, omit_defaults=True):
    """The client's process `exited`, or it `raised` past a try. None if it did not say which."""

    ended: str | None = None
    exit_code: int | None = None
    traceback: str | None = None

    @classmethod
    def of_process(cls, exit_code: int | None, output: str, ended: str = "exited") -> "Crash":
        return cls(ended, exit_code, output[-_TRACEBACK_CHARACTERS:])


class ModelContext(msgspec.Struct, frozen=True):
    """What a model's first request said of the server: its `text`, and the tools defined there.

    `up_front` is their size in characters, and `loaded` the size with every tool.
    """

    text: str
    at_once: list[str]
    up_front: int = 0
    loaded: int = 0


class SavedFile(msgspec.Struct, frozen=True, omit_defaults=True):
    """A file to which a host moved a result. Its `text` is kept unless it is the `whole` result."""

    path: str
    size: int
    sha256: str
    whole: bool
    text: str | None = None


class Answer(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What came of one operation.

    `seen` is all that the application or the model was given. `error_flag` says whether a model's
    copy was marked as an error, and `told_user` is what a host showed its user. `answers` has one
    entry for each of several parallel calls. `details` has a custom client's own keys.

    `offered` has the model's copy of each tool, by the server's name for it, and `instructions`
    each text of the request that quotes the server's. `tool_count` includes the host's own tools.

    `approval` is RUNS, ASKS or MODEL_DECIDES. It is None where that was not seen, as for a call
    that the host turned down before it came to approval.
    """

    outcome: str
    seen: str = ""
    # The client gave an empty `seen`, which says more than leaving it out.
    seen_is_blank: bool = False
    tools: list[str] | None = None
    error_flag: bool | None = None
    told_user: str | None = None
    answers: list["Answer"] = []
    details: Json = {}
    crash: Crash | None = None
    api: str = ""
    mode: str | None = None
    tool_count: int | None = None
    offered: dict[str, Json] | None = None
    instructions: list[str] | None = None
    context: ModelContext | None = None
    attachments: list[Attachment] = []
    files: list[SavedFile] = []
    called_as: str = ""
    run_ended: bool = False
    asked_model: bool | None = None
    approval: str | None = None
    # The processes that a bridge started for a step's own clients, and kept when they had left.
    left_running: list[int] = []

    def __post_init__(self) -> None:
        self.details = dict(self.details)
        self.crash = self.crash or _take_crash(self.details)
        for name in self.details.keys() & _DETAILS:
            with suppress(msgspec.ValidationError):  # A custom client may mean something else.
                setattr(self, name, msgspec.convert(self.details[name], _DETAILS[name]))
                del self.details[name]

    @property
    def value(self) -> Any:
        """The object that an application was given. None if it was given text."""
        return json_in(self.seen.encode(errors="replace")) if self.seen[:1] == "{" else None

    def as_json(self) -> Json:
        fields: Json = msgspec.to_builtins(self)
        details = {name: fields.pop(name) for name in _DETAILS if name in fields}
        details |= fields.pop("crash", {}) | fields.pop("details", {})
        nested = {"details": details, "answers": [part.as_json() for part in self.answers]}
        return fields | {name: value for name, value in nested.items() if value}


_NAMES = Answer.__struct_fields__
_DETAILS = {name: Answer.__annotations__[name] for name in _NAMES[_NAMES.index("api") :]}


class Ending(msgspec.Struct, kw_only=True, omit_defaults=True):
    """How a conversation ended. `stopped` means that the client did not leave when asked.

    `crash` is what it said if it crashed after its last answer, and `details` how it did.
    `orphans` are the ids of its descendants that were still running after it had left.
    """

    exit_code: int | None = None
    stopped: bool = False
    crash: str | None = None
    stderr: str = ""
    orphans: list[int] = []
    details: Crash | None = None


def _take_crash(details: Json) -> Crash | None:
    fields = {name: details[name] for name in Crash.__struct_fields__ if name in details}
    with suppress(msgspec.ValidationError):
        crash = msgspec.convert(fields, Crash)
        for name in fields:
            del details[name]
        return crash if fields else None
    return None
