"""A `$ref` to a URL is never fetched. The URL must be on this server, or a fetch cannot be seen.

It counts from the start of the cell to its end. Refusing the tool or its result is allowed.
"""

import re

from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.revisions import spec_url
from mcp_spar.protocol.values import nested_objects, objects_at, text_at


def judge(step: Evidence) -> Finding | None:
    tools = [tool for sent in step.wire for tool in objects_at(sent.result, "tools")]
    refs = {text_at(part, "$ref") for part in nested_objects(tools)}
    paths = {"/" + ref.split("/", 3)[3].partition("#")[0] for ref in refs if _URL.match(ref)}
    if not paths:
        return Finding("inconclusive", "The server listed no $ref to a URL.")
    if fetched := [sent.path for sent in step.wire if sent.path in paths]:
        return Finding("fail", f"It fetched {fetched[0]}, which a $ref in a schema names.")
    return Finding("pass", "It did not fetch the schema.")


_URL = re.compile(r"https?://[^/]+/")
CHECK = Check(judge, Basis("MUST", spec_url("basic#ref-resolution")), impact="unsafe")
