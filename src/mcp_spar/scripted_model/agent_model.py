"""The scripted model as an agent needs it. Unlike a host, an agent may do any of these:

- not stream, or offer no tool once its server has gone;
- accept only a call of its own closing tool, or JSON of a given form, as the end of a run;
- give a result as a user's text, and not as the answer to a call.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

import msgspec

from mcp_spar.scripted_model.closing import closing_for
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, Part, Reply, ToolCall
from mcp_spar.scripted_model.server import HeldRequest, ScriptedModel


class MadeUpAnswer(msgspec.Struct, frozen=True):
    """An answer that had to have a `form`. The agent may refuse it by rules that we cannot see."""

    form: str
    obstacle: str | None


class AgentModel(ScriptedModel):
    """`latest` is the newest request, whether or not it was a main one.

    `server_tools` picks the names of the server's tools out of those on offer.
    """

    def __init__(self) -> None:
        super().__init__()
        self.latest: HeldRequest | None = None
        self.made_up: Counter[MadeUpAnswer] = Counter()
        self.server_tools: Callable[[list[OfferedTool]], Collection[str]] = lambda offers: ()

    def is_main(self, request: HeldRequest) -> bool:
        self.latest, told = request, request.told
        if any(part.answers is not None for part in told.fresh):
            return True
        if (choice := told.tool_choice).mode == "required" and len(choice.names or told.tools) == 1:
            # Unless that one tool is the server's, this is a guard or a router that wants a value.
            return bool(
                {*(choice.names or [told.tools[0].name])} & {*self.server_tools(told.tools)}
            )
        return bool(told.tools) and choice.mode != "none"

    def closing_reply(self, told: ModelRequest, text: str) -> Reply:
        theirs = self.server_tools(told.tools)
        closing = closing_for(told, text, [tool for tool in told.tools if tool.name not in theirs])
        if closing.form is not None:
            self.made_up[MadeUpAnswer(closing.form, closing.obstacle)] += 1
        return closing.reply


def results_of(calls: Sequence[ToolCall], told: ModelRequest, before: ModelRequest) -> list[Part]:
    """Each call's result in `told`, the request that followed `before`. Empty if it has none."""
    results = [part for part in told.parts if part.answers is not None]
    by_id = [[part for part in results if call.id in str(part.answers)] for call in calls]
    if all(by_id):
        return [found[-1] for found in by_id]
    if results:  # The agent has put ids of its own in place of ours, so only the order tells.
        fresh = [part for part in told.fresh if part.answers is not None]
        return fresh[-len(calls) :] if len(fresh) >= len(calls) else []
    news = _new_text(told, before)
    return [Part(news, call.id) for call in calls] if news else []


def _new_text(told: ModelRequest, before: ModelRequest) -> str:
    """What `told` has that `before` lacked. It may have been added to the end of an old message."""
    old, news = Counter(part.text for part in before.parts), []
    for part in told.parts:
        if old[part.text] > 0:
            old[part.text] -= 1
        else:
            head = max((text for text in +old if part.text.startswith(text)), key=len, default="")
            old[head] -= 1
            news.append(part.text.removeprefix(head).strip())
    is_same_conversation = not +old
    return "\n".join(filter(None, news)) if is_same_conversation else ""
