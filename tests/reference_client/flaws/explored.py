"""The flaws that `explore` found in real clients, each as those clients have it."""

import json
import re

from tests.reference_client import rare_flaws
from tests.reference_client.client import ReferenceClient, as_text
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns
from tests.reference_client.flaws.tools import rewritten
from tests.reference_client.flaws.values import as_doubles


def without(key, value):
    return rewritten(value, lambda found: {k: v for k, v in found.items() if k != key})


def hold_to(schema, value, dialect):
    """Python's validator divides in floating point, and has Python's patterns."""
    import jsonschema

    try:
        jsonschema.validate(value, schema, getattr(jsonschema, f"Draft{dialect}Validator"))
    except (jsonschema.ValidationError, jsonschema.SchemaError) as error:
        raise Failure("format", error.message) from None


@fails("succeeds", "multiple-of-in-argument prefix-items-in-argument")
@fails("succeeds", "multiple-of-in-output prefix-items-in-output unicode-pattern-in-output")
class ValidatesAllAsDraft7(ReferenceClient):
    dialect = "7"

    async def call(self, name, arguments):
        hold_to(self.tools[name]["inputSchema"], arguments, self.dialect)
        return await super().call(name, arguments)

    def validate(self, value, schema):
        hold_to(schema, value, self.dialect)


@fails("succeeds", "draft-7-tuple-in-argument draft-7-tuple-in-output")
class ValidatesAllAs2020(ValidatesAllAsDraft7):
    dialect = "202012"


@fails("succeeds", "nullable-in-output")
class NeedsATypeBesideNullable(ReferenceClient):
    def validate(self, value, schema):
        if any("nullable" in p and "type" not in p for p in schema["properties"].values()):
            raise Failure("format", "`nullable` needs a `type`.")


@fails("keeps-arguments", "json-text-argument boolean-text-argument")
class ParsesTextArguments(rare_flaws.ParsesTexts):
    pass


@fails("no-crash", "parameter-named-self")
class PassesArgumentsAsKeywords(rare_flaws.PassesArgumentsAsKeywords):
    pass


@fails("keeps-arguments", "parameter-named-config parameter-named-run-manager")
class KeepsArgumentsForItself(ReferenceClient):
    async def call(self, name, arguments):
        return await super().call(name, without("config", without("run_manager", arguments)))


@warns("keeps-tools", "parameter-named-proto")
@fails("keeps-arguments", "key-proto-in-argument")
@fails("succeeds", "key-proto-in-result")
class CopiesObjectsByAssignment(ReferenceClient):
    async def request(self, method, params):
        return without("__proto__", await super().request(method, without("__proto__", params)))


@fails("keeps-other-tools", "parameter-named-constructor tool-named-constructor")
@fails("succeeds", "key-constructor-in-result")
class TellsObjectsByTheirConstructor(ReferenceClient):
    async def request(self, method, params):
        if '"constructor"' in as_text(result := await super().request(method, params)):
            raise Failure("format", "Expected a record.")
        return result


@fails("succeeds", "json-array-text")
class TakesJsonTextForStructuredContent(ReferenceClient):
    def given(self, result):
        if not isinstance(json.loads(result["content"][0]["text"]), dict):
            raise Failure("format", "structuredContent must be an object.")
        return super().given(result)


@fails("no-crash", "schema-anchor ref-in-a-default parameter-named-ref")
class TakesEveryRefForAPointer(ReferenceClient):
    def usable(self, tools):
        def followed(found):
            return tools[-1]["inputSchema"][found["$ref"][2:]] if "$ref" in found else found

        return rewritten(tools, followed)


@warns("keeps-tools", "schema-root-map")
class ClosesEverySchema(ReferenceClient):
    def usable(self, tools):
        closed = {"additionalProperties": False}
        return [{**tool, "inputSchema": tool["inputSchema"] | closed} for tool in tools]


@warns("keeps-tools", "schema-untyped-object")
class TakesUntypedForText(ReferenceClient):
    def usable(self, tools):
        for tool in tools:
            for parameter in tool["inputSchema"].get("properties", {}).values():
                parameter.setdefault("type", "string")
        return tools


@warns("keeps-tools", "large-integer-bound")
class RoundsSchemas(ReferenceClient):
    def usable(self, tools):
        return as_doubles(tools)


@fails("no-crash", "blob-without-type")
class NeedsATypeForABlob(ReferenceClient):
    def given(self, result):
        for block in result["content"]:
            if "resource" in block:
                block["resource"]["mimeType"].split("/")
        return super().given(result)


@fails("succeeds", "link-not-normalised")
class NormalisesLinks(ReferenceClient):
    def given(self, result):
        return super().given(
            json.loads(as_text(result).replace("Example.invalid:443", "example.invalid/"))
        )


@warns("message-kept", "image-in-error")
class ReadsAnErrorsFirstBlock(ReferenceClient):
    def given(self, result):
        return super().given({**result, "content": result["content"][:1]})


@fails("keeps-arguments", "null-argument")
class LeavesOutNulls(rare_flaws.LeavesOutNulls):
    pass


@fails("succeeds", "unnormalised-text invisible-characters")
class NormalisesUnicode(rare_flaws.NormalisesUnicode):
    pass


@warns("keeps-tools", "tool-named-proto name-at-limit")
class KeepsOnlyUsualNames(ReferenceClient):
    def usable(self, tools):
        return [tool for tool in tools if re.fullmatch(r"[a-z]\w{0,119}", tool["name"])]


@warns("succeeds", "image-beside-structured")
class TakesOnlyTheStructuredContent(ReferenceClient):
    def given(self, result):
        return super().given({**result, "content": result["content"][:1]})


@fails("keeps-arguments", "schema-root-all-of")
class SendsOnlyTheRootsProperties(ReferenceClient):
    async def call(self, name, arguments):
        named = self.tools[name]["inputSchema"].get("properties", {})
        return await super().call(name, {k: v for k, v in arguments.items() if k in named})


@warns("keeps-tools", "schema-not schema-typed-extras schema-forbidden-property")
class RewritesInnerSchemas(ReferenceClient):
    def usable(self, tools):
        def loosened(found):
            if "not" in found:
                return {**found, "not": {"anyOf": [found["not"], {"type": "null"}]}}
            if isinstance(found.get("additionalProperties"), dict):
                return {**found, "additionalProperties": {}}
            return {key: {} if value is False else value for key, value in found.items()}

        return rewritten(tools, loosened)


@fails("succeeds", "schema-dynamic-ref")
class TakesADynamicRefForTheRoot(ReferenceClient):
    async def call(self, name, arguments):
        schema = json.dumps(self.tools[name]["inputSchema"]).replace('"#item"', '"#"')
        hold_to(json.loads(schema), arguments, "202012")
        return await super().call(name, arguments)
