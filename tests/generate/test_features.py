"""Generated cases are legal by others' reading too, and the same for the same seed."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from mcp_spar.base.system import venv_python
from mcp_spar.clients.registry import make_client
from mcp_spar.generate.cases import recipes, tool_of
from mcp_spar.generate.features import FEATURES
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.protocol.validation import with_subschemas
from mcp_spar.workflows.explore.cases import as_file, scenario_of
from mcp_spar.workflows.explore.legality import problem_in
from mcp_spar.workflows.explore.workflow import DEFAULT_CASES

BY_ID = {feature.id: feature for feature in FEATURES}
SCENARIOS = [scenario_of(recipe) for recipe in recipes(1, 400)]
KEYWORDS = [
    "$schema",
    "$id",
    "$ref",
    "$anchor",
    "$dynamicRef",
    "$dynamicAnchor",
    "$defs",
    "$comment",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "prefixItems",
    "items",
    "contains",
    "properties",
    "patternProperties",
    "additionalProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "type",
    "enum",
    "const",
    "multipleOf",
    "maximum",
    "exclusiveMaximum",
    "minimum",
    "exclusiveMinimum",
    "maxLength",
    "minLength",
    "pattern",
    "maxItems",
    "minItems",
    "uniqueItems",
    "maxContains",
    "maxProperties",
    "minProperties",
    "required",
    "dependentRequired",
    "format",
    "title",
    "contentEncoding",
    "contentMediaType",
    "description",
    "default",
    "deprecated",
    "readOnly",
    "writeOnly",
    "examples",
    "definitions",
    "dependencies",
    "additionalItems",
]


def test_a_default_run_has_each_feature_alone_and_then_combinations():
    planned = [*recipes(0, DEFAULT_CASES)]
    assert planned[: len(FEATURES)] == [(feature,) for feature in FEATURES]
    assert len(planned) == DEFAULT_CASES > len(FEATURES) + 20
    assert max(Counter(feature.id for feature in FEATURES).values()) == 1


@pytest.mark.parametrize("count", [20, DEFAULT_CASES])
def test_the_seed_decides_the_cases(count):
    first, again, other = ([*map(scenario_of, recipes(seed, count))] for seed in (5, 5, 6))
    assert first == again != other


def test_every_keyword_is_used():
    used = set()
    for tool in (tool for scenario in SCENARIOS for tool in scenario.get("tools", ())):
        with_subschemas(tool["inputSchema"], lambda schema: used.update(schema) or schema)
    assert set(KEYWORDS) - used == set()


def test_every_case_is_legal_small_and_names_no_real_host():
    assert [problem for scenario in SCENARIOS if (problem := problem_in(scenario))] == []
    assert max(len(encode(scenario)) for scenario in SCENARIOS) < 50_000
    hosts = set(re.findall(r"https?://([\w.-]+)", json.dumps(SCENARIOS).lower()))
    assert hosts == {"example.invalid", "json-schema.org"}


async def test_the_python_sdk_takes_every_case_and_pydantic_writes_its_forms_so():
    await (installer := make_client("python-sdk").installer).install()
    command = [venv_python(str(installer.folder)), Path(__file__).with_name("sdk_reading.py")]
    written = json.loads(subprocess.check_output(command, input=encode(SCENARIOS)))
    assert {f"pydantic-{name}" for name in written} == {
        n for n in BY_ID if n.startswith("pydantic")
    }
    for name, real in written.items():
        ours = tool_of((BY_ID[f"pydantic-{name}"],)).definition["inputSchema"]
        assert (ours["properties"], ours.get("$defs")) == (real["properties"], real.get("$defs"))


@pytest.mark.parametrize(
    ("place", "value", "problem"),
    [
        (("steps", 0, "arguments", "value"), 7, "not of type"),
        (("tools", 0, "name"), "a b", "the name is not"),
        (("tools", 0, "result"), {"content": [{"type": "text"}]}, "is missing"),
        (("tools", 0, "outputSchema"), {"type": "object"}, "not of type"),
        (("tools", 0, "outputSchema"), {"type": "object", "items": [{}]}, "draft 7"),
        (("tools", 0, "inputSchema", "items"), [{}], "draft 7"),
    ],
)
def test_an_illegal_case_is_noticed(place, value, problem):
    scenario = owner = scenario_of((BY_ID["argument-plain"],))
    for key in place[:-1]:
        owner = owner[key]
    owner[place[-1]] = value
    assert problem in problem_in(scenario)


def test_a_case_says_what_it_holds():
    assert as_file(scenario_of((BY_ID["schema-multiple-of"],)), "a")["description"].startswith(
        'The server has a tool with the parameters `{"value":{"type":"number","multipleOf":0.01}}`'
    )
