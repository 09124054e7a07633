import shlex

from tests.support.command import ROOT
from tests.support.examples import check_example


def test_the_javascript_example(tmp_path):
    check_example(shlex.join(["node", str(ROOT / "examples/clients/js_client.mjs")]), tmp_path)
