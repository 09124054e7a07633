"""One tool that shows whatever form it is given, for a scenario that is about the form itself."""

from collections.abc import Mapping

from mcp_spar.protocol.values import json_in
from mcp_spar.toolsets.content import ToolError
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.toolset import Toolset


def build(options: Mapping[str, str]) -> Toolset:
    toolset = Toolset("any-form")

    # The schema travels as text, since a client may rewrite an object on its way.
    @toolset.tool(read_only=True)
    async def show_form(context: Context, message: str, form: str) -> str:
        """Shows the user a form. `form` is its `requestedSchema`, as JSON."""
        if not isinstance(schema := json_in(form.encode()), dict):
            raise ToolError("`form` must be a JSON object, written as text.")
        return f"The user's choice was to {(await context.elicit(message, schema))['action']}."

    return toolset
