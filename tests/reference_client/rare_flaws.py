"""Clients with one flaw that shows only on rare inputs, for `explore` to find.

Each is a mistake that real code makes. They import nothing of the generator, and name none of its
values. `CAUSES` gives each with the causes by which the judge may tell of it.
"""

import html
import json
import re
import struct
import unicodedata
from contextlib import suppress

from tests.reference_client.client import ReferenceClient
from tests.reference_client.failure import Failure

CAUSES = {}


def shows_as(*causes):
    def note(client):
        CAUSES[client] = causes
        return client

    return note


def each_value(value, change):
    if isinstance(value, dict):
        value = {key: each_value(item, change) for key, item in value.items()}
    elif isinstance(value, list):
        value = [each_value(item, change) for item in value]
    return change(value)


def of_type(kind, change):
    return lambda value: change(value) if type(value) is kind else value


class _ChangesArguments(ReferenceClient):
    async def call(self, name, arguments):
        changed = {key: each_value(value, self.change) for key, value in arguments.items()}
        return await super().call(name, changed)


class _ChangesTexts(ReferenceClient):
    def given(self, result):
        blocks = [
            {**block, "text": self.change(block["text"])} if "text" in block else block
            for block in result.get("content", ())
        ]
        return super().given({**result, "content": blocks} if blocks else result)


@shows_as("argument-lost")
class LeavesOutNulls(ReferenceClient):
    async def call(self, name, arguments):
        without = of_type(dict, lambda d: {k: v for k, v in d.items() if v is not None})
        return await super().call(name, each_value(arguments, without))


@shows_as("argument-altered")
class ParsesTexts(_ChangesArguments):
    def change(self, value):
        with suppress(TypeError, ValueError):
            return json.loads(value, parse_constant=int)
        return value


@shows_as("argument-altered")
class WrapsAt32Bits(_ChangesArguments):
    change = staticmethod(of_type(int, lambda n: (n + 2**31) % 2**32 - 2**31))


@shows_as("argument-altered")
class SendsSinglePrecision(_ChangesArguments):
    def change(self, value):
        is_in_range = type(value) is float and abs(value) < 1e38
        return struct.unpack("f", struct.pack("f", value))[0] if is_in_range else value


@shows_as("argument-altered", "argument-lost")
class TrimsTexts(_ChangesArguments):
    change = staticmethod(of_type(str, str.strip))


@shows_as("argument-lost")
class SendsAHundredItems(_ChangesArguments):
    change = staticmethod(of_type(list, lambda items: items[:100]))


@shows_as("argument-lost")
class HidesPrivateArguments(ReferenceClient):
    async def call(self, name, arguments):
        return await super().call(name, {k: v for k, v in arguments.items() if k[:1] != "_"})


@shows_as("no-crash")
class PassesArgumentsAsKeywords(ReferenceClient):
    async def call(self, name, arguments):
        return await self.invoke(name, **arguments)

    async def invoke(self, tool_to_call, **arguments):
        return await super().call(tool_to_call, arguments)


@shows_as("result-altered")
class NormalisesUnicode(_ChangesTexts):
    change = staticmethod(lambda text: unicodedata.normalize("NFKC", text))


@shows_as("result-altered", "result-cut-silently")
class UnescapesHtml(_ChangesTexts):
    change = staticmethod(html.unescape)


@shows_as("result-cut-silently", "result-lost", "result-altered")
class EndsTextsAtNul(_ChangesTexts):
    change = staticmethod(lambda text: text.partition("\0")[0])


@shows_as("valid-result-refused")
class RefusesAnnotatedBlocks(ReferenceClient):
    def given(self, result):
        if any("annotations" in block for block in result.get("content", ())):
            raise Failure("format", "Unknown field in a content block.")
        return super().given(result)


@shows_as("valid-result-refused")
class BreaksOnAstralCharacters(ReferenceClient):
    """Its reader dies, so every later call fails too."""

    is_broken = False

    def given(self, result):
        self.is_broken |= max(json.dumps(result, ensure_ascii=False)) > "\uffff"
        if self.is_broken:
            raise Failure("format", "The stream is closed.")
        return super().given(result)


@shows_as("server-lost")
class LosesTheListOnATypeList(ReferenceClient):
    def usable(self, tools):
        if re.search(r'"type": \[', json.dumps(tools)):
            raise Failure("format", "`type` must be a string.")
        return super().usable(tools)


@shows_as("no-crash")
class InlinesReferences(ReferenceClient):
    def usable(self, tools):
        for tool in tools:
            self.inlined(tool["inputSchema"], tool["inputSchema"].get("$defs", {}))
        return super().usable(tools)

    def inlined(self, schema, definitions):
        for name in re.findall(r'"#/\$defs/(\w+)"', json.dumps({**schema, "$defs": None})):
            self.inlined(definitions.get(name, {}), definitions)


@shows_as("tool-lost")
class StopsListingAtAnExclusiveBound(ReferenceClient):
    """It loses the tools after that one too."""

    def usable(self, tools):
        bad = [n for n, tool in enumerate(tools) if "exclusiveMinimum" in json.dumps(tool)]
        return super().usable(tools[: min(bad, default=len(tools))])


@shows_as("schema-erased")
class StripsTitlesEverywhere(ReferenceClient):
    """A parameter that is named `title` goes with them."""

    def usable(self, tools):
        without = of_type(dict, lambda d: {k: v for k, v in d.items() if k != "title"})
        schemas = [each_value(tool["inputSchema"], without) for tool in tools]
        return super().usable(
            [{**t, "inputSchema": s} for t, s in zip(tools, schemas, strict=True)]
        )


@shows_as("form-answer-lost")
class LeavesOutEmptyAnswers(ReferenceClient):
    async def op_elicit(self, op):
        content = {k: v for k, v in op["answer"].get("content", {}).items() if v}
        return await super().op_elicit({**op, "answer": {**op["answer"], "content": content}})


@shows_as("result-lost")
class ReadsOnlyTheFirstPart(ReferenceClient):
    def given(self, result):
        first = {"contents": result["contents"][:1]} if "contents" in result else {}
        return super().given({**result, **first})
