"""The last release, beside this checkout, for the measures that compare the two."""

import compileall
import site
import subprocess
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path

from mcp_spar.base import system

ROOT = Path(__file__).parent.parent
COMMIT = "4e16098"


@contextmanager
def last_release():
    """Its command and its source. It gets a Python of its own, which hosts start by its path."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", COMMIT, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        compileall.compile_dir(source := Path(folder, "src"), quiet=1)
        venv.create(environment := Path(folder, "venv"), symlinks=True)
        (packages,) = environment.glob("lib/*/site-packages")
        (packages / "release.pth").write_text("\n".join([str(source), *site.getsitepackages()]))
        yield [system.venv_python(str(environment)), "-m", "mcp_spar"], source
