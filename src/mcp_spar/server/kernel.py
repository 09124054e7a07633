"""The methods that both eras share: lists, tool calls, reads, prompts and completion."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from mcp_spar.protocol import headers
from mcp_spar.protocol.jsonrpc import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    Json,
    RpcError,
    encode,
)
from mcp_spar.protocol.shaping import LIST_KEYS
from mcp_spar.protocol.values import at
from mcp_spar.server.exchange import Soon, settled
from mcp_spar.server.log import Log
from mcp_spar.server.offering import Offering
from mcp_spar.toolsets.content import (
    ToolError,
    ToolResult,
    error_result,
    prompt_result,
    resource_contents,
)
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.entries import Resource, Tool, ToolsetEntry
from mcp_spar.toolsets.signature import BadArguments, call_handler

Method = Callable[[Json, Context], Soon[Json]]

_PAGE_SIZE = 500
_MOST_COMPLETIONS = 100


class Kernel:
    """Each method takes the request's params and gives a result in the newest form."""

    def __init__(self, offering: Offering, log: Log) -> None:
        self._offering = offering
        self._log = log
        by_feature: dict[str, dict[str, Method]] = {
            "tools": {"tools/list": self._list_tools, "tools/call": self._call_tool},
            "resources": {
                "resources/list": self._lister("resources/list", "resources"),
                "resources/templates/list": self._lister("resources/templates/list", "templates"),
                "resources/read": self._read_resource,
            },
            "prompts": {
                "prompts/list": self._lister("prompts/list", "prompts"),
                "prompts/get": self._get_prompt,
            },
            "completions": {"completion/complete": self._complete},
        }
        self.methods = {
            name: method
            for feature, methods in by_feature.items()
            if feature in offering.features
            for name, method in methods.items()
        }
        if offering.skills:
            self.methods |= {"skills/list": self._list_skills, "skills/get": self._get_skill}

    def _list_tools(self, params: Json, context: Context) -> Json:
        tools, caller = self._offering.tools.values(), context.identity
        shown = [tool for tool in tools if caller is None or caller.can_write or not tool.writes]
        return self._page("tools/list", shown, params)

    def _lister(self, method: str, table: str) -> Method:
        return lambda params, _: self._page(method, getattr(self._offering, table).values(), params)

    def _list_skills(self, params: Json, context: Context) -> Json:
        return self._page("skills/list", self._offering.skills.values(), params)

    def _get_skill(self, params: Json, context: Context) -> Json:
        uri = text_param(params, "uri")
        if uri not in self._offering.skills:
            raise RpcError(INVALID_PARAMS, "Skill not found", {"uri": uri})
        return {"skill": self._offering.skills[uri]}

    def _page(self, method: str, entries: Iterable[ToolsetEntry | Json], params: Json) -> Json:
        every, size = list(entries), self._offering.settings.page_size or _PAGE_SIZE
        start = 0
        if (cursor := params.get("cursor")) is not None:
            starts = {f"from-{index}": index for index in range(size, len(every) + size, size)}
            if not isinstance(cursor, str) or cursor not in starts:
                raise RpcError(INVALID_PARAMS, "Invalid cursor: list again from the start.")
            start = starts[cursor]
        shown = [e if isinstance(e, dict) else e.definition for e in every[start : start + size]]
        page: Json = {LIST_KEYS[method]: shown}
        if start + size < len(every):
            page["nextCursor"] = f"from-{start + size}"
        return page

    def _call_tool(self, params: Json, context: Context) -> Soon[Json]:
        name = text_param(params, "name")
        if (tool := self._offering.tools.get(name)) is None:
            raise RpcError(INVALID_PARAMS, f"Unknown tool: {name}")
        arguments = object_param(params, "arguments")
        if context.revision.modern and context.transport == "http":
            _check_mirrored(tool, arguments, context)
        try:
            if tool.implied_arguments is not None:
                arguments = tool.implied_arguments(context) | arguments
            if tool.has_own_schema:
                tool.check_own_schema(arguments)
            value = _invoke(tool, arguments, context)
            if type(value) is str or not hasattr(value, "__await__"):
                return _tool_result(tool, value, context)
            return self._finish_tool(tool, value, context)
        except BadArguments as error:
            if tool.bad_arguments is not None:
                return error_result(tool.bad_arguments(name, str(error)))
            problem = f"Invalid arguments for {name}: {error}."
            if context.revision.argument_errors_in_results:
                return error_result(problem)
            raise RpcError(INVALID_PARAMS, problem) from None
        except Exception as error:
            return self._tool_failure(tool, error)

    async def _finish_tool(self, tool: Tool, running: Awaitable[Any], context: Context) -> Json:
        try:
            return _tool_result(tool, await running, context)
        except Exception as error:
            return self._tool_failure(tool, error)

    def _tool_failure(self, tool: Tool, error: Exception) -> Json:
        if isinstance(error, RpcError):
            raise error
        if isinstance(error, ToolError):
            return error_result(str(error))
        self._log.crash(f"the tool {tool.name}", error)
        return error_result(f"The tool {tool.name} failed unexpectedly ({type(error).__name__}).")

    async def _read_resource(self, params: Json, context: Context) -> Json:
        uri = text_param(params, "uri")
        try:
            resource, arguments = self._find_resource(uri)
            body = await settled(_invoke(resource, arguments, context, strict=False))
        except (LookupError, BadArguments):
            code = context.revision.missing_resource_code
            raise RpcError(code, "Resource not found", {"uri": uri}) from None
        contents = [resource_contents(uri, body, resource.fields.get("mimeType"))]
        return {"contents": contents, **(resource.cache_hints if context.revision.modern else {})}

    def _find_resource(self, uri: str) -> tuple[Resource, Json]:
        if uri in self._offering.resources:
            return self._offering.resources[uri], {}
        for resource in self._offering.templates.values():
            if resource.template and (found := resource.template.arguments_in(uri)) is not None:
                return resource, found
        raise LookupError(uri)

    async def _get_prompt(self, params: Json, context: Context) -> Json:
        name = text_param(params, "name")
        if (prompt := self._offering.prompts.get(name)) is None:
            raise RpcError(INVALID_PARAMS, f"Unknown prompt: {name}")
        try:
            value = _invoke(prompt, object_param(params, "arguments"), context, strict=False)
        except BadArguments as error:
            raise RpcError(INVALID_PARAMS, f"Invalid arguments for {name}: {error}.") from None
        return prompt_result(await settled(value))

    def _complete(self, params: Json, context: Context) -> Json:
        reference, argument = object_param(params, "ref"), object_param(params, "argument")
        entry: ToolsetEntry | None = None
        if reference.get("type") == "ref/prompt":
            entry = self._offering.prompts.get(text_param(reference, "name"))
        elif reference.get("type") == "ref/resource":
            uri = text_param(reference, "uri")
            entry = self._offering.templates.get(uri) or self._offering.resources.get(uri)
        if entry is None:
            raise RpcError(INVALID_PARAMS, "Unknown prompt or resource template.")
        name, typed = text_param(argument, "name"), text_param(argument, "value")
        chosen = object_param(object_param(params, "context"), "arguments")
        values = entry.suggestions(name, typed, chosen)
        completion = {"values": values[:_MOST_COMPLETIONS], "total": len(values)}
        return {"completion": {**completion, "hasMore": len(values) > _MOST_COMPLETIONS}}


def method_not_found(method: str, status: int = 200) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Method not found: {method}", status=status)


def text_param(params: Json, key: str) -> str:
    value = params.get(key)
    if type(value) is not str:
        raise RpcError(INVALID_PARAMS, f'Invalid params: "{key}" must be a string.')
    return value


def object_param(params: Json, key: str) -> Json:
    value = params.get(key)
    if value is None:
        return {}
    if type(value) is not dict:
        raise RpcError(INVALID_PARAMS, f'Invalid params: "{key}" must be an object.')
    return value


def _invoke(entry: ToolsetEntry, arguments: Json, context: Context, *, strict: bool = True) -> Any:
    """Prompt and template arguments are always strings, so without `strict` "3" is an integer."""
    signature = entry.signature
    keywords = signature.bind(arguments, strict=strict)
    if signature.context_name is not None:
        keywords[signature.context_name] = context
    return call_handler(signature.function, **keywords)


def _tool_result(tool: Tool, value: Any, context: Context) -> Json:
    result = tool.to_result(value)
    if type(value) is ToolResult and not context.revision.modern:
        # Only an object can be structured in the legacy era, so another value goes as text.
        if not isinstance(result.get("structuredContent", {}), dict):
            text = encode(result.pop("structuredContent")).decode()
            result["content"] = result["content"] or [{"type": "text", "text": text}]
    return result


def _check_mirrored(tool: Tool, arguments: Json, context: Context) -> None:
    for header, path in tool.mirrored_parameters:
        if not headers.mirrors(context.headers.get(header), at(arguments, *path)):
            problem = f"Header mismatch: {header} must mirror the argument {'.'.join(path)}."
            raise RpcError(HEADER_MISMATCH, problem, status=400)
