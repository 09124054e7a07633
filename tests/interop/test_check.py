"""`mcp-spar check` with the real hosts: each flaw is found, and its fix makes the finding go."""

import json
import shutil
import sys

import pytest

import mcp_spar
from mcp_spar.base.files import cache_folder
from tests.support.command import ROOT, spar_command

NOTES = [sys.executable, "-S", ROOT / "tests/fixtures/notes_server.py"]
MEMORY = ROOT / ".tools/npm/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def prose(size):
    return "".join(f"Rule {number} is to be kept. " for number in range(size))[:size]


def fields(**properties):
    return {"type": "object", "properties": properties}


def tool(name, schema=None, **more):
    return {
        "name": name,
        "description": f"The tool {name}.",
        "inputSchema": schema or fields(),
    } | more


def wide(count):
    return fields(**{f"field_{n}": TEXT | {"description": prose(150)} for n in range(count)})


def nested(count):
    return fields(a=fields(b=fields(c=fields(**{f"field_{n}": TEXT for n in range(count)}))))


def result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


NODE = {"$ref": "#/$defs/Node"}
TREE = fields(tree=NODE) | {"$defs": {"Node": fields(children={"type": "array", "items": NODE})}}
EITHER = {"type": "object", "oneOf": [fields(id=TEXT) | {"required": ["id"]}, fields(url=TEXT)]}
TOTAL = {"outputSchema": fields(total=NUMBER)}
# Each cause, with a tool that has it, and that tool once the finding's fix has been applied.
FLAWS = {
    "name-repeated": (tool("notes.archive"), tool("archive_one")),
    "name-reserved": (tool("write_file"), tool("notes_write_file")),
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
            "sort", fields(by={"anyOf": [fields(key=TEXT) | {"description": "The order."}, TEXT]})
        ),
        tool("sort", fields(by={"anyOf": [fields(key=TEXT), TEXT], "description": "The order."})),
    ),
    "structure-erased": (tool("deep", nested(300)), tool("deep", nested(20))),
    "root-keyword": (tool("get", EITHER), tool("get", fields(id=TEXT, url=TEXT))),
    "no-items": (
        tool("tag", fields(tags={"type": "array"})),
        tool("tag", fields(tags={"type": "array", "items": TEXT})),
    ),
    "property-name": (tool("find", fields(**{"filter[id]": TEXT})), tool("find", fields(id=TEXT))),
    "result-cut": (tool("dump", result=prose(60_000)), tool("dump", result=prose(5_000))),
    "output-schema": (
        tool("sum", result=result("many", structuredContent={"total": "many"}), **TOTAL),
        tool("sum", result=result('{"total": 3}', structuredContent={"total": 3}), **TOTAL),
    ),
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
    return {f["cause"] for f in report["findings"] if f["severity"] != "note"}


def offer(side, instructions):
    tools = [tool("notes_archive"), *(pair[side] for pair in FLAWS.values())]
    return {"tools": tools, "instructions": prose(instructions)}


def test_each_flaw_is_found(check):
    status, report = check(
        offer(0, 6_000) | {"page": len(FLAWS)}, "--call", "dump", "--call", "sum"
    )
    assert (status, {*FLAWS, "instructions-cut", "page-unread"} - causes(report)) == (1, set())


def test_each_fix_works(check):
    status, report = check(offer(1, 4_000), "--call", "dump", "--call", "sum")
    assert [f["message"] for f in report["findings"] if f["severity"] != "note"] == []
    assert (status, [host["tools"]["offered"] for host in report["hosts"]]) == (
        0,
        [len(FLAWS) + 1] * 5,
    )


def test_the_tool_that_costs_all_the_others_is_named(check):
    tools = [tool("first"), tool("odd", {"type": "array"}), tool("last")]
    _, report = check({"tools": tools}, "--client", "gemini-cli")
    assert [(f["kind"], f["tool"]) for f in report["findings"]] == [("server-lost", "odd")]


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


def test_one_sign_in_is_carried_for_the_hosts(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(
        f"#!{sys.executable}\nimport sys, urllib.request as u\nu.urlopen(sys.argv[1])"
    )
    browser.chmod(0o700)
    (cache := tmp_path / "cache").mkdir()
    (cache / "clients").symlink_to(cache_folder() / "clients")
    with mcp_spar.serve(oauth={"auto_approve": True}) as server:
        done = spar_command(
            *("check", "--client", "codex", "--call", "hello_read", "--out", tmp_path / "out"),
            *("--url", server.url, "--sign-in"),
            env={"BROWSER": str(browser), "MCP_SPAR_CACHE": str(cache)},
        )
    assert done.returncode == 0, done.stdout + done.stderr
    token = json.loads(next((cache / "sign-in").iterdir()).read_text())["access_token"]
    assert not [file for file in (tmp_path / "out").rglob("*.*") if token in file.read_text()]
