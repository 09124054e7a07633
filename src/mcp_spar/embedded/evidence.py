"""What a server has seen on both transports, and which of its rules have fired."""

import threading
from collections.abc import Sequence

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.matching import nearest_miss, requests_in
from mcp_spar.scenarios.model import Rule, rule_label
from mcp_spar.server.journal import Journal
from mcp_spar.trace.reader import TraceFollower

_MOST_FAILURES = 20


class _Watched(msgspec.Struct):
    rule: Rule
    label: str
    fired: bool = False


class ServerLog:
    """Firings are noted as entries arrive, so that none is lost when the journal drops entries."""

    def __init__(self, stdio_trace: str) -> None:
        self.journal = Journal()
        self.follower = TraceFollower(stdio_trace)
        self.pids: set[int] = set()
        self._watched: dict[str, _Watched] = {}
        self._in_force: dict[int, list[str]] = {}  # The ids of each process's rules.
        self._failures: dict[str, None] = {}
        self._lock = threading.RLock()

    def watch(self, rules: Sequence[Rule], ids: Sequence[str]) -> None:
        with self._lock:
            for index, (rule, rule_id) in enumerate(zip(rules, ids, strict=True)):
                self._watched.setdefault(rule_id, _Watched(rule, rule_label(rule, index)))

    def add(self, entry: Json) -> None:
        with self._lock:
            pid, event = entry["pid"], entry.get("event")
            self.pids.add(pid)
            if event == "switch":
                self._in_force[pid] = entry["rules"]
            elif event == "fault":
                for rule_id in self._in_force.get(pid, [])[entry["rule"] - 1 : entry["rule"]]:
                    self._watched[rule_id].fired = True
            elif event in ("rule-failed", "action-failed") and len(self._failures) < _MOST_FAILURES:
                self._failures[f"The server could not do as it was told: {entry['reason']}"] = None
            self.journal.add({**entry, "in_force": self._in_force.get(pid, [])})

    def catch_up(self) -> None:
        """Takes in what the stdio processes have written."""
        with self._lock:
            fresh = self.follower.refresh()
            for entry in fresh:
                self.add(entry)
            fresh.clear()

    def entries(self) -> list[Json]:
        self.catch_up()
        return sorted(self.journal.entries(), key=lambda entry: entry["ts"])

    def problems(self) -> list[str]:
        self.catch_up()
        with self._lock:
            idle = {k: w for k, w in self._watched.items() if not (w.fired or w.rule.optional)}
            problems = list(self._failures)
        entries = self.entries() if idle else []
        for rule_id, watched in idle.items():
            requests = requests_in(entry for entry in entries if rule_id in entry["in_force"])
            miss = nearest_miss(watched.rule.when, requests)
            if not requests and requests_in(entries):
                miss = "No request came while it was in force."
            when = encode(watched.rule.when).decode()
            problems.append(f"The {watched.label}, for {when}, never fired. {miss}")
        return problems
