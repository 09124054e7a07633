"""Chooses the features of each case, and puts a tool together from them.

A recipe is a sequence of features. Any part of a recipe is one too, so a feature that is known to
fail can be left out, and a failing recipe can be shrunk. The same seed gives the same recipes.
"""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from mcp_spar.generate.features import FEATURES
from mcp_spar.generate.features.arguments import PLAIN
from mcp_spar.generate.features.kinds import (
    AsOutput,
    CaseFeature,
    Nesting,
    Parameter,
    ParameterNames,
    ResultFields,
    Structured,
    ToolFields,
    object_of,
    text_block,
)
from mcp_spar.generate.values import values_for
from mcp_spar.protocol.jsonrpc import Json, encode

Recipe = tuple[CaseFeature, ...]

TOOL_NAME, DESCRIPTION = "example", "Does one thing."
_PARAMETER_NAMES = ("value", "second", "third", "fourth", "fifth")
_CALLS_OF_A_COMBINATION = 2


class GeneratedTool(msgspec.Struct, frozen=True):
    """`result` is None where any will do."""

    definition: Json
    calls: list[Json]
    result: Json | None


def recipes(seed: int, count: int) -> Iterator[Recipe]:
    """Each feature alone, and then combinations. With too few cases the seed picks the features."""
    chance = random.Random(seed)
    picked = chance.sample(range(len(FEATURES)), min(count, len(FEATURES)))
    yield from ((FEATURES[index],) for index in sorted(picked))
    pools = _Pools(chance)
    for _ in range(count - len(picked)):
        yield pools.combination()


class _Pools:
    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        # A dialect, an `$id` or a reference to the root means something else beside other schemas.
        self._parameters = [f for f in _of_kind(Parameter) if not _needs_own_root(f)]
        self._results = [f for f in _of_kind(ResultFields) if "isError" not in f.fields]

    def combination(self) -> Recipe:
        chosen: list[CaseFeature] = []
        for parameter in self._chance.sample(self._parameters, self._chance.randint(1, 4)):
            chosen += self._some(_of_kind(AsOutput), 0.25)
            chosen += self._some(_of_kind(ParameterNames), 0.25)
            chosen += self._some(_of_kind(Nesting), 0.6) + self._some(_of_kind(Nesting), 0.2)
            values = _values_of(parameter)
            picked = self._chance.sample(values, min(len(values), _CALLS_OF_A_COMBINATION))
            chosen.append(replace(parameter, values=tuple(picked)))
        chosen += self._some([f for f in _of_kind(ToolFields) if "name" not in f.fields], 0.3)
        chosen += self._some(self._results, 0.7) + self._some(self._results, 0.4)
        if not any(isinstance(feature, AsOutput) for feature in chosen):
            chosen += self._some(_of_kind(Structured), 0.3)
        return tuple(chosen)

    def _some(self, pool: Sequence[CaseFeature], share: float) -> list[CaseFeature]:
        return [self._chance.choice(pool)] if self._chance.random() < share else []


def _of_kind(kind: type[Any]) -> list[Any]:
    return [feature for feature in FEATURES if isinstance(feature, kind)]


def _values_of(parameter: Parameter) -> list[Any]:
    return [*parameter.values] or values_for(parameter.schema)


def _needs_own_root(parameter: Parameter) -> bool:
    return "$schema" in parameter.root or (parameter.is_root and b'"$' in encode(parameter.schema))


def tool_of(recipe: Recipe) -> GeneratedTool:
    """Features that are no part of a tool, such as instructions, are passed over."""
    inputs, outputs, waiting = _Object(), _Object(), []
    definition: Json = {"name": TOOL_NAME, "description": DESCRIPTION}
    result: Json = {}
    for feature in (*recipe, None):
        if isinstance(feature, Nesting | ParameterNames | AsOutput):
            waiting.append(feature)
        elif isinstance(feature, Parameter) or (feature is None and waiting):
            is_output = any(isinstance(earlier, AsOutput) for earlier in waiting)
            (outputs if is_output else inputs).add(feature or PLAIN, waiting, len(recipe) == 1)
            waiting = []
        elif isinstance(feature, ToolFields):
            definition |= feature.fields
        elif isinstance(feature, ResultFields):
            blocks = [*result.get("content", ()), *feature.fields["content"]]
            result |= {**feature.fields, "content": blocks}
        elif isinstance(feature, Structured):
            result["structuredContent"] = feature.value
            definition["outputSchema"] = feature.schema
    if outputs.columns:
        definition["outputSchema"], result["structuredContent"] = outputs.schema, outputs.value(0)
    if "structuredContent" in result:
        result["content"] = [twin_of(result["structuredContent"]), *result.get("content", ())]
    definition = {key: value for key, value in definition.items() if value is not None}
    calls = [inputs.value(turn) for turn in range(inputs.turns)]
    tool = GeneratedTool({**definition, "inputSchema": inputs.schema}, calls, result or None)
    # A schema that two places share must not stay one object, or a change to one would hit both.
    return msgspec.json.decode(encode(tool), type=GeneratedTool)


def twin_of(structured: Any) -> Json:
    """The text block that a server should send beside structured content."""
    return text_block(encode(structured).decode())


def has_twin(result: Json) -> bool:
    """Whether its first block is that text."""
    first = result.get("content", [])[:1]
    return "structuredContent" in result and first == [twin_of(result["structuredContent"])]


class _Object:
    """The root of a schema. Each column has the values that one feature gives its properties."""

    def __init__(self) -> None:
        self.schema = object_of()
        self.columns: list[list[Json]] = []

    @property
    def turns(self) -> int:
        return max(map(len, self.columns), default=1)

    def value(self, turn: int) -> Json:
        return {k: v for column in self.columns for k, v in column[turn % len(column)].items()}

    def add(self, parameter: Parameter, modifiers: Sequence[CaseFeature], is_alone: bool) -> None:
        schema, values = parameter.schema, _values_of(parameter)
        if parameter.is_root and is_alone:
            self.schema = schema
            self.columns.append(values)
            return
        names = [_PARAMETER_NAMES[len(self.columns)]]
        for modifier in modifiers:
            if isinstance(modifier, Nesting):
                schema = modifier.schema_around(schema)
                values = [*map(modifier.value_around, values)]
            elif isinstance(modifier, ParameterNames):
                names = [name for name in modifier.names if name not in self.schema["properties"]]
        self.schema["properties"] |= dict.fromkeys(names, schema)
        for key, value in parameter.root.items():
            self.schema[key] = self.schema.get(key, {}) | value if key == "$defs" else value
        if self.columns:  # Of several parameters, all but the first are required.
            self.schema["required"] = [*self.schema.get("required", ()), *names]
        self.columns.append([dict.fromkeys(names, value) for value in values])
