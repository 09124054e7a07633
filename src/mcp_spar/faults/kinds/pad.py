import copy
from typing import Annotated, Any

from msgspec import Meta

from mcp_spar.base import limits
from mcp_spar.faults.base import CannotAct, Cue, Fault, check_size
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json, encode

_FILLER = "Filler text. "


class Pad(Fault, frozen=True, tag="pad"):
    """Grows a part of the result, named by the JSON Pointer `at`, to `size`.

    A text grows to `size` characters, with filler in front of it. A list grows to `size` items, by
    copies of its last one with numbered names. The default place is a new field of `_meta`, which
    makes the message long and leaves its meaning alone.
    """

    method_specific = True

    size: Annotated[int, Meta(ge=1, le=4 * limits.MESSAGE_BYTES)]
    at: str = "/_meta/padding"

    def __post_init__(self) -> None:
        pointer.split(self.at)

    def reply_bytes(self) -> int:
        return self.size

    def on_response(self, response: Json, cue: Cue) -> Json:
        if "result" not in response:
            raise CannotAct("the reply is an error, and has no result to pad")
        padded = copy.deepcopy(response)
        try:
            value = pointer.get(padded["result"], self.at)
        except LookupError:
            value = ""
        try:
            pointer.put(padded["result"], self.at, self._grown(value))
        except LookupError:
            raise CannotAct(f"the result has no place {self.at}") from None
        return padded

    def _grown(self, value: Any) -> Any:
        if not isinstance(value, str | list) or value == [] or len(value) >= self.size:
            raise CannotAct(f"{self.at} is not a text, or a list with items, shorter than size")
        missing = self.size - len(value)
        if isinstance(value, str):
            return (_FILLER * (missing // len(_FILLER) + 1))[:missing] + value
        check_size(missing * (len(encode(value[-1])) + 1))
        return value + [_numbered(value[-1], n) for n in range(len(value) + 1, self.size + 1)]


def _numbered(item: Any, number: int) -> Any:
    if not isinstance(item, dict):
        return item
    return {**item, **{key: f"{item[key]}_{number}" for key in ("name", "uri") if key in item}}
