"""What every fault is, and what it is told about the request."""

import math
import os
import re
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import msgspec

from mcp_spar.base import limits
from mcp_spar.faults.plan import Effect, Head, Plan, PlanStep, Write, is_response
from mcp_spar.protocol.jsonrpc import Json, RequestId, encode
from mcp_spar.protocol.revisions import LATEST_LEGACY, Revision

BOTH = frozenset({"http", "stdio"})
HTTP = frozenset({"http"})
STDIO = frozenset({"stdio"})

LINE_ENDS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}

# What JSON-RPC and the framing add to any message, roughly.
ENVELOPE_BYTES = 64

_PLACEHOLDER = re.compile(r"\{(uuid|method|id|origin)\}")


def _new_uuid() -> str:
    digits = os.urandom(16).hex()  # The uuid module is slow to import.
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"


class CannotAct(Exception):
    """The reply gives the fault nothing to work on. The text says why, and quotes no request."""


class Cue(msgspec.Struct, frozen=True):
    """The request that a rule fired on. `id` is None for a notification or a bare HTTP request.

    `streaming` says that the HTTP reply has begun, with a message from the handler. `origin` is how
    the client addressed this server. Without HTTP its placeholder stays as it is.
    """

    transport: str
    method: str = ""
    id: RequestId | None = None
    params: Json = {}
    revision: Revision = LATEST_LEGACY
    streaming: bool = False
    origin: str | None = None
    uuid: str = msgspec.field(default_factory=_new_uuid)

    def fill(self, value: Any) -> Any:
        """A copy of a JSON value with its placeholders filled. A lone `{id}` keeps its type."""
        if isinstance(value, str):
            return self.id if value == "{id}" else self.fill_text(value)
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.fill(item) for item in value]
        return value

    def fill_text(self, text: str) -> str:
        return self._fill(text, "" if self.id is None else str(self.id))

    def fill_bytes(self, text: str) -> bytes:
        """Text for the wire. A string id gets its JSON quotes, unless the text supplies them."""
        as_json = encode(self.id).decode()
        quoted = as_json if isinstance(self.id, str) else f'"{as_json}"'
        filled = [self._fill(part, as_json) for part in text.split('"{id}"')]
        return quoted.join(filled).encode(errors="surrogatepass")

    def _fill(self, text: str, request_id: str) -> str:
        values = {"uuid": self.uuid, "method": self.method, "id": request_id}
        values["origin"] = self.origin or "{origin}"
        return _PLACEHOLDER.sub(lambda match: values[match[1]], text)


class Framing(msgspec.Struct, frozen=True):
    """How messages become bytes. `sse` and what follows it matter over HTTP only."""

    line_end: bytes = b"\n"
    sse: bool = False
    multiline: bool = False
    preamble: Plan = []
    event_name: str = "message"
    space: bool = True


class Fault(msgspec.Struct, frozen=True, tag_field="type", omit_defaults=True):
    """One way to misbehave. A subclass overrides the stages that it acts in, which run in order.

    Its docstring is its entry in the reference. `__post_init__` raises ValueError for bad settings.
    """

    transports: ClassVar[frozenset[str]] = BOTH
    # The handler does not run, unless the rule has `commit = true`.
    refuses: ClassVar[bool] = False
    # It fits the answer to one method only, so `--at` cannot move it.
    method_specific: ClassVar[bool] = False
    # What a rule must select for it to act: a request, any JSON-RPC message, or anything at all.
    needs: ClassVar[Literal["request", "message", "anything"]] = "request"
    # It writes the JSON-RPC response afresh, so it must come before faults that edit one.
    replaces_message: ClassVar[bool] = False
    # It can act when a stdio server starts, where there is no request.
    at_start: ClassVar[bool] = False
    # The part of the reply that it changes. No other fault of the rule may discard that part.
    alters: ClassVar[Literal["message", "bytes", "nothing"]] = "message"
    # It sends a part of the reply only.
    truncates: ClassVar[bool] = False
    # It sends the whole reply, in bytes that may no longer parse.
    garbles: ClassVar[bool] = False
    # It may leave the request with no reply that the client can match to it.
    withholds_reply: ClassVar[bool] = False
    # It takes time and changes nothing else.
    only_waits: ClassVar[bool] = False
    # It answers with a successful result of its own.
    claims_success: ClassVar[bool] = False
    # It answers with an HTTP status and body of its own, which suits any HTTP request.
    answers_any_http: ClassVar[bool] = False
    # It changes which tools the server offers.
    changes_tools: ClassVar[bool] = False
    # It writes bytes beside the response, which a fault that `keeps_other_output` lets through.
    adds_output: ClassVar[bool] = False
    keeps_other_output: ClassVar[bool] = False
    # It works on the reply's event stream, which a fault that `replaces_stream` discards.
    shapes_stream: ClassVar[bool] = False
    replaces_stream: ClassVar[bool] = False

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    def drops_reply(self) -> bool:
        """Whether it discards the reply, with whatever other faults have done to it."""
        return self.skips_handler() and self.alters == "nothing"

    def skips_handler(self) -> bool:
        return self.refuses

    def pause(self) -> float:
        """Seconds to wait before the handler runs (after it, with `commit = true`)."""
        return 0.0

    def survives_cancellation(self) -> bool:
        return False

    def patience(self) -> float:
        """Seconds that this fault asks the client to wait, which a step's window allows for."""
        return 0.0

    def reply_bytes(self) -> int:
        """About how many bytes it adds to the response, which `copies` multiplies."""
        return len(encode(self)) if self.edits_response() else 0

    def extra_bytes(self) -> int:
        """About how many bytes it writes beside the response."""
        return 0

    def copies(self) -> int:
        return 1

    def edits_response(self) -> bool:
        return type(self).on_response is not Fault.on_response

    def actions(self) -> dict[str, Json]:
        """The actions that it takes, with their arguments."""
        return {}

    def removed_tools(self) -> tuple[str, ...]:
        return ()

    def on_response(self, response: Json, cue: Cue) -> Json:
        """Rewrites the JSON-RPC response."""
        return response

    def on_messages(self, plan: Plan, cue: Cue) -> Plan:
        """Rewrites the plan while its messages are still `Send` steps."""
        return plan

    def on_framing(self, framing: Framing) -> Framing:
        return framing

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        """Rewrites the plan once its messages are bytes."""
        return plan


class IndependentFault(Fault, frozen=True):
    """A fault that does not work on the reply, and so can act on any request."""

    needs = "anything"
    alters = "nothing"


def check_size(size: int) -> None:
    if size > limits.REPLY_BYTES:
        raise ValueError(
            f"the whole reply would be about {math.ceil(size / 2**20):,} MiB, and the limit is "
            f"{limits.REPLY_BYTES // 2**20} MiB; lower a size, times, count or repeat"
        )


def least_size(faults: Sequence[Fault]) -> int:
    """The size of the reply that these faults make of the smallest response."""
    response = ENVELOPE_BYTES + sum(fault.reply_bytes() for fault in faults)
    extra = sum(fault.extra_bytes() for fault in faults)
    return response * math.prod(fault.copies() for fault in faults) + extra


def in_place_of_reply(plan: Plan, cue: Cue, *steps: PlanStep) -> Plan:
    """The plan with `steps` where its reply was. Actions stay, as do other lines on stdio."""

    def is_reply(step: PlanStep) -> bool:
        if cue.transport == "http":
            return not isinstance(step, Effect)
        return isinstance(step, Write) and is_response(step.message)

    first = next((index for index, step in enumerate(plan) if is_reply(step)), len(plan))
    return [*plan[:first], *steps, *(step for step in plan[first:] if not is_reply(step))]


def reply_in(plan: Plan) -> tuple[int, Write]:
    """The step that writes the reply, and its place."""
    writes = [(index, step) for index, step in enumerate(plan) if isinstance(step, Write)]
    if not writes:
        raise CannotAct("no reply is written")
    return ([pair for pair in writes if is_response(pair[1].message)] or writes)[-1]


def head_in(plan: Plan, cue: Cue) -> tuple[int, Head]:
    """The step that writes the status line and headers, and its place."""
    for index, step in enumerate(plan):
        if isinstance(step, Head) and not cue.streaming:
            return index, step
    raise CannotAct("the headers had gone out with an earlier message, or are not sent")


def one_of(fault: Fault, *names: str, required: bool = True) -> None:
    """Checks that at most one of some fields is set, and if `required` that one is."""
    given = [name for name in names if getattr(fault, name) not in (None, msgspec.UNSET)]
    if len(given) > 1 or (required and not given):
        raise ValueError(f"give {'exactly' if required else 'only'} one of {', '.join(names)}")


def check_headers(headers: dict[str, str | int]) -> None:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not str(value).isprintable():
            raise ValueError(f"{name!r} cannot be sent as a header; use the raw fault for that")


def from_base64(text: str) -> bytes:
    import binascii

    try:
        return binascii.a2b_base64("".join(text.split()), strict_mode=True)
    except ValueError:
        raise ValueError("base64 is not valid Base64") from None
