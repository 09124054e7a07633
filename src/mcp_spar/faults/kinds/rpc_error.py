from typing import Any

from mcp_spar.faults.base import Cue, Fault
from mcp_spar.protocol.jsonrpc import INTERNAL_ERROR, Json, RpcError


class RpcErrorReply(Fault, frozen=True, tag="rpc-error"):
    """Answers with a JSON-RPC error of `code`, `message` and `data`; over HTTP, in a 200."""

    refuses = True
    replaces_message = True

    code: int = INTERNAL_ERROR
    message: str = "Internal error"
    data: Any = None

    def on_response(self, response: Json, cue: Cue) -> Json:
        error = RpcError(self.code, cue.fill_text(self.message), cue.fill(self.data))
        return error.response(cue.id)
