"""Reads a scenario file into the model. No setting is ever ignored.

Every error names the file, the place (entries count from 1) and, for a typo, the nearest name.
"""

import math
import os
import re
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.files import AnyPath, read_text
from mcp_spar.faults.base import Fault
from mcp_spar.faults.registry import fault_class, fault_names
from mcp_spar.scenarios.model import (
    FORMAT,
    InlineTool,
    Neighbour,
    Rule,
    Scenario,
    ServerSettings,
    Step,
    When,
)
from mcp_spar.scenarios.sign_in import OAuthSettings, RegisteredClient

T = TypeVar("T", bound=msgspec.Struct)
Syntax = Literal["toml", "json", "python"]
E = TypeVar("E", bound=msgspec.Struct)

_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}

# What copying from a web page, or from another language, leaves in a file.
_SLIPS = {
    "[\u201c\u201d\u2018\u2019]": "Replace curly quotes with straight ones.",
    "\u00a0": "Replace the no-break space there with a plain one.",
    r"^\s*```": "Remove the Markdown fence.",
    r"(^|\s)//": "Remove the // comment. In TOML a comment starts with #.",
    r",\s*}|,\s*]\s*}?\Z": "Remove the comma before the closing bracket.",
    r"=\s*null\b": "TOML has no null. Write the scenario as JSON.",
}


class Mistake(Exception):
    """An error at one place in a scenario. The code that catches it adds the file's name."""

    def __init__(self, place: str, problem: str, *, in_toml: str = "", in_json: str = "") -> None:
        super().__init__(f"{place}: {problem}" if place else problem)
        self._in_toml, self._in_json = in_toml, in_json

    def worded_for(self, syntax: Syntax) -> str:
        """The message, with an example in the syntax that the user has written."""
        words = f"{self} {self._in_toml if syntax == 'toml' else self._in_json}".rstrip()
        return re.sub(r"\ba table\b", "an object", words) if syntax == "json" else words


def load_file(path: AnyPath) -> Scenario:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty. `mcp-spar scenarios http403` shows a scenario file.")
    name = os.path.splitext(os.path.basename(path))[0]
    is_json = os.fspath(path).lower().endswith(".json") or text.lstrip().startswith("{")
    scenario = from_json(
        _parse(text, is_json, path), os.fspath(path), "json" if is_json else "toml"
    )
    return scenario if scenario.name else replace(scenario, name=name)


def from_json(data: Any, source: str, syntax: Syntax = "json") -> Scenario:
    """A scenario from decoded JSON or TOML. `source` names it in errors."""
    try:
        return _scenario(data)
    except Mistake as mistake:
        raise InputError(f"{source}: {mistake.worded_for(syntax)}") from None
    except RecursionError:
        raise InputError(f"{source}: values are nested too deeply. Flatten them.") from None


def _parse(text: str, is_json: bool, path: AnyPath) -> Any:
    try:
        if is_json:
            import json

            return json.loads(text, object_pairs_hook=_without_repeats)
        import tomllib

        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if is_json:
            from mcp_spar.protocol.json_syntax import syntax_problem

            raise InputError(
                f"{path} is not valid JSON: {syntax_problem(text) or error}."
            ) from None
        advice = _advice_on(text, str(error))
        raise InputError(f"{path} is not valid TOML: {error}. {advice}") from None


def load_table(path: AnyPath, kind: type[T], key: str, entry_kind: type[E]) -> tuple[T, list[E]]:
    """Reads another kind of file as a scenario is read: its settings, and its list under `key`."""
    text = read_text(path)
    is_json = os.fspath(path).lower().endswith(".json") or text.lstrip().startswith("{")
    try:
        table = _table(_parse(text, is_json, path), kind, "")
        _refuse_non_numbers(table, "")
        entries = [_struct(value, entry_kind, place) for value, place in _entries(table, key)]
        return _struct(table, kind, ""), entries
    except Mistake as mistake:
        raise InputError(f"{path}: {mistake.worded_for('json' if is_json else 'toml')}") from None


def _advice_on(text: str, problem: str) -> str:
    """The likely cause, going by the line that the parser names and the one before it."""
    if named := re.search(r"line (\d+)", problem):
        number = int(named[1])
        near = "\n".join(text.split("\n")[max(number - 2, 0) : number])
        for pattern, advice in _SLIPS.items():
            if re.search(pattern, near, re.MULTILINE):
                return advice
    return "Correct it and retry."


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} appears twice in one object")
        table[key] = value
    return table


def _scenario(data: Any) -> Scenario:
    if isinstance(data, dict) and isinstance(data.get("format"), int) and data["format"] > FORMAT:
        raise Mistake("", f"it has format {data['format']}, newer than {FORMAT}. Upgrade mcp-spar.")
    table = _table(data, Scenario, "")
    parts = {
        "server": _struct(table.pop("server", {}), ServerSettings, "server"),
        "oauth": _oauth(table.pop("oauth", None)),
        "neighbour": _neighbour(table.pop("neighbour", None)),
        "tools": tuple(_struct(v, InlineTool, place) for v, place in _entries(table, "tools")),
        "rules": tuple(_rule(value, place) for value, place in _entries(table, "rules")),
        "steps": tuple(_struct(value, Step, place) for value, place in _entries(table, "steps")),
    }
    scenario = replace(_struct(table, Scenario, ""), **parts)
    _refuse_non_numbers(data, "")
    return scenario


def _refuse_non_numbers(value: Any, place: str) -> None:
    """Refuses nan and inf, which TOML and Python allow but which would be sent as null."""
    if isinstance(value, float) and not math.isfinite(value):
        advice = "Give a number. To send this on purpose, use a raw or replace fault."
        raise Mistake(place.lstrip("."), f"JSON has no {value}. {advice}")
    if isinstance(value, dict):
        for key, item in value.items():
            _refuse_non_numbers(item, f"{place}.{key}")
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value, 1):
            _refuse_non_numbers(item, f"{place}[{number}]")


def _entries(table: dict[str, Any], key: str) -> list[tuple[Any, str]]:
    values = table.pop(key, [])
    if not isinstance(values, list | tuple):
        raise Mistake(
            key,
            "expected a list.",
            in_toml=f"Start each entry with [[{key}]].",
            in_json="Put the entries in square brackets.",
        )
    return [(value, f"{key}[{number}]") for number, value in enumerate(values, 1)]


def _oauth(data: Any) -> OAuthSettings | None:
    if data is None:
        return None
    table = _table(data, OAuthSettings, "oauth")
    clients = [_struct(v, RegisteredClient, f"oauth.{at}") for v, at in _entries(table, "clients")]
    return replace(_struct(table, OAuthSettings, "oauth"), clients=tuple(clients))


def _neighbour(data: Any) -> Neighbour | None:
    if data is None:
        return None
    table = _table(data, Neighbour, "neighbour")
    tools = [_struct(v, InlineTool, f"neighbour.{at}") for v, at in _entries(table, "tools")]
    rules = [_rule(value, f"neighbour.{at}") for value, at in _entries(table, "rules")]
    return replace(_struct(table, Neighbour, "neighbour"), tools=tuple(tools), rules=tuple(rules))


def _rule(data: Any, place: str) -> Rule:
    table = _table(data, Rule, place)
    when = _struct(table.pop("when", {}), When, f"{place}.when")
    fault = table.get("fault")
    if not fault:
        raise Mistake(
            place,
            "a rule needs a fault.",
            in_toml='Add one, such as fault.type = "tool-error".',
            in_json='Add one, such as "fault": {"type": "tool-error"}.',
        )
    if isinstance(fault, list | tuple):
        fault = tuple(_fault(v, f"{place}.fault[{n}]") for n, v in enumerate(fault, 1))
    else:
        fault = _fault(fault, f"{place}.fault")
    return replace(_struct({**table, "fault": None}, Rule, place), when=when, fault=fault)


def _fault(data: Any, place: str) -> Fault:
    if isinstance(data, str) and data in fault_names():
        raise Mistake(
            place,
            "a fault is a table.",
            in_toml=f'Write {{ type = "{data}" }}.',
            in_json=f'Write {{"type": "{data}"}}.',
        )
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise Mistake(place, f"expected a table whose type is one of: {', '.join(fault_names())}.")
    try:
        kind = fault_class(data["type"])
    except InputError as error:
        raise Mistake(f"{place}.type", str(error)) from None
    return _struct({key: value for key, value in data.items() if key != "type"}, kind, place)


def _table(data: Any, kind: type[msgspec.Struct], place: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise Mistake(place, "expected a table of keys and values.")
    for key in data:
        if key not in kind.__struct_encode_fields__:
            raise Mistake(place, unknown_name("key", key, kind.__struct_encode_fields__))
    return dict(data)


def _struct(data: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(_table(data, kind, place), kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        path = re.sub(r"\[(\d+)\]", lambda match: f"[{int(match[1]) + 1}]", path.rstrip("`"))
        raise Mistake((place + path).lstrip("."), _in_plain_words(problem, kind, path)) from None
    except UnicodeEncodeError:
        raise Mistake(place, "it holds half of a surrogate pair; use a base64 field.") from None


def _in_plain_words(problem: str, kind: type[msgspec.Struct], path: str) -> str:
    if choice := re.fullmatch(r"Invalid enum value '(.*)'", problem):
        key = re.split(r"[.\[]", path.lstrip("."))[0]
        field = next(f for f in msgspec.structs.fields(kind) if f.encode_name == key)
        return unknown_name("value", choice[1], re.findall(r"'([^']+)'", str(field.type)))

    def name_types(match: re.Match[str]) -> str:
        names = match[1].split(" | ")
        return " or ".join(_TYPE_WORDS.get(n, n) for n in names if n != "null" or len(names) == 1)

    problem = re.sub(r"Object missing required field `(.*)`", r"the key '\1' is needed", problem)
    problem = re.sub(r"`([^`]*)`", name_types, problem)
    advice = " Put it in square brackets." if problem == "Expected a list, got text" else ""
    return f"{problem[:1].lower()}{problem[1:]}.{advice}"
