"""Whether ten times the input costs about ten times as much: a catalogue, a trace, a report."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.runs import SPAR
from mcp_spar.scenarios.library import builtin_files


def growth(commands):
    yield "\n| Input | Usual size | Ten times that | Ratio |\n|---|---|---|---|"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _seconds("run", "core", "probe", "--client", "python-sdk", "--out", folder / "seed")
        records = [json.loads(path.read_text()) for path in folder.glob("seed/records/*.json")]
        for label, build in (("catalogue", _catalogue), ("trace", _trace), ("report", _report)):
            words = [build(folder / f"{label}{times}", records, times) for times in (1, 10)]
            usual, large = (min(_seconds(*command) for _ in range(2)) for command in words)
            yield f"| A {label} | {usual:.2f} s | {large:.2f} s | {large / usual:.1f} |"


def _catalogue(folder, records, times):
    folder.mkdir()
    for copy in range(times):
        for name, path in builtin_files().items():
            shutil.copy(path, folder / f"{name}-{copy}{Path(path).suffix}")
    return "scenarios", folder, "--json"


def _trace(path, records, times):
    entries = [entry for record in records for entry in record["trace"]]
    lines = [json.dumps({**e, "pid": copy}) for copy in range(10 * times) for e in entries]
    path.write_text("\n".join(lines))
    return "probe", "--trace", path, "--json"


def _report(folder, records, times):
    shutil.copytree(folder.with_name("seed"), folder)
    for copy in range(5 * times):
        for number, record in enumerate(records):
            renamed = {**record, "scenario": f"{record['scenario']}-{copy}"}
            (folder / f"records/{copy}-{number}.json").write_text(json.dumps(renamed))
    return "report", folder, "--format", "html"


def _seconds(*words):
    began = time.perf_counter()
    subprocess.run([*SPAR, *map(str, words)], check=True, capture_output=True)
    return time.perf_counter() - began
