"""A search for a class's name finds one definition."""

import ast
from collections import defaultdict

from tests.support.command import ROOT


def test_no_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in sorted((ROOT / "src").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert "Scenario" in places
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
