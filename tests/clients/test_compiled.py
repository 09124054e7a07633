"""An SDK that must be compiled, without its real toolchain."""

import json

import pytest

from mcp_spar.base.errors import WorkError
from mcp_spar.clients.registry import make_client


@pytest.mark.parametrize(
    ("name", "advice"),
    [("go-sdk", "go.dev/dl"), ("rust-sdk", "rustup.rs"), ("java-sdk", "apt install")],
)
async def test_a_missing_toolchain_gets_the_way_to_install_it(name, advice, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path))
    with pytest.raises(WorkError, match=f"{name} needs .*{advice}"):
        await make_client(name).prepare()


@pytest.mark.parametrize("name", ["go-sdk", "rust-sdk", "java-sdk"])
async def test_a_folder_that_is_no_checkout_is_refused(name, monkeypatch, tmp_path):
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("shutil.which", lambda program: program)
    with pytest.raises(WorkError, match="Name a checkout of"):
        await make_client(f"{name}={tmp_path}").prepare()


@pytest.fixture
def toolchain(monkeypatch, tmp_path):
    """Puts a shell script on PATH in place of a build tool."""

    def stand_in(program, script):
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path / "cache"))
    return stand_in


async def test_a_failed_maven_build_shows_its_error_and_not_its_closing_advice(toolchain):
    lines = ["[ERROR] Failed to execute goal: no such artifact", *["[ERROR] Re-run Maven"] * 6]
    toolchain("javac", "")
    toolchain("mvn", "printf '\\033[0m' >&2; printf '%s\\n' '" + "' '".join(lines) + "'; exit 1")
    with pytest.raises(WorkError) as raised:
        await make_client("java-sdk@9.9.9").prepare()
    assert str(raised.value).endswith(f"It said:\n  {lines[0]}")


async def test_go_releases_are_what_the_tool_lists(toolchain):
    toolchain("go", 'echo "$4 v1.2.0 v1.3.0-pre.1"')
    assert await make_client("go-sdk").installer.releases() == ["1.2.0", "1.3.0-pre.1"]


async def test_a_yanked_crate_is_a_release(toolchain, monkeypatch, tmp_path):
    toolchain("cargo", "")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    page = tmp_path / "registry/index/mirror/.cache/rm/cp/rmcp"
    page.parent.mkdir(parents=True)
    entries = [{"vers": "1.0.0", "yanked": True}, {"vers": "1.0.1", "yanked": False}]
    page.write_text(
        "\3\2\0\0\0etag\0" + "".join(f"{e['vers']}\0{json.dumps(e)}\0" for e in entries)
    )
    assert await make_client("rust-sdk").installer.releases() == ["1.0.0", "1.0.1"]


@pytest.mark.parametrize(
    ("spec", "file", "pin", "option"),
    [
        ("go-sdk@1.4.1", "go.mod", "go-sdk v1.4.1", "-tags=no_sign_in"),
        ("rust-sdk@2.2.0", "Cargo.toml", 'version = "=2.2.0"', "Cargo.toml --features=before-3"),
        ("java-sdk@2.0.1", "pom.xml", "<version>2.0.1</version>", "copy-dependencies"),
    ],
)
def test_the_project_for_a_bug_report_is_pinned_to_the_release(spec, file, pin, option):
    project = make_client(spec).installer.project()
    assert pin in project.files[file]
    assert project.build[0].endswith(option)
