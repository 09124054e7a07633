import copy
import re
from typing import Annotated, Any

from msgspec import Meta

from mcp_spar.base import limits
from mcp_spar.faults.base import CannotAct, Cue, Fault, check_size
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json, encode

_FILLER = "Filler text. "
_LINE = 100
POSITION_MARK = re.compile(r"\[\d{7,}\]")


class Pad(Fault, frozen=True, tag="pad"):
    """Grows a part of the result, named by the JSON Pointer `at`, to `size`.

    A text grows to `size` characters, with filler in front of it. With `marked`, each line of the
    filler starts with its position, which shows where a cut falls. A list or an object grows to
    `size` items, by copies of its last one with numbered names. The default place is a new field of
    `_meta`, which makes the message long and leaves its meaning alone.
    """

    method_specific = True

    size: Annotated[int, Meta(ge=1, le=4 * limits.MESSAGE_BYTES)]
    at: str = "/_meta/padding"
    marked: bool = False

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
        if not isinstance(value, str | list | dict) or value in ([], {}) or len(value) >= self.size:
            raise CannotAct(
                f"{self.at} is not a text, or a list or object with items, shorter than size"
            )
        missing = self.size - len(value)
        if isinstance(value, str) and self.marked:
            lines = (
                f"[{at:07}] {_FILLER * 7}"[: _LINE - 1] + "\n" for at in range(0, missing, _LINE)
            )
            return "".join(lines)[:missing] + value
        if isinstance(value, str):
            return (_FILLER * (missing // len(_FILLER) + 1))[:missing] + value
        *_, last = value.items() if isinstance(value, dict) else value
        check_size(missing * (len(encode(last)) + 1))
        numbers = range(len(value) + 1, self.size + 1)
        if isinstance(value, dict):
            return value | {f"{last[0]}_{number}": last[1] for number in numbers}
        return value + [_numbered(last, number) for number in numbers]


def _numbered(item: Any, number: int) -> Any:
    if not isinstance(item, dict):
        return item
    return {**item, **{key: f"{item[key]}_{number}" for key in ("name", "uri") if key in item}}
