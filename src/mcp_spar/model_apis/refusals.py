"""Applies an API's rules to the tools and attachments of a request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

import msgspec

from mcp_spar.model_apis.media import Attachment
from mcp_spar.model_apis.rules import RESPONSES, RULES, ApiRule
from mcp_spar.model_apis.schemas import SCHEMA_TESTS
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import text_at


class ApiRefusal(msgspec.Struct, frozen=True):
    """`tool` is the server's name for the tool at fault, if one tool is."""

    api: str
    rule: ApiRule
    what: str
    tool: str | None = None

    @property
    def message(self) -> str:
        """A sentence with no full stop, which says how well the rule is known."""
        known = "reported" if self.rule.source.kind == "report" else "documented"
        mode = {"strict": " in strict mode", "parameters": " in `parameters`", None: ""}
        return f"The {self.api} API is {known} to refuse {self.what}{mode[self.rule.only]}"


class SentToModel(Protocol):
    """The part of a client's answer that the rules are about."""

    api: str
    offered: dict[str, Json] | None
    tool_count: int | None
    attachments: list[Attachment]


def refusals_in(sent: SentToModel) -> list[ApiRefusal]:
    return [
        *tool_refusals(sent.api, sent.offered or {}, sent.tool_count),
        *attachment_refusals(sent.api, sent.attachments),
    ]


def tool_refusals(
    api: str, offered: Mapping[str, Json], tool_count: int | None = None
) -> Iterator[ApiRefusal]:
    """`offered` has a `name` and a `schema` for each tool, and may have the other recorded keys.

    `tool_count` includes the client's own tools. A tool that the model only reads about, in a
    search result or as TypeScript, is not declared to the API, so no rule applies to it.
    """
    declared = {
        tool: {**offer, "name": text_at(offer, "name") or tool}
        for tool, offer in offered.items()
        if isinstance(offer, dict)
        and offer.get("declared", not isinstance(offer.get("schema"), str))
    }
    count = len(declared) if tool_count is None else tool_count
    copies = Counter(offer["name"] for offer in declared.values())
    for rule in RULES.get(api, ()):
        if rule.id == "tool-count" and count > rule.value:
            yield ApiRefusal(api, rule, f"more than {rule.value} tools, and there are {count}")
        for tool, offer in declared.items():
            modes = (None, "strict" if offer.get("strict") else None, offer.get("schema_field"))
            if rule.only in modes and (what := _problem(rule, offer, copies[offer["name"]])):
                yield ApiRefusal(api, rule, what, tool)


def attachment_refusals(api: str, attachments: Iterable[Attachment]) -> Iterator[ApiRefusal]:
    for image in (a for a in attachments if a.type.startswith("image/")):
        claimed, real = image.type, image.real_type
        for rule in RULES.get(api, ()):
            if rule.id == "image-type" and claimed not in rule.value:
                yield ApiRefusal(api, rule, f"an image of type {claimed}")
                break
            if rule.id == "image-bytes" and real != claimed:
                yield ApiRefusal(api, rule, f"an {claimed} whose bytes are {real or 'no image'}")


def may_become_strict(api: str, offer: Json) -> bool:
    """Whether the API may put a tool in strict mode unasked. It does not refuse such a tool."""
    return api == RESPONSES and offer.get("strict", False) is None


def _problem(rule: ApiRule, offer: Json, copies: int) -> str | None:
    name, schema = offer["name"].removeprefix(f"{offer.get('namespace')}."), offer.get("schema")
    if rule.id == "name-characters" and not re.fullmatch(f"[A-Za-z0-9{rule.value}]+", name):
        return f'the name "{name}" (only letters, digits and `{rule.value}`)'
    if rule.id == "name-start" and re.match(r"[0-9.:-]", name):
        return f'the name "{name}", which does not start with a letter or `_`'
    if rule.id == "name-length" and len(name) > rule.value:
        return f"a name of {len(name)} characters (at most {rule.value})"
    if rule.id == "name-repeated" and (copies > 1 or offer.get("copies")):
        return f'two tools named "{name}"'
    if rule.id in SCHEMA_TESTS and isinstance(schema, dict):
        return next(SCHEMA_TESTS[rule.id](schema, rule.value), None)
    return None
