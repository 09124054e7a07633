"""Cargo's releases are listed behind a mirror too."""

import json

from mcp_spar.clients.registry import make_client
from tests.support.registry import registry


async def test_releases_come_from_the_mirror_and_include_yanked_ones(tmp_path, monkeypatch):
    common = {"name": "rmcp", "deps": [], "features": {}, "cksum": "0" * 64}
    entries = [{**common, "vers": f"1.{n}.0", "yanked": n == 1} for n in range(3)]
    pages = {"/config.json": '{"dl": "none"}', "/rm/cp/rmcp": "\n".join(map(json.dumps, entries))}
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    with registry(pages) as (url, _):
        (tmp_path / "config.toml").write_text(
            f'source.crates-io.replace-with = "mirror"\nsource.mirror.registry = "sparse+{url}/"'
        )
        assert await make_client("rust-sdk").installer.releases() == ["1.0.0", "1.1.0", "1.2.0"]
