"""A mistake in a user's toolset is explained when the server starts, not at a client's request."""

import sys

import pytest

from mcp_spar.errors import InputError
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.toolsets.registry import build_toolsets
from mcp_spar.toolsets.toolset import Toolset
from mcp_spar.trace.writer import Trace

HEAD = """
from typing import Annotated
from msgspec import Meta
from mcp_spar.toolsets.toolset import Toolset
def header(kind, name): return Annotated[kind, Meta(extra_json_schema={"x-mcp-header": name})]
class Odd: ...
mine = Toolset("mine")
"""
MISTAKES = {
    "@mine.tool\ndef f(a: Odd): ...": "Odd'> is not supported",
    "@mine.tool\ndef f(*words): ...": "cannot be given by name",
    "@mine.tool\ndef f(a: header(float, 'A')): ...": "must be a str, an int or a bool",
    "@mine.tool\ndef f(a: header(str, 'A b')): ...": "not a valid header name",
    "@mine.tool\ndef f(a: header(str, 'A'), b: header(str, 'a')): ...": "the same x-mcp-header",
    "@mine.tool\ndef f(a: list[header(str, 'A')]): ...": "cannot be inside a list",
    "@mine.tool(input_schema={'type': 'object', 'required': 3})\ndef f(): ...": "is not valid",
    "@mine.tool(input_schema={'type': 'array'})\ndef f(): ...": 'must have "type": "object"',
    "@mine.resource('a://{x}')\ndef f(y): ...": "x must be in both the URI and the function",
    "@mine.resource('a://{/x*}')\ndef f(x): ...": "write {name}, {+name}",
    "@mine.resource('a://{x}/{x}')\ndef f(x): ...": "only once",
    "@mine.prompt(completions={'b': []})\ndef f(a): ...": "completions for b",
    "mine = 3": "must be a Toolset",
}


@pytest.mark.parametrize("code", MISTAKES)
def test_a_mistake_is_named(code, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    file = tmp_path / f"{tmp_path.name}.py"
    file.write_text(HEAD + code)
    with pytest.raises(InputError) as raised:
        build_toolsets([f"{file}:mine"], {})
    assert MISTAKES[code] in str(raised.value)


def test_a_file_may_have_any_name_even_a_loaded_modules(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    references = []
    for folder, name in (("a", "json"), ("b", "json"), ("c", "my.tools")):
        file = tmp_path / folder / f"{name}.py"
        file.parent.mkdir()
        file.write_text(HEAD.replace('"mine"', repr(folder)))
        references.append(f"{file}:mine")
    assert [toolset.name for toolset in build_toolsets(references, {})] == ["a", "b", "c"]


async def test_hooks_run_once_though_a_live_switch_keeps_the_toolset():
    happened, mine = [], Toolset("mine")
    mine.starters.append(lambda: happened.append("start"))
    mine.closers.append(lambda: happened.append("close"))
    launch = Launch(scenario=Scenario(), own_toolsets=[mine])
    async with launch.listening(Trace()) as listener:
        listener.server.switch(Scenario(toolsets=("conformance",)), [])
        assert len(mine.loggers) == 1
    assert (happened, mine.loggers) == (["start", "close"], [])
