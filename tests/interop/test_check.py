"""`mcp-spar check` with the real hosts: each flaw is found, and its fix makes the finding go."""

import json
import re
import shutil
import sys

import pytest
from playwright.sync_api import expect

import mcp_spar
from mcp_spar.base.files import cache_folder
from tests.support.command import ROOT, spar_command

NOTES = [sys.executable, "-S", ROOT / "tests/fixtures/notes_server.py"]
MEMORY = ROOT / ".tools/npm/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def prose(size, word="Rule"):
    return "".join(f"{word} {number} is to be kept. " for number in range(size))[:size]


def fields(**properties):
    return {"type": "object", "properties": properties}


def tool(name, schema=None, **more):
    return {
        "name": name,
        "description": f"The tool {name}.",
        "inputSchema": schema or fields(),
        "annotations": {"readOnlyHint": True},
    } | more


def wide(count):
    return fields(
        **{f"field_{n}": TEXT | {"description": prose(150, f"Limit {n}")} for n in range(count)}
    )


def nested(count):
    return fields(a=fields(b=fields(c=fields(**{f"field_{n}": TEXT for n in range(count)}))))


def result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def block(**fields):
    return {"content": [{"type": "text", "text": "Here it is."}, fields]}


def both(**data):
    return result(json.dumps(data), structuredContent=data)


LARGE = 7300000000000000457
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
CLOSED = {"additionalProperties": False}
NODE = {"$ref": "#/$defs/Node"}
TREE = fields(tree=NODE) | {"$defs": {"Node": fields(children={"type": "array", "items": NODE})}}
EITHER = {"type": "object", "oneOf": [fields(id=TEXT) | {"required": ["id"]}, fields(url=TEXT)]}
TOTAL = {"outputSchema": fields(total=NUMBER)}
# Each cause, with a tool that has it, and that tool once the finding's fix has been applied.
FLAWS = {
    "name-repeated": (tool("notes.archive"), tool("archive_one")),
    "name-reserved": (tool("write_file"), tool("notes_write_file")),
    "argument-differs": (
        tool("put", fields(value={"anyOf": [TEXT, {"type": "object"}]})),
        tool("put", fields(value=TEXT)),
    ),
    "no-annotations": (tool("bare", annotations={}), tool("bare")),
    "call-refused": (
        tool("pay", fields(price={"type": "number", "multipleOf": 0.01})),
        tool("pay", fields(price={"type": "number", "description": "A multiple of 0.01."})),
    ),
    "added-parameter": (tool("shut", fields(q=TEXT) | CLOSED), tool("shut", fields(q=TEXT))),
    "format-dropped": (
        tool("due", fields(day=TEXT | {"format": "date", "description": "Due date."})),
        tool("due", fields(day=TEXT | {"format": "date", "description": "As YYYY-MM-DD."})),
    ),
    "name-shortened": (
        tool("list_" + "very_" * 22 + "long"),
        tool("list_" + "very_" * 6 + "short"),
    ),
    "description-cut": (
        tool("long", description=prose(20_000)),
        tool("long", description=prose(16_000)),
    ),
    "tuple": (
        tool("move", fields(to={"type": "array", "prefixItems": [NUMBER, NUMBER]})),
        tool("move", fields(to=fields(x=NUMBER, y=NUMBER))),
    ),
    "recursion": (
        tool("save", TREE),
        tool("save", fields(nodes={"type": "array", "items": fields(parent=TEXT)})),
    ),
    "parameter-description-lost": (tool("wide", wide(40)), tool("wide", wide(10))),
    "choice-description-lost": (
        tool(
            "sort", fields(by={"anyOf": [fields(key=TEXT) | {"description": "The order."}, NUMBER]})
        ),
        tool("sort", fields(by={"anyOf": [fields(key=TEXT), NUMBER], "description": "The order."})),
    ),
    "structure-erased": (tool("deep", nested(300)), tool("deep", nested(20))),
    "root-keyword": (tool("get", EITHER), tool("get", fields(id=TEXT, url=TEXT))),
    "no-items": (
        tool("tag", fields(tags={"type": "array"})),
        tool("tag", fields(tags={"type": "array", "items": TEXT})),
    ),
    "property-name": (tool("find", fields(**{"filter[id]": TEXT})), tool("find", fields(id=TEXT))),
    "name-characters": (tool("a.dot"), tool("a_dot")),
    "keyword-dropped": (
        tool("page", fields(size=NUMBER | {"maximum": 80})),
        tool("page", fields(size=NUMBER | {"maximum": 80, "description": "At most 80."})),
    ),
    "inner-description-lost": (
        tool("label", fields(tags={"type": "array", "items": TEXT | {"description": "Short."}})),
        tool("label", fields(tags={"type": "array", "items": TEXT, "description": "Each short."})),
    ),
    "number-rounded": (tool("big", result=both(id=LARGE)), tool("big", result=both(id=str(LARGE)))),
    "prefers-structured": (
        tool("halves", result=result("Mind the gap.", structuredContent={"total": 3})),
        tool("halves", result=both(total=3, note="Mind the gap.")),
    ),
    "block-lost": (
        tool("link", result=block(type="resource_link", uri="note://2", name="two")),
        tool("link", result=block(type="text", text="two: note://2")),
    ),
    "image-lost": (
        tool("draw", result=block(type="image", mimeType="image/svg+xml", data="PHN2Zy8+")),
        tool("draw", result=block(type="image", mimeType="image/png", data=PNG)),
    ),
    "not-sent": (tool("extra", fields() | CLOSED), tool("extra", fields(n=TEXT))),
    "argument-coerced": (tool("count", fields(n=NUMBER)), tool("count", fields(n=TEXT))),
    "result-cut": (tool("dump", result=prose(60_000)), tool("dump", result=prose(5_000))),
    "output-schema": (
        tool("sum", result=result("many", structuredContent={"total": "many"}), **TOTAL),
        tool("sum", result=result('{"total": 3}', structuredContent={"total": 3}), **TOTAL),
    ),
}
CALLS = [
    word
    for call in (
        "big",
        "halves",
        "link",
        "draw",
        'extra={"n": "5"}',
        'count={"n": "5"}',
        "dump",
        "sum",
    )
    for word in ("--call", call)
]
TWO = {"tools": [tool("first"), tool("last")]}
PAIR = tool("move", fields(to={"type": "array", "items": [NUMBER, NUMBER]}))
# Flaws that would hide the others: a client that shows each, a server with it, and one without.
SERVER_FLAWS = {
    "undeclared": ("claude-code", TWO | {"about": {"capabilities": {}}}, TWO),
    "null-cursor": ("ts-sdk", TWO | {"beside": {"nextCursor": None}}, TWO),
    "no-tools": ("codex", {"tools": []}, TWO),
    "tuple": ("codex", {"tools": [tool("first"), PAIR]}, {"tools": [FLAWS["tuple"][1]]}),
    "tool-count": ("goose", *({"tools": [tool(f"t{n}") for n in range(c)]} for c in (130, 100))),
}


@pytest.fixture
def check(tmp_path):
    def run(offer, *words):
        (path := tmp_path / "offer.json").write_text(json.dumps(offer))
        done = spar_command("check", "--format", "json", *words, "--", *NOTES, path)
        report = json.loads(done.stdout)
        assert report["skipped"] == []
        return done.returncode, report

    return run


def causes(report):
    return {f["cause"] for f in report["findings"]}


def offer(side, instructions):
    tools = [tool("notes_archive"), *(pair[side] for pair in FLAWS.values())]
    return {"tools": tools, "instructions": prose(instructions, "Custom")}


def test_each_flaw_is_found(check):
    status, report = check(offer(0, 6_000) | {"page": len(FLAWS)}, *CALLS)
    assert (status, {*FLAWS, "instructions-cut", "page-unread"} - causes(report)) == (1, set())


def test_each_fix_works(check):
    status, report = check(offer(1, 4_000), *CALLS)
    left = [f for f in report["findings"] if f["severity"] != "note" or f["cause"] in FLAWS]
    assert [finding["message"] for finding in left] == []
    assert (status, [host["tools"]["offered"] for host in report["hosts"]]) == (
        0,
        [len(FLAWS) + 1] * 5,
    )


@pytest.mark.parametrize("cause", SERVER_FLAWS)
def test_a_flaw_of_the_whole_list_and_its_fix(check, cause):
    client, *servers = SERVER_FLAWS[cause]
    reports = [check(server, "--client", client)[1] for server in servers]
    errors = [
        [f["cause"] for f in r["findings"] if f["severity"] == "error" and f["client"]]
        for r in reports
    ]
    assert errors == [[cause], []]


def test_what_a_host_does_to_every_server_is_only_a_note(check):
    server = {"tools": [FLAWS["image-lost"][1]], "instructions": "Be brief."}
    _, report = check(server, "--client", "copilot-cli", "--call", "draw")
    found = {(f["severity"], f["cause"]) for f in report["findings"]}
    assert found == {("note", "no-images"), ("note", "instructions-dropped")}


def test_the_tool_that_makes_the_host_drop_the_server_is_named(check):
    tools = [tool("first"), tool("odd", {"type": "array"}), tool("last")]
    _, report = check({"tools": tools}, "--client", "gemini-cli")
    assert [(f["kind"], f["tool"]) for f in report["findings"] if f["client"]] == [
        ("server-lost", "odd")
    ]


def test_a_server_that_dies_in_a_call_is_the_finding_and_the_host_is_not_skipped(check):
    _, report = check(
        {"tools": [tool("burn", result="exit")]}, "--client", "codex", "--call", "burn"
    )
    [error] = [f for f in report["findings"] if f["severity"] == "error"]
    assert (error["kind"], error["tool"]) == ("call-failed", "burn")


def test_each_host_has_its_own_memory(tmp_path):
    """server-memory answers with no entity if it has one of that name already."""
    entity = {"name": "Milk", "entityType": "item", "observations": ["Buy two."]}
    steps = [
        {"call": "create_entities", "arguments": {"entities": [entity]}, "contains": "Milk"},
        {"call": "open_nodes", "arguments": {"names": ["{step1/content/0/text/0/name}"]}}
        | {"contains": "Buy two.", "expect": "arrives-whole"},
    ]
    (flow := tmp_path / "flow.json").write_text(json.dumps({"steps": steps}))
    done = spar_command(
        *("check", "--client", "claude-code", "--client", "codex", "--flow", flow),
        *("--", shutil.which("node"), MEMORY),
        env={"MEMORY_FILE_PATH": "{state}/memory.jsonl"},
    )
    assert done.returncode == 0, done.stdout


REGISTERED = {"client_id": "ours", "any_loopback_redirect": True}


@pytest.mark.parametrize(
    ("oauth", "words"),
    [({}, []), ({"registration": False, "clients": [REGISTERED]}, ["--client-id", "ours"])],
    ids=["registering", "registered"],
)
def test_one_sign_in_over_https_is_carried_for_the_hosts(tmp_path, oauth, words):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport os, ssl, sys, urllib.request as u\n"
        "u.urlopen(sys.argv[1], context=ssl.create_default_context(cafile=os.environ['CA']))"
    )
    browser.chmod(0o700)
    (cache := tmp_path / "cache").mkdir()
    (cache / "clients").symlink_to(cache_folder() / "clients")
    with mcp_spar.serve(oauth={"auto_approve": True, **oauth}, tls=True) as server:
        done = spar_command(
            *("check", "--client", "codex", "--call", "hello_read", "--out", tmp_path / "out"),
            *("--url", server.url, "--ca-file", server.ca_file, "--sign-in", *words),
            env={"BROWSER": str(browser), "CA": str(server.ca_file), "MCP_SPAR_CACHE": str(cache)},
        )
    assert done.returncode == 0, done.stdout + done.stderr
    token = json.loads(next((cache / "sign-in").iterdir()).read_text())["access_token"]
    assert not [file for file in (tmp_path / "out").rglob("*.*") if token in file.read_text()]


def test_a_form_reaches_each_host_though_the_write_is_made_once(tmp_path):
    booked, rooms = [], mcp_spar.Toolset("rooms")
    form = fields(room=TEXT) | {"required": ["room"], "title": "Booking"}

    @rooms.tool
    async def book(context: mcp_spar.Context) -> str:
        """Books a room."""
        if (answer := await context.elicit("Which room?", form))["action"] == "accept":
            booked.append(answer["content"]["room"])
        return f"Booked: {booked}"

    steps = [{"call": "book", "elicit": {"room": "Blue"}, "contains": "Blue"}]
    (flow := tmp_path / "flow.json").write_text(json.dumps({"steps": steps}))
    with mcp_spar.serve(toolsets=[rooms]) as server:
        clients = ["claude-code", "codex", "gemini-cli"]
        report = mcp_spar.check(server.url, clients=clients, flow=flow, rehearsal=False)
    assert booked == ["Blue"]
    assert [host.features["forms"] for host in report.hosts] == ["works", "fails", "n/a"]
    assert [(f.client, f.kind) for f in report.errors] == [("codex", "form-lost")]


def test_the_page_opens_on_the_table_and_a_link_opens_its_card(tmp_path, tab):
    (path := tmp_path / "offer.json").write_text(json.dumps(TWO))
    spar_command("check", "--client", "codex", "--out", tmp_path / "out", "--", *NOTES, path)
    tab.goto((tmp_path / "out/check.html").as_uri())
    expect(tab.get_by_role("row", name="last")).to_contain_text(
        re.compile(r"runs\s+1 call, ~\d+ tokens")
    )
    assert tab.locator(".check-chart a").count() == 0
    expect(tab.locator("#tool-2")).to_be_hidden()
    tab.locator("#overview").get_by_role("link", name="last").click()
    expect(tab.locator("#tool-2")).to_be_in_viewport()


def test_repro_takes_a_finding_of_the_rehearsal(tmp_path):
    (path := tmp_path / "offer.json").write_text(json.dumps({"tools": [FLAWS["call-refused"][0]]}))
    spar_command("check", "--client", "qwen-code", "--out", tmp_path / "out", "--", *NOTES, path)
    done = spar_command("repro", tmp_path / "out", "--tool", "pay", "--out", tmp_path / "bug")
    assert done.returncode == 0, done.stderr
    assert "19.99" in (tmp_path / "bug/ISSUE.md").read_text()
