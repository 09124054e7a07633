"""Flaws in listing tools, and in passing their definitions on."""

import asyncio
import json
import re

from tests.reference_client.client import ReferenceClient, as_text
from tests.reference_client.flaws.base import fails, warns


def rewritten(value, change):
    """A JSON value in which `change` has had each object, from the inside out."""
    return json.loads(json.dumps(value), object_hook=change)


@warns("keeps-tools", "success")
class LosesATool(ReferenceClient):
    def usable(self, tools):
        return super().usable(tools)[:-1]


@warns("follows-pagination", "paged-tools")
class ReadsOnePage(ReferenceClient):
    def next_cursor(self, page):
        return None


@warns("follows-pagination", "empty-first-page")
class StopsAtAnEmptyPage(ReferenceClient):
    def next_cursor(self, page):
        return super().next_cursor(page) if page["tools"] else None


@fails("follows-pagination", "empty-cursor-leads-on")
class StopsAtAnEmptyCursor(ReferenceClient):
    def next_cursor(self, page):
        return super().next_cursor(page) or None


@warns("stops-paging", "endless-cursors repeated-cursor empty-cursor-on-last-page")
class KeepsDuplicates(ReferenceClient):
    def usable(self, tools):
        return tools


@warns("answers", "endless-cursors")
class PagesForEver(ReferenceClient):
    def is_endless(self, cursor, earlier):
        return False

    async def request(self, method, params):
        await asyncio.sleep(0.1)
        return await super().request(method, params)


@fails("no-crash", "null-cursor")
class ExpectsACursorToBeText(ReferenceClient):
    def next_cursor(self, page):
        return page["nextCursor"].strip() if "nextCursor" in page else None


@warns("keeps-other-tools", "no-cache-hints")
class NeedsCacheHints(ReferenceClient):
    async def request(self, method, params):
        result = await super().request(method, params)
        return {"tools": []} if method == "tools/list" and "ttlMs" not in result else result


@warns("refreshes-tools", "tool-added tool-removed tool-added-before-next-turn")
class ListsOnlyOnce(ReferenceClient):
    async def list_all(self, kind):
        return list(self.tools.values()) or await super().list_all(kind)


@fails("keeps-other-tools", "schema-boolean schema-local-ref schema-no-properties")
@fails("keeps-other-tools", "schema-object-with-one-of schema-recursive schema-ref-in-any-of")
@fails("keeps-other-tools", "schema-type-list name-with-dots")
@warns("keeps-other-tools", "schema-boolean-legacy schema-root-any-of null-description")
@warns("keeps-other-tools", "output-schema-boolean output-schema-broken-ref name-with-spaces")
@warns("keeps-other-tools", "duplicate-tool-name")
class LosesAllToolsForOneOddOne(ReferenceClient):
    def usable(self, tools):
        def is_plain(tool):
            has_odd_schema = re.search(r'\$ref|Of"|: true|"type": \[', as_text(schemas_of(tool)))
            is_whole = tool.get("description") and "properties" in tool["inputSchema"]
            return is_whole and not has_odd_schema and re.fullmatch(r"\w+", tool["name"])

        def schemas_of(tool):
            return tool["inputSchema"], tool.get("outputSchema")

        return super().usable(tools) if all(map(is_plain, tools)) else []


@fails("keeps-arguments", "name-with-dots names-alike-when-cleaned name-near-limit")
@fails("keeps-arguments", "long-names-alike")
class CallsByTheNameThatItMadeUp(ReferenceClient):
    async def call(self, name, arguments):
        return await super().call(name.replace(".", "_")[:56], arguments)


@warns("keeps-tools", "long-description")
class CutsDescriptionsInSilence(ReferenceClient):
    def usable(self, tools):
        return [{**tool, "description": tool["description"][:1024]} for tool in tools]


@warns("keeps-tools", "large-union schema-tuple schema-local-ref schema-constraints")
class DropsWhatItsSchemaTypeLacks(ReferenceClient):
    def usable(self, tools):
        lacking = {"anyOf", "oneOf", "prefixItems", "$defs", "$ref", "enum"}
        return rewritten(tools, lambda found: {k: v for k, v in found.items() if k not in lacking})


@warns("keeps-tools", "schema-deep")
class FlattensDeepSchemas(ReferenceClient):
    def usable(self, tools):
        def cut(schema, levels):
            if not levels or "properties" not in schema:
                return {key: value for key, value in schema.items() if key == "type"}
            inner = {name: cut(child, levels - 1) for name, child in schema["properties"].items()}
            return {**schema, "properties": inner}

        return [{**tool, "inputSchema": cut(tool["inputSchema"], 3)} for tool in tools]
