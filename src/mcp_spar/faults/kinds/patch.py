import copy
from contextlib import suppress
from typing import Any

from mcp_spar.faults.base import CannotAct, Cue, Fault
from mcp_spar.protocol import pointer
from mcp_spar.protocol.jsonrpc import Json


class Patch(Fault, frozen=True, tag="patch"):
    """Sets and removes fields of the result, by JSON Pointer.

    `set` maps pointers to values (null stays null; `-` appends to an array), and `remove` lists
    pointers. With `envelope = true` they start at the JSON-RPC message, not at its result.
    """

    method_specific = True

    set: dict[str, Any] = {}
    remove: tuple[str, ...] = ()
    envelope: bool = False

    def __post_init__(self) -> None:
        if not self.set and not self.remove:
            raise ValueError("give set or remove")
        for path in (*self.set, *self.remove):
            pointer.split(path)

    def on_response(self, response: Json, cue: Cue) -> Json:
        if not self.envelope and "result" not in response:
            raise CannotAct("the reply is an error, and has no result to patch")
        patched = copy.deepcopy(response)
        target = patched if self.envelope else patched["result"]
        for path, value in self.set.items():
            try:
                pointer.put(target, path, cue.fill(value))
            except LookupError:
                raise ValueError(f"patch cannot set {path}: the reply has no such place") from None
        for path in self.remove:
            with suppress(LookupError):  # A field of one era is rightly absent in the other.
                pointer.remove(target, path)
        if not self.set and patched == response:
            raise CannotAct(f"the reply has no {' or '.join(self.remove)}")
        return patched
