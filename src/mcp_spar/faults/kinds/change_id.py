from typing import Any

from mcp_spar.faults.base import CannotAct, Cue, Fault
from mcp_spar.protocol.jsonrpc import Json


class ChangeId(Fault, frozen=True, tag="change-id"):
    """Answers under `id`, or with `stringify` under the request's id turned into a string."""

    withholds_reply = True

    id: Any = "an-id-nobody-sent"
    stringify: bool = False

    def on_response(self, response: Json, cue: Cue) -> Json:
        if self.stringify and isinstance(cue.id, str):
            raise CannotAct("the request's id is a string already")
        return {**response, "id": str(cue.id) if self.stringify else cue.fill(self.id)}
