"""Run by the Python that has the real SDK. It raises on a case that the SDK's types refuse.

It reads scenarios from stdin, and prints the schemas that Pydantic writes for some fields.
"""

import enum
import json
import re
import sys
from typing import Annotated, Any, Literal

import jsonschema
import pydantic
from mcp import types

REPLIES = {
    "contents": types.ReadResourceResult,
    "messages": types.GetPromptResult,
    "resources": types.ListResourcesResult,
    "prompts": types.ListPromptsResult,
}
# Python's validator is known to be wrong about these.
MISREAD = re.compile(r"multipleOf|\\p\{|\(\?<\w")


class Colour(enum.Enum):
    red = "red"
    blue = "blue"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]


FIELDS = {
    "optional": (int | None, None),
    "enum": (Colour, Colour.red),
    "optional-model": (Cat | None, None),
    "tagged-union": (Annotated[Cat | Dog, pydantic.Field(discriminator="kind")], ...),
    "dict-by-enum": (dict[Colour, int], ...),
    "dict": (dict[str, Any], ...),
}


def validate(schema, value):
    if not MISREAD.search(json.dumps(schema)):
        jsonschema.validators.validator_for(schema)(schema).validate(value)


for scenario in json.load(sys.stdin.buffer):
    for tool in scenario.get("tools", ()):
        types.CallToolResult.model_validate(result := tool.pop("result", {"content": []}))
        types.Tool.model_validate(tool)
        validate(tool.get("outputSchema", {}), result.get("structuredContent"))
        for step in scenario["steps"]:
            validate(tool["inputSchema"], step["arguments"])
    for step in (step for step in scenario.get("steps", ()) if "elicit" in step):
        form = json.loads(step["arguments"]["form"])
        types.ElicitRequestFormParams.model_validate({"message": "", "requestedSchema": form})
        types.ElicitResult.model_validate(step["elicit"])
    for value in (rule["fault"].get("value", {}) for rule in scenario.get("rules", ())):
        for key in value.keys() & REPLIES.keys():
            REPLIES[key].model_validate(value)

models = {name: pydantic.create_model("Input", value=field) for name, field in FIELDS.items()}
print(json.dumps({name: model.model_json_schema() for name, model in models.items()}))
