"""Findings about what the model gets in place of the server's names, prose and schemas."""

from collections.abc import Iterator

from msgspec.structs import replace

from mcp_spar.base.text import in_words
from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.judge.finding import Basis, Finding, FindingPlace
from mcp_spar.model_apis.fixes import fix_for_rule
from mcp_spar.model_apis.names import colliding_with, portable_name
from mcp_spar.model_apis.refusals import ApiRefusal, refusals_in
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, nested_objects, text_at
from mcp_spar.workflows.check.changed_schemas import (
    inner_descriptions_lost,
    is_seen_elsewhere,
    letters_of,
    schema_changed,
)
from mcp_spar.workflows.check.conversation import HostConversation


def changed_tools(host: HostConversation) -> Iterator[Finding]:
    yield from _refused_tools(host)
    for difference in host.differences("name", "description", "instructions", "schema"):
        if difference.position > 1:
            continue  # It is about a call.
        if difference.part == "name":
            yield _renamed(host, difference)
        elif difference.part == "schema":
            yield from schema_changed(host, difference)
        elif not _is_in_the_descriptions(host, difference):
            yield _prose_changed(host, difference)
    for name in host.offered:
        yield from inner_descriptions_lost(host, name)


def refused_by_api(name: str, place: FindingPlace, refusal: ApiRefusal) -> Finding:
    rule = refusal.message[0].lower() + refusal.message[1:]
    facts = {"rule": rule, "api": refusal.api, "refused": refusal.what}
    if name.startswith("api-rule"):
        facts |= {"rule_id": refusal.rule.id, "fix": fix_for_rule(refusal.rule.id)}
    return replace(Finding.of(name, place, **facts), basis=Basis(link=refusal.rule.source.link))


def _refused_tools(host: HostConversation) -> Iterator[Finding]:
    for refusal in refusals_in(host.answer):
        schema = at(host.served, refusal.tool or "", "inputSchema")
        name = "api-rule" if refusal.tool else "api-rule:list"
        if refusal.rule.id == "no-items" and _only_tuples_lack_items(schema):
            name = "tuple:api-refuses"
        yield refused_by_api(name, host.place(refusal.tool), refusal)


def _only_tuples_lack_items(schema: Json) -> bool:
    arrays = [o for o in nested_objects(schema) if o.get("type") == "array" and "items" not in o]
    return bool(arrays) and all("prefixItems" in array for array in arrays)


def _renamed(host: HostConversation, change: Difference) -> Finding:
    name, got = str(change.sent), str(change.got)
    if rivals := colliding_with(name, host.served):
        return Finding.of("name-repeated", host.place(name), rivals=in_words(rivals), got=got)
    if portable_name(got).endswith(plain := portable_name(name)):
        return Finding.of("name-respelled", host.place(name), got=got[-len(plain) :])
    cause = "name-characters" if plain in portable_name(got) else "name-shortened"
    return Finding.of(cause, host.place(name), got=got)


def _is_in_the_descriptions(host: HostConversation, change: Difference) -> bool:
    """Whether the model gets the lost text in another place, as the fix for it asks."""
    if not (lost := change.sent if change.change == "dropped" else change.lost_text):
        return False
    if change.part == "description":
        return is_seen_elsewhere(str(lost), host.offered.get(change.tool or ""))
    descriptions = "".join(text_at(offer, "description") for offer in host.offered.values())
    return letters_of(str(lost)) in letters_of(descriptions)


def _prose_changed(host: HostConversation, change: Difference) -> Finding:
    place = host.place(change.tool)
    if change.change == "cut":
        sizes = {"sent_size": change.sent_size, "got_size": change.got_size}
        return Finding.of(f"{change.part}-cut", place, **sizes, lost_text=change.lost_text)
    # A short description can be changed past recognition, and the model still gets that.
    if change.change == "dropped" and not (change.part == "description" and change.got):
        return Finding.of(f"{change.part}-dropped", place, lost_text=str(change.sent))
    return Finding.of(f"{change.part}-altered", place, got=quoted(change.got))
