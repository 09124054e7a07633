"""Any scenario file loads and can be served, or gets a message that names it."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_spar.base.errors import InputError
from mcp_spar.judge.checks.registry import check_names
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.scenarios.library import builtin_files
from mcp_spar.scenarios.loader import load_file
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.server.core import SparServer
from mcp_spar.server.setup import prepare
from tests.support.strategies import damaged

FILES = builtin_files()
DOCUMENTS = [json.loads(encode(load_file(path))) for path in FILES.values()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scénarios de test")


def load_or_explain(path):
    try:
        launch = prepare(load_file(path), str(path), Shaping(), check_names())
    except InputError as error:
        assert str(path) in str(error)
        return
    SparServer(launch.scenario, launch.toolsets())
    copy = path.with_name("copy.json")  # As a stdio server is handed it.
    copy.write_bytes(launch.scenario_file())
    assert encode(load_file(copy)) == launch.scenario_file()


@given(damaged(DOCUMENTS))
def test_damaged_json(folder, document):
    (folder / "damaged.json").write_text(json.dumps(document))
    load_or_explain(folder / "damaged.json")


@given(st.sampled_from(list(FILES)), st.integers(0, 1500), st.integers(0, 9), st.binary(max_size=3))
def test_damaged_toml(folder, name, place, removed, added):
    data = Path(FILES[name]).read_bytes()
    place %= len(data)
    (folder / "damaged.toml").write_bytes(data[:place] + added + data[place + removed :])
    load_or_explain(folder / "damaged.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_loads_however_it_was_saved(folder, encoding, line_end):
    text = Path(FILES["outage"]).read_text().replace("\n", line_end)
    (folder / "outage.toml").write_bytes(text.encode(encoding))
    assert load_file(folder / "outage.toml") == load_file(FILES["outage"])
