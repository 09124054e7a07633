"""The scripted model as a host needs it: a session may answer the requests outside its chat."""

from collections.abc import Callable

from mcp_spar.scripted_model.parts import ModelRequest
from mcp_spar.scripted_model.server import HeldRequest, ScriptedModel


class HostModel(ScriptedModel):
    def __init__(self) -> None:
        super().__init__()
        self.side_reply: Callable[[ModelRequest], str | None] = lambda _: None

    def is_main(self, request: HeldRequest) -> bool:
        if (reply := self.side_reply(request.told)) is None:
            return super().is_main(request)
        request.say(reply)
        return False
