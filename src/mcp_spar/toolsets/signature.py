"""Derives schemas from a typed function, and checks arguments against them."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import cached_property
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import with_leaves
from mcp_spar.toolsets.content import Content, ToolResult
from mcp_spar.toolsets.context import Context, ServerSignal
from mcp_spar.toolsets.schemas import object_schema

# The error may quote an argument, which can be megabytes long.
_LONGEST_PROBLEM = 300
_NOT_CONTAINED = (Exception, ServerSignal, asyncio.CancelledError, GeneratorExit)


class BadArguments(Exception):
    """The arguments do not fit the function. The text is safe to send to the client."""

    def __init__(self, problem: str) -> None:
        cut = len(problem) > _LONGEST_PROBLEM
        half = _LONGEST_PROBLEM // 2
        super().__init__(f"{problem[:half]}...{problem[-half:]}" if cut else problem)


class HandlerAborted(Exception):
    """A handler raised what is no `Exception`, as `sys.exit()` and `pytest.fail()` do."""


def call_handler(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls a user's function so that, whatever it raises, only its own request fails."""
    try:
        value = function(*arguments, **keywords)
    except _NOT_CONTAINED:
        raise
    except BaseException as error:
        raise HandlerAborted from error
    return value if type(value) is str or not hasattr(value, "__await__") else _awaited(value)


async def _awaited(running: Awaitable[Any]) -> Any:
    try:
        return await running
    except _NOT_CONTAINED:
        raise
    except BaseException as error:
        raise HandlerAborted from error


class Signature:
    """A function's parameters. All come from JSON arguments, except one of the type `Context`.

    Schemas are worked out on first use, because a server's first reply seldom needs them.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"give a name by keyword, as in name={function!r}")
        self.function = function
        self.description = inspect.cleandoc(function.__doc__ or "")
        self._hints = get_type_hints(function, include_extras=True)
        self.context_name = next((n for n, hint in self._hints.items() if hint is Context), None)
        declared = inspect.signature(function).parameters.values()
        self.parameters = [p for p in declared if p.name != self.context_name]
        for parameter in self.parameters:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{function.__name__}: {parameter} cannot be given by name")

    @cached_property
    def _arguments(self) -> type[msgspec.Struct]:
        fields = [
            (p.name, _described(self._hints.get(p.name, Any)), _default(p)) for p in self.parameters
        ]
        return msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)

    @cached_property
    def _anchored(self) -> list[tuple[str, str]]:
        """Each parameter's pattern that ends in `$`, which Python lets match before a newline."""
        return [
            (p.name, pattern)
            for p in self.parameters
            for pattern in _patterns(self._hints.get(p.name))
            if pattern.endswith("$") and not pattern.endswith("\\$")
        ]

    def input_schema(self) -> Json:
        if not self.parameters:
            return {"type": "object", "properties": {}}
        return object_schema(self._arguments)

    @cached_property
    def structured_type(self) -> type | None:
        """What the function returns, if that is a struct, a dataclass or a TypedDict."""
        returned = self._hints.get("return")
        if not isinstance(returned, type) or returned in (Content, ToolResult):
            return None
        has_fields = hasattr(returned, "__dataclass_fields__") or is_typeddict(returned)
        return returned if has_fields or issubclass(returned, msgspec.Struct) else None

    def output_schema(self) -> Json | None:
        return object_schema(self.structured_type) if self.structured_type else None

    def bind(self, arguments: Json, *, strict: bool = True) -> Json:
        """The function's keyword arguments, converted to its types."""
        if not self.parameters:
            return {}  # Some hosts add a dummy argument for models that refuse an empty schema.
        try:
            try:
                bound = msgspec.convert(arguments, self._arguments, strict=strict)
            except msgspec.ValidationError:
                whole = with_leaves(arguments, _as_whole_number)
                bound = msgspec.convert(whole, self._arguments, strict=strict)
        except msgspec.ValidationError as error:
            raise BadArguments(self._describe_error(error)) from None
        except UnicodeEncodeError:
            raise BadArguments("A string holds half of a surrogate pair") from None
        for name, pattern in self._anchored:
            value = arguments.get(name)
            if type(value) is str and value[-1:] == "\n" and not re.search(pattern + r"\Z", value):
                raise BadArguments(f"Expected `str` matching regex {pattern!r} - at `{name}`")
        return msgspec.structs.asdict(bound)

    def _describe_error(self, error: msgspec.ValidationError) -> str:
        """msgspec's words, with the choices that a model needs to correct itself."""
        words = str(error).replace("`$.", "`")
        if found := re.fullmatch(r"Invalid enum value .* - at `(\w+)`", words):
            schema = self.input_schema()["properties"][found[1]]
            choices = [c for part in schema.get("anyOf", [schema]) for c in part.get("enum", ())]
            return f"{words}. Use one of: {', '.join(map(str, choices))}"
        return words


def _described(hint: Any) -> Any:
    """A plain string in `Annotated` is the parameter's description."""
    if get_origin(hint) is not Annotated:
        return hint
    kind, *notes = get_args(hint)
    return Annotated[kind, *(msgspec.Meta(description=n) if type(n) is str else n for n in notes)]


def _default(parameter: inspect.Parameter) -> Any:
    if parameter.default is parameter.empty:
        return msgspec.NODEFAULT
    if isinstance(parameter.default, list | dict | set) and parameter.default:
        return msgspec.field(default_factory=parameter.default.copy)
    return parameter.default


def _patterns(hint: Any) -> Iterator[str]:
    if isinstance(hint, msgspec.Meta) and hint.pattern:
        yield hint.pattern
    elif get_origin(hint) in (Annotated, Union, UnionType):
        for part in get_args(hint):
            yield from _patterns(part)


def _as_whole_number(value: Any) -> Any:
    """JSON Schema counts 20.0 as an integer; msgspec does not."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
