"""A real simulator process, and the fixtures that pin its wire format from both sides."""

import json
import subprocess
import tempfile

import pytest

from tests.support.command import ROOT, SPAR
from tests.support.peers import HttpCaller

_FILES = sorted((ROOT / "tests/fixtures/ops").glob("*.json"))
each_fixture = pytest.mark.parametrize(
    "fixture", [json.loads(file.read_bytes()) for file in _FILES], ids=[f.stem for f in _FILES]
)


class SimulatorProcess(HttpCaller):
    def __init__(self, *words):
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        command = [*SPAR, "simulator", "--port", "0", *map(str, words)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=self._stderr)
        url = self.process.stdout.readline().decode().strip()
        assert url.startswith("http://"), self.stderr
        super().__init__(url)

    @property
    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode()

    def get(self, path, tenant="acme", **headers):
        return self.fetch("GET", path, headers={"X-Tenant-Id": tenant, **headers})

    def switch(self, mode, headers=None, **more):
        reply = self.fetch("PUT", "/sim/v1/fault", json.dumps({"mode": mode, **more}), headers)
        assert reply.status == 200, reply.body

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self._stderr.close()
