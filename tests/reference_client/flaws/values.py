"""Flaws in the values that go through a client: arguments and results."""

import json
from contextlib import suppress

from tests.reference_client.client import ReferenceClient, as_text
from tests.reference_client.failure import Failure
from tests.reference_client.flaws.base import fails, warns


def texts(result):
    return [block for block in result.get("content", ()) if block.get("type") == "text"]


def with_texts(result, change):
    content = [{**b, "text": change(b["text"])} if "text" in b else b for b in result["content"]]
    return {**result, "content": content}


def as_doubles(value):
    return json.loads(json.dumps(value), parse_int=lambda digits: int(float(digits)))


@fails("succeeds", "success ops-healthy")
@fails("keeps-content", "text-and-structured-differ")
@fails("succeeds-or-reports", "unknown-block")
class BlanksResults(ReferenceClient):
    def given(self, result):
        return {**super().given(result), "seen": ""}


@fails("succeeds", "success")
@fails("reports-failure", "http403 tool-error")
class AnswersOops(ReferenceClient):
    async def op_call(self, op):
        with suppress(Failure):
            await super().op_call(op)
        return {"seen": "oops"}


@fails("succeeds", "success")
@warns("message-kept", "http403")
@warns("reports-failure", "connection-reset")
@warns("succeeds-or-reports", "cp949-reply")
class FailsWithOops(ReferenceClient):
    async def op_call(self, op):
        with suppress(Failure):
            await super().op_call(op)
        return {"outcome": "error", "seen": "oops"}


@fails("keeps-arguments", "awkward-arguments schema-local-ref schema-type-list ops-healthy")
class DropsArguments(ReferenceClient):
    async def call(self, name, arguments):
        return await super().call(name, {})


@fails("keeps-arguments", "awkward-arguments")
class DropsEmptyArguments(ReferenceClient):
    async def call(self, name, arguments):
        return await super().call(name, {key: value for key, value in arguments.items() if value})


@warns("keeps-arguments", "large-integer-argument")
class RoundsArguments(ReferenceClient):
    async def call(self, name, arguments):
        return await super().call(name, as_doubles(arguments))


@warns("succeeds", "large-integer-result")
class RoundsResults(ReferenceClient):
    def given(self, result):
        return super().given(as_doubles(result))


@warns("succeeds", "large-integer-in-json-text")
class RoundsJsonInText(ReferenceClient):
    def given(self, result):
        return super().given(with_texts(result, lambda text: as_text(as_doubles(json.loads(text)))))


@fails("succeeds", "awkward-values")
class TurnsDigitsIntoNumbers(ReferenceClient):
    def given(self, result):
        def converted(found):
            return {key: int(v) if str(v).isdigit() else v for key, v in found.items()}

        return super().given(json.loads(json.dumps(result), object_hook=converted))


@warns("keeps-content", "long-text long-error-text")
class CutsTextInSilence(ReferenceClient):
    def given(self, result):
        return super().given(with_texts(result, lambda text: text[:10_000]))


@warns("keeps-content", "long-structured")
class CutsArraysInSilence(ReferenceClient):
    def given(self, result):
        structured = result["structuredContent"]
        cut = {**structured, "rows": structured["rows"][:100]}
        return super().given({**result, "structuredContent": cut})


@warns("keeps-instructions", "long-instructions")
class CutsInstructionsInSilence(ReferenceClient):
    def instructions(self):
        return super().instructions()[:2000]


@fails("keeps-content", "awkward-text")
class UndoesBackslashes(ReferenceClient):
    def given(self, result):
        return super().given(with_texts(result, lambda text: text.replace("\\", "")))


@fails("keeps-content", "several-texts")
class KeepsTheFirstBlock(ReferenceClient):
    def given(self, result):
        return super().given({**result, "content": result["content"][:1]})


@warns("keeps-content", "audio-block embedded-blob-block image-only resource-link-block")
@fails("keeps-content", "embedded-resource-block")
class KeepsOnlyTextBlocks(ReferenceClient):
    def given(self, result):
        return super().given({**result, "content": texts(result)})


@warns("keeps-content", "structured-only")
@warns("succeeds-or-reports", "no-content-key")
class IgnoresStructuredContent(ReferenceClient):
    def given(self, result):
        return super().given({"content": result.get("content", [])})


@fails("no-crash", "empty-content")
class ExpectsABlock(ReferenceClient):
    def given(self, result):
        return super().given({**result, "content": [result["content"][0], *result["content"][1:]]})


@fails("no-crash", "no-result-type")
class ExpectsAResultType(ReferenceClient):
    def needs_input(self, result):
        return result["resultType"] == "input_required"


@warns("validates-output", "output-breaks-schema")
class NeverValidates(ReferenceClient):
    def validate(self, value, schema):
        pass


@warns("message-kept", "error-with-output-schema error-with-other-structure")
class ValidatesErrors(ReferenceClient):
    async def call(self, name, arguments):
        result = await super().call(name, arguments)
        self.validate(result.get("structuredContent"), self.tools[name]["outputSchema"])
        return result
