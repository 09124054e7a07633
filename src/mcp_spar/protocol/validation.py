"""The one JSON Schema validator. It never fetches a `$ref`.

It reads numbers as decimals and patterns as JavaScript does, so 19.99 is a multiple of 0.01 and
`\\p{L}` is a letter. Importing it costs more than a stdio server's start, so import it late.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import jsonschema_rs
import msgspec
from jsonschema_rs.canonical import Containment

from mcp_spar.protocol.jsonrpc import Json

_SCHEMA_MAPS = ("properties", "patternProperties", "dependentSchemas", "dependencies")
_DEFINITIONS = ("$defs", "definitions")
_NOT_SCHEMAS = ("const", "enum", "default", "examples", "required", "dependentRequired")
_KNOWN_DRAFT = re.compile(
    r"https?://json-schema\.org/(draft-0[467]|draft/20(19-09|20-12))/schema#?"
)
# Servers write `\_` and `[\w-.]`, which most engines take and JavaScript's Unicode mode refuses.
_LOOSE_SPELLING = re.compile(r"(\\[wdsWDS])-|\\(.)|\(\?P<", re.DOTALL)
# A pattern such as `.{1,5000}` compiles to more than the engine allows by default.
_PATTERNS = jsonschema_rs.FancyRegexOptions(size_limit=2**26)
_SURROGATE = re.compile("[\ud800-\udfff]")


class UnusableSchema(ValueError):
    """The schema is not valid at `path`, or has a `ref` that leads nowhere."""

    def __init__(self, message: str, path: str = "", ref: str | None = None) -> None:
        super().__init__(message)
        self.message, self.path, self.ref = message, path, ref


class Violation(msgspec.Struct, frozen=True):
    """What a schema has against the part of a value at `path`."""

    path: tuple[str | int, ...]
    message: str


class SchemaValidator:
    """Raises UnusableSchema. `schema` is the form that it validates by, with its draft named.

    A pattern that no engine here can read is left out, and `is_lenient` then says so.
    """

    def __init__(self, schema: Any, *, formats: bool = False) -> None:
        self.is_lenient = False
        schema = with_subschemas(_encodable(schema), self._with_portable_pattern)
        errors = []
        for self.schema in _in_each_possible_draft(schema):
            try:
                self._compiled = jsonschema_rs.validator_for(
                    self.schema, validate_formats=formats, pattern_options=_PATTERNS, offline=True
                )
                return
            except ValueError as error:
                errors.append(_unusable(error, schema))
        raise errors[0]

    def accepts(self, value: Any) -> bool:
        return self._compiled.is_valid(_encodable(value))

    def violations(self, value: Any) -> Iterator[Violation]:
        for error in self._compiled.iter_errors(_encodable(value)):
            yield Violation(tuple(error.instance_path), error.message)

    def _with_portable_pattern(self, schema: Json) -> Json:
        if not isinstance(pattern := schema.get("pattern"), str):
            return schema
        pattern = _LOOSE_SPELLING.sub(_strictly_spelled, pattern)
        if is_javascript(pattern):
            return {**schema, "pattern": pattern}
        self.is_lenient = True
        return {key: value for key, value in schema.items() if key != "pattern"}


def covers(wide: Any, narrow: Any) -> bool | None:
    """Whether `wide` takes every value that `narrow` does. None if that cannot be decided."""
    with suppress(ValueError):
        answer = _canonical(wide).covers(_canonical(narrow))
        if isinstance(answer, Containment):
            return answer == Containment.YES
    return None


def difference(wide: Any, narrow: Any) -> Any:
    """A schema for the values that only `wide` takes. False if none can be written."""
    with suppress(ValueError):
        return _canonical(wide).subtract(_canonical(narrow)).to_json_schema()
    return False


def is_javascript(pattern: str) -> bool:
    """Whether JavaScript reads the pattern in Unicode mode, as validators compile it."""
    with suppress(ValueError):
        jsonschema_rs.validator_for({"pattern": _encodable(pattern)}, pattern_options=_PATTERNS)
        return "(?P<" not in pattern
    return False


def _canonical(schema: Any) -> jsonschema_rs.CanonicalSchema:
    if (validator := SchemaValidator(schema)).is_lenient:
        raise UnusableSchema("a pattern cannot be read")
    return jsonschema_rs.canonicalize(validator.schema, pattern_options=_PATTERNS, offline=True)


def with_subschemas(schema: Any, change: Callable[[Json], Json]) -> Any:
    """A copy in which `change` has replaced each schema, the inner ones first."""
    if isinstance(schema, list):
        return [with_subschemas(item, change) for item in schema]
    if not isinstance(schema, dict):
        return schema

    def inner(key: str, value: Any) -> Any:
        if key in (*_SCHEMA_MAPS, *_DEFINITIONS) and isinstance(value, dict):
            return {name: with_subschemas(item, change) for name, item in value.items()}
        return value if key in _NOT_SCHEMAS else with_subschemas(value, change)

    return change({key: inner(key, value) for key, value in schema.items()})


def _in_each_possible_draft(schema: Any) -> list[Any]:
    """Older servers write draft 7 without saying so."""
    if not isinstance(schema, dict) or _KNOWN_DRAFT.fullmatch(str(schema.get("$schema"))):
        return [schema]
    drafts = ("draft/2020-12/schema", "draft-07/schema#")
    return [{**schema, "$schema": f"https://json-schema.org/{draft}"} for draft in drafts]


def _strictly_spelled(match: re.Match[str]) -> str:
    if match[1]:
        return match[1] + r"\x2d"
    if match[2] is None:
        return "(?<"
    is_strict = match[2].isalnum() or match[2] in r"^$\.*+?()[]{}|/" or not match[2].isascii()
    return match[0] if is_strict else rf"\x{ord(match[2]):02x}"


def _encodable(value: Any) -> Any:
    """The validator takes UTF-8, which has no lone surrogate."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) else value


def _unusable(error: ValueError, schema: Any) -> UnusableSchema:
    if not isinstance(error, jsonschema_rs.ValidationError):
        return UnusableSchema(str(error))
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Referencing):
        return UnusableSchema(error.message, ref=_loose_ref(schema))
    return UnusableSchema(error.message, "".join(f"/{key}" for key in error.instance_path))


def _loose_ref(schema: Any) -> str:
    """The first `$ref` that the schema cannot resolve by itself."""
    refs: list[str] = []

    def without_ref(part: Json) -> Json:
        if isinstance(part.get("$ref"), str):
            refs.append(part.pop("$ref"))
        return part

    bare = with_subschemas(schema, without_ref)
    for ref in sorted(dict.fromkeys(refs), key=lambda ref: not ref.startswith("#")):
        try:
            jsonschema_rs.validator_for({**bare, "allOf": [{"$ref": ref}]}, offline=True)
        except ValueError:
            return ref
    return "a reference"
