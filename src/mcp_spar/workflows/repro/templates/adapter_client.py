"""Takes the SDK through the steps: python client.py [URL]. With no URL it starts server.py.

The program that uses the SDK reads one step on each line, and prints what the SDK gave it.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

PROGRAM: list[str] = []
STEPS: list[dict[str, Any]] = []


def start() -> "subprocess.Popen[str]":
    pipe = subprocess.PIPE
    folder = Path(__file__).parent
    return subprocess.Popen(PROGRAM, stdin=pipe, stdout=pipe, encoding="utf-8", cwd=folder)


def ask(program: Any, step: dict[str, Any]) -> None:
    print(json.dumps(step), file=program.stdin, flush=True)
    print(step["op"], "->", program.stdout.readline().strip() or "The program ended.", flush=True)


def main() -> None:
    stdio = {"command": [sys.executable, "server.py"], "env": {}}
    target = {"url": sys.argv[1]} if sys.argv[1:] else stdio
    program = None
    for step in STEPS:
        if step["op"] == "wait":
            time.sleep(step["seconds"])
        elif step["op"] == "connect":
            if program:
                program.communicate()
            program = start()
            ask(program, {**step, **target})
        elif program and program.poll() is None:
            ask(program, step)
    if program:
        program.communicate()


if __name__ == "__main__":
    main()
