"""What can be found with no host: one visit to the server, in which no tool is called."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from mcp_spar.base.text import excerpt
from mcp_spar.doctor import explain, tool_list, visit
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.examination import config_of
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.judge.finding import Finding, FindingPlace
from mcp_spar.mcp_client import HttpTarget, StdioTarget, Target, failures
from mcp_spar.mcp_client.connection import LISTS, Connection
from mcp_spar.mcp_client.evidence import LoggedMessage
from mcp_spar.mcp_client.first_contact import ServerFacts, first_contact
from mcp_spar.protocol.jsonrpc import METHOD_NOT_FOUND, Json, encode
from mcp_spar.protocol.values import at, objects_at, text_at
from mcp_spar.records.baseline import Contract
from mcp_spar.workflows.check.conversation import by_name
from mcp_spar.workflows.check.definitions import faults_in_definitions
from mcp_spar.workflows.check.model import TriedItem

MOST_TRIED = 5
_SECONDS_TO_READ = 15.0
# Each list besides the tools: the capability that declares it, and the key that names an item.
_OTHER_LISTS = {
    "resources": ("resources", "uri"),
    "resourceTemplates": ("resources", "uriTemplate"),
    "prompts": ("prompts", "name"),
}


class ServerVisit(msgspec.Struct, frozen=True):
    """`facts` has only the tools that are meant for a model, and `contract` has all."""

    facts: ServerFacts
    contract: Contract
    tried: list[TriedItem]
    findings: list[Finding]


async def visit_server(target: Target, seconds: float) -> ServerVisit:
    """Raises McpFailure if the server does not get as far as its tool list."""
    pages: list[Json] = []

    def note_page(logged: LoggedMessage) -> None:
        if isinstance(at(logged.payload, "result", "tools"), list):
            pages.append(logged.payload["result"])

    async with first_contact(target, seconds, observer=note_page) as (connection, facts, tools):
        connection.timeout = min(seconds, _SECONDS_TO_READ)
        others = _OtherOffers(connection)
        lists = {key: await others.listed(key) for key in _OTHER_LISTS}
        for uri in [*lists["resources"]][:MOST_TRIED]:
            await others.try_one("resources/read", {"uri": uri}, FindingPlace(resource=uri))
        for name in [n for n, p in lists["prompts"].items() if _needs_no_argument(p)][:MOST_TRIED]:
            await others.try_one("prompts/get", {"name": name}, FindingPlace(prompt=name))
    contract = Contract(
        instructions=facts.instructions,
        tools=facts.tools,
        resources=lists["resources"],
        templates=lists["resourceTemplates"],
        prompts=lists["prompts"],
    )
    findings = [*_doctors_findings(target, connection, pages), *others.findings]
    findings += faults_in_definitions(tools, connection.greeting.revision)
    facts = replace(facts, tools=by_name(tools))
    return ServerVisit(facts, contract, others.tried, findings)


class _OtherOffers:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.findings: list[Finding] = []
        self.tried: list[TriedItem] = []

    async def listed(self, key: str) -> dict[str, Json]:
        capability, name = _OTHER_LISTS[key]
        if capability not in self._connection.greeting.capabilities or self._connection.is_broken:
            return {}
        try:
            items = await self._connection.list_all(key)
        except failures.McpFailure as failure:
            # Many servers with resources have no method for templates.
            is_unknown = at(failures.rpc_error_in(failure), "code") == METHOD_NOT_FOUND
            if not (is_unknown and key == "resourceTemplates"):
                facts = {"method": LISTS[key], "capability": capability}
                self.findings.append(Finding.of("list-fails", **facts, said=excerpt(str(failure))))
            return {}
        return {text_at(item, name): item for item in objects_at(items) if text_at(item, name)}

    async def try_one(self, method: str, params: Json, place: FindingPlace) -> None:
        if self._connection.is_broken:
            return
        key, size, problem = "contents" if place.resource else "messages", 0, ""
        try:
            content = (await self._connection.request(method, params)).get(key)
            size = len(encode(content)) if isinstance(content, list) else 0
            problem = "" if size else f"Its result has no `{key}` array."
        except failures.InputRequired:
            return  # It asks its user something, which is no failure.
        except failures.McpFailure as failure:
            problem = excerpt(str(failure), 300)
        item = TriedItem(
            resource=place.resource, prompt=place.prompt, worked=not problem, size=size
        )
        self.tried.append(item)
        if problem:
            self.findings.append(Finding.of("listed-item-fails", place, said=problem))


def _needs_no_argument(prompt: Json) -> bool:
    return not any(argument.get("required") for argument in objects_at(prompt, "arguments"))


def _doctors_findings(
    target: Target, connection: Connection, pages: list[Any]
) -> Iterator[Finding]:
    is_remote = isinstance(target, HttpTarget)
    bare = HttpTarget(target.url) if isinstance(target, HttpTarget) else StdioTarget(target.command)
    config = config_of(bare, None)
    draft = ExaminedServer(config.entries[0], config, Quoter())
    visit.check_greeting(draft, connection, 0)
    for page in pages[-1:]:
        tool_list.check_page(draft, page, connection.greeting.revision)
    # A banner has a version or a time in it, so its text does not tell one fault from another.
    faults = [diagnosis.message for diagnosis in draft.findings]
    explain.noise(draft, connection.evidence, "warning")
    faults.append("noise in the stream" if is_remote else "noise on stdout")
    for diagnosis, fault in zip(draft.findings, faults, strict=False):
        name = "diagnosis" if diagnosis.severity == "error" else "diagnosis:warning"
        yield Finding.of(name, problem=diagnosis.message, fix=diagnosis.fix, fault=fault)
