"""Which uses of `x-mcp-header` make a tool invalid, and what our client and the doctor then do."""

import pytest

import mcp_spar
from mcp_spar.protocol.headers import header_problem
from tests.support.command import spar_in_process

MARK = "x-mcp-header"
REGION = {"type": "string", MARK: "Region"}


def schema(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (schema(a={**REGION, MARK: ""}), "not a valid header name"),
        (schema(a={**REGION, MARK: "My Region"}), "not a valid header name"),
        (schema(a={**REGION, MARK: 5}), "not a string"),
        (schema(a={**REGION, "type": "number"}), "must be a str, an int or a bool"),
        (schema(a={**REGION, "type": ["string", "null"]}), "must be a str, an int or a bool"),
        (schema(a=REGION, b={**REGION, MARK: "REGION"}), "the same"),
        (schema(a={"type": "array", "items": REGION}), "inside a list"),
        ({"type": "object", "$defs": {"a": REGION}}, "inside a list"),
    ],
)
def test_an_invalid_annotation(given, problem):
    assert problem in header_problem(given)


@pytest.mark.parametrize(
    "given",
    [
        schema(a=schema(b=REGION)),
        schema(**{MARK: {"type": "string"}}),
        schema(a={"type": "object", "default": {MARK: 1}}),
    ],
)
def test_a_valid_schema(given):
    assert header_problem(given) is None


@pytest.fixture(scope="module")
def url():
    invalid = {"name": "scale", "inputSchema": schema(by={**REGION, "type": "number"})}
    with mcp_spar.serve() as server:
        patch = mcp_spar.Patch(set={"/tools/-": invalid})
        server.set_rules(mcp_spar.Rule(when=mcp_spar.When(method="tools/list"), fault=patch))
        yield server.url
        assert server.calls("scale") == []


def test_our_client_does_not_list_the_tool(url):
    done = spar_in_process("call", "--url", url)
    assert ("scale" in done.stdout, "hello_read" in done.stdout) == (False, True)
    assert "The tool scale is left out" in done.stderr


@pytest.mark.parametrize("arguments", [['{"by": 2}'], []])
def test_our_client_does_not_call_it(url, arguments):
    done = spar_in_process("call", "scale", *arguments, "--url", url)
    assert "scale was not called" in done.stdout + done.stderr


def test_the_doctor_names_it(url):
    done = spar_in_process("doctor", "--url", url)
    assert (done.returncode, "must drop the tool" in " ".join(done.stdout.split())) == (1, True)
