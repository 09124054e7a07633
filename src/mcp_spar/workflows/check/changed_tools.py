"""Findings about what the model gets in place of the server's names, prose and schemas."""

from collections.abc import Iterator
from functools import partial

from mcp_spar.judge.differences.model import Difference
from mcp_spar.judge.differences.wording import quoted
from mcp_spar.model_apis.fixes import RENAME_ONE, SHORT_NAME, fix_for_rule
from mcp_spar.model_apis.names import colliding_with, portable_name
from mcp_spar.model_apis.refusals import refusals_in
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at, nested_objects, text_at
from mcp_spar.workflows.check import fixes
from mcp_spar.workflows.check.changed_schemas import (
    inner_descriptions_lost,
    letters_of,
    schema_changed,
)
from mcp_spar.workflows.check.conversation import HostConversation
from mcp_spar.workflows.check.model import ServerFinding, in_words


def changed_tools(host: HostConversation) -> Iterator[ServerFinding]:
    yield from _refused_by_api(host)
    for difference in host.differences("name", "description", "instructions", "schema"):
        if difference.position > 1:
            continue  # It is about a call.
        if difference.part == "name":
            yield _renamed(host, difference)
        elif difference.part == "schema":
            yield from schema_changed(host, difference)
        elif not _is_in_the_descriptions(host, difference):
            yield _prose_changed(host, difference)
    for name, offer in host.offered.items():
        yield from inner_descriptions_lost(host, name, offer.get("schema"))


def _refused_by_api(host: HostConversation) -> Iterator[ServerFinding]:
    for refusal in refusals_in(host.details):
        message = refusal.message[0].lower() + refusal.message[1:]
        schema = at(host.served, refusal.tool or "", "inputSchema")
        is_tuple = refusal.rule.id == "no-items" and _only_tuples_lack_items(schema)
        yield ServerFinding(
            client=host.client,
            kind="api-refuses",
            severity="error",
            cause="tuple" if is_tuple else refusal.rule.id,
            tool=refusal.tool,
            what=f"{refusal.tool or 'The tool list'} can fail every request",
            why=f": {message}.",
            fix=fixes.NO_TUPLE if is_tuple else fix_for_rule(refusal.rule.id),
            link=refusal.rule.source.link,
            fault=refusal.what if refusal.tool else "",
        )


def _only_tuples_lack_items(schema: Json) -> bool:
    arrays = [o for o in nested_objects(schema) if o.get("type") == "array" and "items" not in o]
    return bool(arrays) and all("prefixItems" in array for array in arrays)


def _renamed(host: HostConversation, change: Difference) -> ServerFinding:
    name, got = str(change.sent), str(change.got)
    finding = partial(ServerFinding, client=host.client, kind="tool-renamed", tool=name)
    if rivals := colliding_with(name, host.served):
        return finding(
            severity="warning",
            cause="name-repeated",
            what=f"{name} is renamed",
            why=f": its name collides with {in_words(rivals)}.",
            detail=f"The model gets it as {got}.",
            fix=RENAME_ONE,
        )
    if portable_name(got).endswith(plain := portable_name(name)):
        what = f"{name} becomes {got[-len(plain) :]}"
        return finding(severity="note", cause="name-respelled", what=what, fix=fixes.PLAIN_NAME)
    if plain in portable_name(got):
        what = f"{name} is renamed to {got}"
        fix = fix_for_rule("name-characters")
        return finding(severity="warning", cause="name-characters", what=what, fix=fix)
    return finding(
        severity="warning",
        cause="name-shortened",
        what=f"{name} is shortened to {got}",
        fix=SHORT_NAME,
    )


def _is_in_the_descriptions(host: HostConversation, change: Difference) -> bool:
    if (change.part, change.change) != ("instructions", "dropped"):
        return False
    descriptions = "".join(text_at(offer, "description") for offer in host.offered.values())
    return letters_of(str(change.sent)) in letters_of(descriptions)


def _prose_changed(host: HostConversation, change: Difference) -> ServerFinding:
    is_description = change.part == "description"
    subject = f"The description of {change.tool}" if is_description else "The instructions"
    verb = "is" if is_description else "are"
    finding = partial(
        ServerFinding, client=host.client, kind=f"{change.part}-cut", tool=change.tool
    )
    if change.change == "cut":
        sizes = f"{change.sent_size:,} to {change.got_size:,}"
        return finding(
            severity="warning",
            cause=f"{change.part}-cut",
            what=f"{subject} {verb} cut from {sizes} characters",
            lost_text=change.lost_text,
            fix=fixes.SHORT_DESCRIPTION if is_description else fixes.SHORT_INSTRUCTIONS,
        )
    # A short description can be changed past recognition, and the model still gets that.
    is_dropped = change.change == "dropped" and not (is_description and change.got)
    return finding(
        severity="note" if is_dropped and not is_description else "warning",
        cause=f"{change.part}-{'dropped' if is_dropped else 'altered'}",
        what=f"{subject} {verb} {'not shown' if is_dropped else 'altered'}",
        why="." if is_dropped else f": the model gets {quoted(change.got)}.",
        lost_text=str(change.sent) if is_dropped else None,
        fix=fixes.PLAIN_DESCRIPTION if is_description else fixes.INSTRUCTIONS_IN_TOOLS,
    )
