"""Tools that ask the user to fill in forms."""

from collections.abc import Mapping

from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.values import at, object_at
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.toolset import Toolset

_ONE_ANSWER = {"type": "object", "properties": {"answer": {"type": "string"}}}
_DEFAULTS = {
    "name": {"type": "string", "default": "Guest"},
    "seats": {"type": "integer", "default": 2},
    "budget": {"type": "number", "default": 95.5},
    "area": {"type": "string", "enum": ["inside", "terrace"], "default": "terrace"},
    "smoking": {"type": "boolean", "default": False},
}


async def ask_for_answer(context: Context, question: str) -> str:
    answer = await context.elicit(question, _ONE_ANSWER)
    return str(at(answer, "content", "answer") or f"no colour ({answer['action']})")


def build(options: Mapping[str, str]) -> Toolset:
    forms = Toolset("forms")
    tool = forms.tool(read_only=True)

    @tool
    async def form_once(context: Context) -> str:
        """Asks one question."""
        return f"You chose {await ask_for_answer(context, 'Which colour?')}."

    @tool
    async def form_rounds(context: Context) -> str:
        """Asks three questions, each after the answer to the one before."""
        parts = ("walls", "door", "roof")
        colours = [await ask_for_answer(context, f"Which colour for the {part}?") for part in parts]
        return f"You chose {', '.join(colours)}."

    @tool
    async def form_with_defaults(context: Context) -> str:
        """Asks for a booking, in a form whose every field has a default."""
        answer = await context.elicit("Book a table.", {"type": "object", "properties": _DEFAULTS})
        return f"The form came back as {encode(object_at(answer, 'content')).decode()}"

    return forms
