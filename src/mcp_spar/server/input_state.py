"""The `requestState` of an `input_required` result: signed, expiring, and tied to its request.

https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr
"""

import base64
import os
import time
from functools import cached_property

from mcp_spar.base import limits
from mcp_spar.protocol.jsonrpc import INVALID_PARAMS, Json, RpcError, decode, encode
from mcp_spar.server.kernel import object_param
from mcp_spar.server.state import State
from mcp_spar.toolsets.context import Identity


class InputState:
    """The state carries the answers of earlier rounds, so the server keeps nothing."""

    def __init__(self, state: State) -> None:
        self._state = state

    def seal(self, method: str, params: Json, caller: Identity | None, answers: Json) -> str:
        body = encode({"expires": time.time() + limits.INPUT_STATE_SECONDS, "answers": answers})
        text = base64.urlsafe_b64encode(body).decode()
        return f"{text}.{self._signature(text, method, params, caller)}"

    def answers(self, method: str, params: Json, caller: Identity | None) -> Json:
        """All answers so far: those in a retry's state, and those that it brings."""
        import hmac

        fresh = object_param(params, "inputResponses")
        if (sealed := params.get("requestState")) is None:
            return fresh
        text, _, signature = str(sealed).encode(errors="replace").decode().rpartition(".")
        expected = self._signature(text, method, params, caller)
        if not hmac.compare_digest(signature.encode(), expected.encode()):
            raise _refused("it was altered, or belongs to another request")
        body = decode(base64.urlsafe_b64decode(text))
        if body["expires"] < time.time():
            raise _refused("it has expired")
        return {**fresh, **body["answers"]}

    def _signature(self, text: str, method: str, params: Json, caller: Identity | None) -> str:
        import hmac
        import json

        request = [params.get("name"), params.get("uri"), params.get("arguments") or {}]
        signed = json.dumps([text, method, request, caller and caller.account], sort_keys=True)
        return hmac.new(self._key, signed.encode(), "sha256").hexdigest()

    @cached_property
    def _key(self) -> bytes:
        with self._state.edit() as state:
            return bytes.fromhex(state.setdefault("key", os.urandom(32).hex()))


def _refused(reason: str) -> RpcError:
    return RpcError(INVALID_PARAMS, f"Invalid requestState: {reason}. Repeat the call without it.")
