"""A host offers its model tool names that model APIs take, and says what it did to each schema.

The scripted model accepts anything, and real APIs differ, so only the name is graded: it warns on
two alike, on more than 128 characters, or on one outside letters, digits, `_`, `-`, `.` and `:`.
A name outside the common rule (64 of letters, digits, `_` and `-`) is recorded, as is a schema that
was rewritten. It says nothing of SDKs, which have no model.
"""

import re

from mcp_spar.judge.checks.base import Check, Finding
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import objects_at

_COMMON = re.compile(r"[\w-]{1,64}", re.ASCII)
_LAXEST = re.compile(r"[\w.:-]{1,128}", re.ASCII)


def judge(step: Evidence) -> Finding | None:
    offered: dict[str, Json] = step.answer.details.get("offered") or {}
    if not step.traits.has_model or not offered:
        return None
    # A namespace is a field of its own, and no part of the name.
    names = [re.sub(r"^mcp__\w+\.", "", offer["name"]) for offer in offered.values()]
    tools = [tool for page in step.pages for tool in objects_at(page.result, "tools")]
    sent = {t.get("name"): t.get("inputSchema") for t in tools}
    schemas = {name: offer.get("schema") for name, offer in offered.items()}
    rewritten = {name: s for name, s in schemas.items() if s is not None and s != sent.get(name)}
    facts = {"names": names, "rewritten_schemas": rewritten}
    if twice := [name for name in names if names.count(name) > 1]:
        return Finding("warn", f"It offers two tools under the name {twice[0]}.", facts)
    if refused := [name for name in names if not _LAXEST.fullmatch(name)]:
        return Finding("warn", f'It offers the name "{refused[0]}", which APIs refuse.', facts)
    if unusual := [name for name in names if not _COMMON.fullmatch(name)]:
        return Finding(
            "info", f'It offers the name "{unusual[0]}", which not all APIs take.', facts
        )
    return Finding("pass", "Each name that it offers fits the common rule of model APIs.", facts)


CHECK = Check(judge)
