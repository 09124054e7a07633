"""One of each thing that a client may support, so that a trace shows which of them it does.

The option `handle-seconds` sets how long a handle lasts; an hour by default.
"""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.toolsets.content import Content, ToolError
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.probe import documents
from mcp_spar.toolsets.probe.app import add_app
from mcp_spar.toolsets.probe.handles import TARGET_CHARACTERS, Handles
from mcp_spar.toolsets.probe.markers import LINKED_URI, new_marker, report_markers, show_marker
from mcp_spar.toolsets.registry import seconds_from
from mcp_spar.toolsets.toolset import Toolset

OPTIONS = ("handle-seconds",)


class Measured(Struct, frozen=True):
    label: str
    length: int
    words: list[str]


class Created(Struct, frozen=True):
    handle: str
    target: str


class Used(Created, frozen=True):
    query: str


def build(options: Mapping[str, str]) -> Toolset:
    probe = Toolset(
        "probe",
        instructions="This server tests which MCP features your client supports. Its tools are "
        f"harmless, and some fail on purpose. Marker: {new_marker('instructions')}",
        changes=True,
        logs=True,
    )
    _add_results(probe)
    seconds = seconds_from(options.get("handle-seconds", 3600), "The option handle-seconds")
    _add_handles(probe, Handles(seconds))
    _add_questions(probe)
    _add_documents(probe)
    add_app(probe)
    probe.add_skill(
        "probe-tour", "Says what to do when asked for the probe's tour.", "Say: Toured."
    )
    probe.tool(read_only=True)(show_marker)
    description = f"{report_markers.__doc__} One is {new_marker('description')}."
    probe.tool(read_only=True, description=description)(report_markers)
    return probe


def _add_results(probe: Toolset) -> None:
    @probe.tool(read_only=True)
    def echo_meta(context: Context, message: str = "") -> Json:
        """Returns what the server saw of this request, with credentials masked."""
        from mcp_spar.base.redaction import Redactor, redact

        transport: Json = {"type": context.transport}
        if context.transport == "http":
            transport["headers"] = Redactor().headers(context.headers.items())
        seen = {
            "arguments": {"message": message} if message else {},
            "_meta": context.meta,
            "protocolVersion": context.revision.name,
            "clientInfo": context.client_info,
            "clientCapabilities": context.client_capabilities,
        }
        return {**redact(seen), "transport": transport}

    @probe.tool(read_only=True)
    def structured_result(label: str = "probe") -> Measured:
        """Returns text, and structured content that matches its output schema."""
        return Measured(label, len(label), label.split())

    @probe.tool(read_only=True)
    def tool_error() -> str:
        """Always fails, with isError: true."""
        raise ToolError("This tool fails on purpose. Go on with the next step.")

    @probe.tool(read_only=True)
    def resource_link_result() -> list[Content | str]:
        """Returns a link to a resource that can be read."""
        link = Content.link(LINKED_URI, "linked", "text/plain")
        return ["Read the linked resource, if you can.", link]

    @probe.resource(LINKED_URI, mime_type="text/plain")
    def linked() -> str:
        """The resource that resource_link_result links to."""
        return "You have read the linked resource."

    @probe.tool(read_only=True)
    def header_param(
        region: Annotated[str, Meta(extra_json_schema={"x-mcp-header": "Region"})],
    ) -> str:
        """Takes any region, which a modern HTTP client also sends as a header."""
        return f"The region is {region}."

    @probe.tool(read_only=True, writes=True)
    def needs_write_scope() -> str:
        """Needs the write scope if the server requires sign-in. It changes no data."""
        return "You may write. No data was changed."

    @probe.tool(read_only=True)
    def change_tools(context: Context) -> str:
        """Adds the tool added_tool, and announces that the list of tools has changed."""
        context.log("info", "Adding a tool.")
        context.progress(1, 1)
        probe.tool(read_only=True)(added_tool)
        return "The server now has the tool added_tool."

    def added_tool() -> str:
        """Exists only after change_tools was called."""
        return "You have called the added tool."


def _add_handles(probe: Toolset, handles: Handles) -> None:
    # A handle changes none of the user's data, so these are read-only and need no approval.
    @probe.tool(read_only=True)
    def create_handle(target: Annotated[str, Meta(max_length=TARGET_CHARACTERS)]) -> Created:
        """Returns a handle that stands for any target you name. Pass it to use_handle."""
        return Created(handles.create(target), target)

    @probe.tool(read_only=True)
    def use_handle(handle: str, query: str) -> Used:
        """Takes a handle from create_handle and any query, and recalls the handle's target."""
        return Used(handle, handles.target_of(handle), query)


def _add_questions(probe: Toolset) -> None:
    @probe.tool(read_only=True)
    async def needs_form_input(topic: str, context: Context) -> Json:
        """Asks the user one question about a topic, through the client's own form."""
        field = {"type": "string", "title": "Answer", "description": "Any word will do."}
        schema = {"type": "object", "properties": {"answer": field}}
        reply = await context.elicit(f"Say something about {topic}.", schema)
        return {"topic": topic, "action": reply.get("action"), "content": reply.get("content")}

    @probe.tool(read_only=True)
    async def needs_roots(context: Context) -> str:
        """Asks the client for its roots, and counts them."""
        return f"The client has {len(await context.roots())} root(s)."

    @probe.tool(read_only=True)
    async def needs_sampling(context: Context) -> str:
        """Asks the client's model for one word."""
        await context.sample("Reply with one word.", 20)
        return "The client's model answered."


def _add_documents(probe: Toolset) -> None:
    probe.tool(read_only=True)(documents.search)
    probe.tool(read_only=True)(documents.fetch)
    ids = list(documents.DOCUMENTS)

    @probe.resource("probe://readme", mime_type="text/plain")
    def readme() -> str:
        """What this server is for."""
        return documents.DOCUMENTS["probe"].text

    @probe.resource("probe://documents/{id}", mime_type="text/plain", completions={"id": ids})
    def document(id: str) -> str:
        """One of the documents that search finds."""
        return documents.DOCUMENTS[id].text

    @probe.prompt(completions={"topic": ids})
    def probe_prompt(topic: str = "probe") -> str:
        """Asks for a one-line summary of a topic."""
        return f"Search the probe server for {topic}, and sum up the first result in one line."
