"""An SDK that must be compiled, where it cannot be."""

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
