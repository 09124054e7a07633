"""Installs what the interop tests need, then runs them on a network that has only loopback.

    python scripts/interop.py [--install-only | --no-install] [PYTEST ARGUMENT...]

What they need is Node 22, Chromium, and each line of tests/interop/needs/*.txt: `client NAME` for
the client cache, `pip PACKAGE==VERSION` for an environment there, `npm PACKAGE@VERSION` for
.tools/npm, or `maven COORDINATES` for .tools/maven. Go, Cargo, a JDK and Maven must be on PATH.
Anything missing is a failure.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from mcp_spar.clients.builtin.java_sdk import DEPENDENCY_PLUGIN
from mcp_spar.clients.install import PipInstaller

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
TESTS = ROOT / "tests" / "interop"
NODE = 22


def run(*command, **options):
    words = [str(word) for word in command]
    print("+", " ".join(words), flush=True)
    if subprocess.run(words, check=False, **options).returncode:
        sys.exit(f"interop: {words[0]} failed; its own message is above.")


def node_version():
    if node := shutil.which("node"):
        said = subprocess.run([node, "--version"], capture_output=True, text=True, check=False)
        if found := re.match(r"v(\d+)", said.stdout):
            return int(found[1])
    return 0


def install_node():
    if node_version() >= NODE:
        return
    if not shutil.which("micromamba"):
        sys.exit(f"interop: put Node {NODE} on PATH, or micromamba, which can install it.")
    shutil.rmtree(TOOLS / "node", ignore_errors=True)
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "-qy", "--prefix", TOOLS / "node", *channel, f"nodejs={NODE}")


def install_system_packages():
    wanted = {"chromium": "chromium", "ip": "iproute2", "unshare": "util-linux"}
    if not (missing := [name for program, name in wanted.items() if not shutil.which(program)]):
        return
    if not shutil.which("apt-get"):
        sys.exit(f"interop: install {', '.join(missing)} with your system's package manager.")
    as_root = ["sudo"] if os.geteuid() else []
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    run(*apt, "update")
    run(*apt, "install", "--yes", "--no-install-recommends", *missing, stdout=subprocess.DEVNULL)


def needs():
    found = {"client": set(), "npm": set(), "maven": set(), "pip": set()}
    for path in sorted((TESTS / "needs").glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if words := line.partition("#")[0].split():
                if len(words) != 2 or words[0] not in found:
                    sys.exit(f"interop: {path}: start {line!r} with one of {', '.join(found)}.")
                found[words[0]].add(words[1])
    return [sorted(names) for names in found.values()]


def install_npm(packages):
    folder, listing = TOOLS / "npm", "\n".join(packages)
    marker = folder / ".installed"
    if packages and not (marker.exists() and marker.read_text() == listing):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text('{"private": true}')
        quietly = ["--no-audit", "--no-fund", "--loglevel=error"]
        run("npm", "install", "--ignore-scripts", "--save-exact", *quietly, *packages, cwd=folder)
        marker.write_text(listing)


def install_maven(artifacts):
    for artifact in artifacts:
        _, name, version, *_ = artifact.split(":")
        if not any((TOOLS / "maven").glob(f"{name}-{version}*")):
            copy = [f"{DEPENDENCY_PLUGIN}:copy", f"-DoutputDirectory={TOOLS / 'maven'}"]
            run("mvn", "--batch-mode", "--quiet", *copy, f"-Dartifact={artifact}")


def main(arguments):
    if sys.platform != "linux":
        sys.exit("interop: the tests need Linux, for a network that has only loopback.")
    os.environ["PATH"] = os.pathsep.join((str(TOOLS / "node" / "bin"), os.environ["PATH"]))
    os.environ.pop("MCP_SPAR_NODE", None)
    if "--no-install" not in arguments:
        install_node()
        install_system_packages()
        clients, packages, artifacts, requirements = needs()
        run(sys.executable, "-m", "mcp_spar", "clients", "install", *clients)
        install_npm(packages)
        install_maven(artifacts)
        for requirement in requirements:
            asyncio.run(PipInstaller.of_library(requirement).install())
    if "--install-only" not in arguments:
        rest = [word for word in arguments if word != "--no-install"] or ["-n", "2", str(TESTS)]
        os.chdir(ROOT)
        pytest = [sys.executable, "-m", "pytest", "-q", *rest]
        os.execvp("sh", ["sh", str(ROOT / "scripts" / "loopback-only"), *pytest])


if __name__ == "__main__":
    main(sys.argv[1:])
