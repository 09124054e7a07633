"""The Go, Rust and Java SDKs: a sample of cells, a checkout, and each language's own linters."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mcp_spar.clients.install import cache_folder
from mcp_spar.clients.registry import make_client
from tests.support.command import ROOT, run_cells, verdicts_of

SDKS = ("go-sdk", "rust-sdk", "java-sdk")
ADAPTERS = ROOT / "src" / "mcp_spar" / "clients" / "adapters"
EVERY_OPERATION = {
    "rules": [],
    "toolsets": ["conformance"],
    "steps": [
        {"list": "resources", "expect": ["succeeds"]},
        {"read": "test://static-text", "expect": ["succeeds"]},
        {"prompt": "test_simple_prompt", "expect": ["succeeds"]},
        {"call": "test_simple_text", "parallel": 2, "expect": ["succeeds"]},
        {"call": "test_error_handling", "expect": ["message-kept"]},
        {
            "call": "test_elicitation",
            "arguments": {"message": "Who?"},
            "elicit": {"username": "a", "email": "a@example.com"},
            "expect": ["succeeds"],
        },
    ],
}

# What an application must ask its SDK for, and the verdict of each SDK.
SWITCHED_ON = {
    "oauth-pre-registered-secret": ["pass", "pass", "n/a"],
    "oauth-iss-wrong": ["pass", "pass", "n/a"],
    "tls-trusted": ["pass", "pass", "pass"],
    "cache-invalidated": ["pass", "pass", "pass"],
    "task-needs-input": ["n/a", "pass", "n/a"],
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdks")
    (folder / "operations.json").write_text(json.dumps(EVERY_OPERATION))
    clients = [word for sdk in SDKS for word in ("--client", sdk)]
    ran = run_cells(folder / "run", folder / "operations.json", *clients)
    scenarios = ("rpc-error", "oauth-token-expiry", *SWITCHED_ON)
    ran += run_cells(folder / "http", *scenarios, *clients, "--transport", "http")
    return {(cell["client"], cell["scenario"], cell["transport"]): cell for cell in ran}


@pytest.mark.parametrize("transport", ["http", "stdio"])
@pytest.mark.parametrize("sdk", SDKS)
def test_every_operation(cells, sdk, transport):
    steps = cells[sdk, "operations", transport]["steps"]
    outcomes = [step["outcome"] for step in steps[-6:]]
    assert outcomes == ["result", "result", "result", "result", "tool-error", "result"]


@pytest.mark.parametrize("sdk", SDKS)
def test_an_errors_message_is_kept(cells, sdk):
    assert verdicts_of(cells[sdk, "rpc-error", "http"], "message-kept") == ["pass"]


def test_those_that_have_oauth_sign_in(cells):
    found = [verdicts_of(cells[sdk, "oauth-token-expiry", "http"], "signs-in") for sdk in SDKS]
    assert found == [["pass"], ["pass"], []]


@pytest.mark.parametrize("scenario", SWITCHED_ON)
def test_an_adapter_switches_on_what_the_scenario_is_about(cells, scenario):
    assert [cells[sdk, scenario, "http"]["verdict"] for sdk in SDKS] == SWITCHED_ON[scenario]


def output_of(*command, cwd, **env):
    """All that a linter prints. A failure that prints nothing must not pass for a clean result."""
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True
    )
    return done.stdout + done.stderr + (f"exit {done.returncode}" if done.returncode else "")


def built(sdk):
    """The folder with a copy of the adapter's source, and its dependencies resolved."""
    return make_client(sdk).installer.folder


def test_a_panic_in_a_checkout_is_a_crash_with_its_trace(tmp_path):
    module = make_client("go-sdk").installer.package
    source = output_of("go", "list", "-m", "-f", "{{.Dir}}", module, cwd=built("go-sdk")).strip()
    checkout = Path(shutil.copytree(source, tmp_path / "sdk", copy_function=shutil.copyfile))
    client = checkout / "mcp" / "client.go"
    opening = "params *CallToolParams) (*CallToolResult, error) {\n"
    client.write_text(client.read_text().replace(opening, f'{opening}panic("my own edit")\n'))
    words = ("success", "--client", f"go-sdk={checkout}", "--transport", "http")
    env = {"MCP_SPAR_CACHE": str(tmp_path / "cache"), "GOPROXY": "off", "GONOSUMDB": "*"}
    (cell,) = run_cells(tmp_path / "run", *words, env=env)
    crash = next(step for step in cell["steps"] if step["outcome"] == "crash")
    assert "panic: my own edit" in crash["seen"]
    assert "client.go" in crash["seen"]


def test_the_go_adapter_is_clean():
    assert output_of("gofmt", "-d", ".", cwd=ADAPTERS / "go_sdk") == ""
    assert output_of("go", "vet", ".", cwd=built("go-sdk"), CGO_ENABLED="0") == ""


def test_the_rust_adapter_is_clean():
    assert output_of("cargo", "fmt", "--check", cwd=ADAPTERS / "rust_sdk") == ""
    # As a wrapper of the build, Clippy reuses the compiled dependencies.
    clippy = {"RUSTC_WORKSPACE_WRAPPER": "clippy-driver", "CLIPPY_ARGS": "-Dwarnings"}
    build = ("cargo", "build", "-q", "--offline", "--target-dir", cache_folder() / "cargo-target")
    assert output_of(*build, cwd=built("rust-sdk"), **clippy) == ""


def test_the_java_adapter_is_clean(tmp_path):
    (formatter,) = (ROOT / ".tools" / "maven").glob("google-java-format-*.jar")
    sources = [path.name for path in (ADAPTERS / "java_sdk").glob("*.java")]
    check = ("java", "-jar", formatter, "--dry-run", "--set-exit-if-changed", *sources)
    assert output_of(*check, cwd=ADAPTERS / "java_sdk") == ""
    lint = ("javac", "-Xlint:all,-classfile", "-proc:none", "-d", tmp_path, "-cp", "lib/*")
    assert output_of(*lint, *sources, cwd=built("java-sdk")) == ""
