"""A raw stdio peer for any command."""

import queue
import subprocess
import tempfile
import threading

from tests.support.peers import StdioPeer


class Launched(StdioPeer):
    def __init__(self, command):
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr
        )
        self.modern = True
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()
