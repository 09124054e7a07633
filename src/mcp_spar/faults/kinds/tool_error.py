from mcp_spar.faults.base import Cue, Fault
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.shaping import with_envelope


class ToolErrorResult(Fault, frozen=True, tag="tool-error"):
    """Answers with a result that has `isError: true` and `message` as its text."""

    refuses = True
    replaces_message = True
    method_specific = True

    message: str = "The tool failed."

    def on_response(self, response: Json, cue: Cue) -> Json:
        failure = {
            "content": [{"type": "text", "text": cue.fill_text(self.message)}],
            "isError": True,
        }
        return jsonrpc.result(cue.id, with_envelope(cue.method, failure, cue.revision))
