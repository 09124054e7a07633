"""What a server has seen on both transports, and which of its rules have fired."""

import threading
from collections.abc import Sequence

import msgspec

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.scenarios.matching import as_rules_saw, nearest_miss
from mcp_spar.scenarios.model import Rule, rule_label
from mcp_spar.trace.entries import (
    RuleFired,
    RulesSwitched,
    ScenarioFailed,
    TraceEntry,
    time_of,
    typed,
)
from mcp_spar.trace.journal import Journal
from mcp_spar.trace.reader import TraceFollower
from mcp_spar.trace.traffic import Traffic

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
        self._switches: list[RulesSwitched] = []
        self._failures: dict[str, None] = {}
        self._lock = threading.RLock()

    def watch(self, rules: Sequence[Rule], ids: Sequence[str]) -> None:
        with self._lock:
            for index, (rule, rule_id) in enumerate(zip(rules, ids, strict=True)):
                self._watched.setdefault(rule_id, _Watched(rule, rule_label(rule, index)))

    def add(self, stored: Json) -> None:
        with self._lock:
            self.pids.add((entry := typed(stored)).pid)
            match entry:
                case RulesSwitched():
                    self._switches.append(entry)
                case RuleFired(rule=number):
                    for rule_id in self._in_force(entry)[number - 1 : number]:
                        self._watched[rule_id].fired = True
                case ScenarioFailed(reason=reason) if len(self._failures) < _MOST_FAILURES:
                    self._failures[f"The server could not do as it was told: {reason}"] = None
            self.journal.add(stored)

    def catch_up(self) -> None:
        """Takes in what the stdio processes have written."""
        with self._lock:
            fresh = self.follower.refresh()
            for entry in fresh:
                self.add(entry)
            fresh.clear()

    def entries(self) -> list[Json]:
        self.catch_up()
        with self._lock:
            return sorted(self.journal.entries(), key=time_of)

    def problems(self) -> list[str]:
        self.catch_up()
        with self._lock:
            idle = {k: w for k, w in self._watched.items() if not (w.fired or w.rule.optional)}
            problems = list(self._failures)
        exchanges = Traffic(self.entries() if idle else []).exchanges
        for rule_id, watched in idle.items():
            requests = as_rules_saw(e for e in exchanges if rule_id in self._in_force(e))
            miss = nearest_miss(watched.rule.when, requests)
            if not requests and as_rules_saw(exchanges):
                miss = "No request came while it was in force."
            when = encode(watched.rule.when).decode()
            problems.append(f"The {watched.label}, for {when}, never fired. {miss}")
        return problems

    def _in_force(self, entry: TraceEntry) -> tuple[str, ...]:
        """The ids of the rules that the entry's process had at the time."""
        earlier = (s for s in reversed(self._switches) if s.pid == entry.pid and s.ts <= entry.ts)
        return next((switch.rules for switch in earlier), ())
