from typing import Any

from mcp_spar.faults.base import Cue, Fault
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.shaping import with_envelope


class Result(Fault, frozen=True, tag="result"):
    """Replaces the result with `value`.

    A modern client also gets `resultType` and cache hints where `value` has none, so that one rule
    serves both eras. Add a `patch` to remove them.
    """

    refuses = True
    replaces_message = True
    method_specific = True
    claims_success = True

    value: Any

    def on_response(self, response: Json, cue: Cue) -> Json:
        value = cue.fill(self.value)
        if isinstance(value, dict):
            value = with_envelope(cue.method, value, cue.revision)
        return jsonrpc.result(cue.id, value)
