"""The scripted model, for a person whose message may come before the host is ready."""

from collections.abc import Callable

from mcp_spar.scripted_model.agent_model import AgentModel
from mcp_spar.scripted_model.parts import ModelRequest
from mcp_spar.scripted_model.server import HeldRequest


class PersonsModel(AgentModel):
    """A request with an `objection` gets that as its answer, which the person reads in the chat."""

    def __init__(self) -> None:
        super().__init__()
        self.objection: Callable[[ModelRequest], str | None] = lambda told: None

    def is_main(self, request: HeldRequest) -> bool:
        if not super().is_main(request):
            return False
        if (objection := self.objection(request.told)) is not None:
            request.say(objection)
        return objection is None
