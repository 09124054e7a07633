"""The rule engine: which rule, if any, answers a request."""

import zlib
from collections.abc import Sequence

import msgspec

from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.scenarios.matching import Seen, is_due, selects
from mcp_spar.scenarios.model import Rule
from mcp_spar.server.state import State


class Firing(msgspec.Struct, frozen=True):
    index: int
    rule: Rule


class RuleEngine:
    """The first matching rule wins, but every rule counts the requests that it selects."""

    def __init__(self, rules: Sequence[Rule], state: State, ids: Sequence[str] = ()) -> None:
        """Engines share the count of a rule through `state` if they give it the same id."""
        self.rules = tuple(rules)
        self._state = state
        self.ids = list(ids) or [
            f"{index}:{zlib.crc32(encode(rule)):08x}" for index, rule in enumerate(rules)
        ]

    def forget_other_counts(self) -> None:
        """Drops the counts of the rules that this engine's have replaced."""
        with self._state.edit() as state:
            counts = state.get("counts", {})
            state["counts"] = {key: counts[key] for key in self.ids if key in counts}

    def match(self, seen: Seen) -> Firing | None:
        selected = [i for i, rule in enumerate(self.rules) if selects(rule.when, seen)]
        counts = self._count([i for i in selected if self.rules[i].when.is_counted], seen)
        for index in selected:
            if index not in counts or is_due(self.rules[index].when, counts[index]):
                return Firing(index, self.rules[index])
        return None

    def _count(self, indexes: list[int], seen: Seen) -> dict[int, int]:
        if not indexes:
            return {}
        with self._state.edit() as state:
            counts = state.setdefault("counts", {})
            for index in indexes:
                key = self.ids[index]
                counts[key] = max(1, counts.get(key, 0) + (not seen.continues_a_call))
            return {index: counts[self.ids[index]] for index in indexes}
