import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Keeps handles and the default trace out of the user's folders."""
    monkeypatch.setenv("MCP_SPAR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "probe"
