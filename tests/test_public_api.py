import ast
import subprocess
import sys
from pathlib import Path

import pytest

import mcp_spar
from mcp_spar.faults.registry import fault_class, fault_names
from tests.support.public_api import PINNED, describe


def test_names_signatures_and_fields_are_as_pinned():
    assert describe() == PINNED.read_text().splitlines(), (
        "The public API has changed. If no user's program can break, as with a new name or a new "
        "last field with a default, pin it: python -m tests.support.public_api"
    )


def test_every_fault_is_a_name_of_the_package():
    faults = map(fault_class, fault_names())
    assert all(getattr(mcp_spar, fault.__name__) is fault for fault in faults)
    with pytest.raises(AttributeError, match="Servre"):
        _ = mcp_spar.Servre


def test_type_checkers_are_shown_the_same_api():
    stub = Path(mcp_spar.__file__).with_suffix(".pyi").read_text()
    imports = [node for node in ast.parse(stub).body if isinstance(node, ast.ImportFrom)]
    shown = {f"from {n.module} import {a.name} as {a.asname}" for n in imports for a in n.names}
    names = set(mcp_spar.__all__) - {"__version__"}
    wanted = {f"from {getattr(mcp_spar, n).__module__} import {n} as {n}" for n in names}
    assert shown == wanted, "Bring the imports of __init__.pyi into line."


def test_importing_the_package_and_the_plugin_loads_nothing_else():
    code = (
        "import sys, pytest; before = set(sys.modules); import mcp_spar.pytest_plugin;"
        "print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert loaded == [
        "mcp_spar",
        "mcp_spar.base",
        "mcp_spar.base.version",
        "mcp_spar.pytest_plugin",
    ]
