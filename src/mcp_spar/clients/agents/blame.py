"""Tells an agent's own failure from one that the scripted model may have caused.

The model may lack a path, or make up an answer that the agent refuses. The control is the agent's
first run that ended well: what it took from the model then cannot be why it fails later.
"""

from collections import Counter
from typing import TYPE_CHECKING

from mcp_spar.base.text import some_of

if TYPE_CHECKING:  # Listing the clients should not import aiohttp.
    from mcp_spar.scripted_model.agent_model import AgentModel, MadeUpAnswer


class Tolerated:
    """What one agent is known to take from the model."""

    def __init__(self) -> None:
        self._paths: list[str] = []
        self._answers: Counter[MadeUpAnswer] = Counter()

    def learn(self, model: "AgentModel") -> None:
        self._paths = self._paths or list(model.unknown_paths)
        self._answers = self._answers or model.made_up.copy()

    def our_part(self, model: "AgentModel") -> str | None:
        """What the model did in a failed run that may explain the failure."""
        if paths := [path for path in model.unknown_paths if path not in self._paths]:
            return (
                f"The agent asked for {some_of(paths, 3)}, which the scripted model does not have."
            )
        if not (untried := list(model.made_up - self._answers)):
            return None
        answer = untried[-1]
        if answer.obstacle is not None:
            return f"The agent demands {answer.form}, but {answer.obstacle}."
        return (
            f"The agent demands {answer.form}, and did not end well after the one that the "
            "scripted model made up. It may have refused that value by a rule of its own."
        )
