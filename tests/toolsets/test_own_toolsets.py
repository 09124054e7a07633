"""A mistake in a user's toolset is explained when the server starts, not at a client's request."""

import sys
from typing import Annotated, Literal, TypedDict

import pytest

from mcp_spar.base.errors import InputError
from mcp_spar.scenarios.model import Scenario
from mcp_spar.server.launch import Launch
from mcp_spar.toolsets.registry import build_toolsets
from mcp_spar.toolsets.signature import BadArguments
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
    "@mine.resource\ndef f(): ...": "line 8: TypeError: a resource needs its URI",
    "@mine.tool('g')\ndef f(): ...": "as in name='g'",
    "mien = mine\ndel mine": "Did you mean 'mien'?",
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


def test_a_file_with_one_toolset_needs_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (one := tmp_path / "just_one.py").write_text(HEAD)
    assert build_toolsets([str(one)], {})[0].name == "mine"
    (two := tmp_path / "has_two.py").write_text(HEAD + "other = Toolset('other')")
    with pytest.raises(InputError, match=":mine, :other"):
        build_toolsets([str(two)], {})


def test_annotations_describe_the_arguments_and_hold_the_result():
    mine = Toolset("mine")

    class Size(TypedDict):
        width: int

    @mine.tool
    def size(of: Annotated[Literal["a", "b"] | None, "Which one."]) -> Size: ...

    tool = mine.tools["size"]
    assert tool.definition["inputSchema"]["properties"]["of"]["description"] == "Which one."
    with pytest.raises(BadArguments, match="Use one of: a, b"):
        tool.signature.bind({"of": "c"})
    assert tool.to_result({"width": 1})["structuredContent"] == {"width": 1}
    assert tool.to_result({"width": "1"}).keys() == {"content", "isError"}


async def test_hooks_run_once_though_a_live_switch_keeps_the_toolset():
    happened, mine = [], Toolset("mine")
    mine.starters.append(lambda: happened.append("start"))
    mine.closers.append(lambda: happened.append("close"))
    launch = Launch(scenario=Scenario(), own_toolsets=[mine])
    async with launch.listening(Trace()) as listener:
        listener.server.switch(Scenario(toolsets=("conformance",)), [])
        assert len(mine.loggers) == 1
    assert (happened, mine.loggers) == (["start", "close"], [])


def test_a_file_saved_as_utf_16_is_named(tmp_path):
    (tmp_path / "wide.py").write_text(HEAD, encoding="utf-16")
    with pytest.raises(InputError, match="saved as UTF-16, which Python cannot read"):
        build_toolsets([str(tmp_path / "wide.py")], {})
