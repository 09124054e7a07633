"""The saved evidence of one cell. Fields are only ever added, with defaults, so old runs open."""

from pathlib import Path

import msgspec

from mcp_spar.base.errors import InputError
from mcp_spar.clients.answer import Answer, Ending
from mcp_spar.clients.traits import Traits, traits_of
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.model import Step

FORMAT = 1


def refuse_newer_format(data: object, path: Path, advice: str = "Upgrade mcp-spar.") -> None:
    version = data.get("format") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path} has format {version}, newer than {FORMAT}. {advice}")


class StepRecord(msgspec.Struct, kw_only=True):
    """One step and what came of it. Its share of the trace is `trace[first_entry:end_entry]`.

    `number` counts the scenario's steps from 1. It is 0 for the connect and list that open every
    conversation, unless the scenario has them as steps of its own. `asked` has the arguments of
    each of its calls, where they are not the step's own because a placeholder was filled in.

    `busy` is the part of `seconds` in which the client was working or `starved` of a core. It does
    not count against it. `overdue` is how far it overran the default window, whatever `--timeout`.
    """

    number: int
    step: Step
    answer: Answer
    started: float = 0.0
    seconds: float = 0.0
    window: float = 0.0
    busy: float = 0.0
    starved: float = 0.0
    overdue: float = 0.0
    first_entry: int = 0
    end_entry: int = 0
    asked: list[Json] = []

    @property
    def outcome(self) -> str:
        return self.answer.outcome


class Record(msgspec.Struct, kw_only=True):
    """`skipped` says why the cell does not apply, and `problem` why it could not be run.

    `definition` is the scenario as served; `repeat` is the command that runs this cell again.
    `window` is the time that the client had for each step.
    `leftovers` counts the stdio servers that were still running after the client had gone.
    `inputs` is a digest of all that went into the cell, by which `run --resume` knows it again.

    A record `is_exact` if redaction has changed none of its findings. Where redaction would have,
    `judgement` has the findings of what really happened.
    """

    format: int = FORMAT
    client: str
    version: str
    kind: str
    scenario: str
    transport: str
    groups: list[str] = []
    shaping: list[str] = []
    started: float = 0.0
    seconds: float = 0.0
    repeat: list[str] = []
    settings: Json = {}
    definition: Json = {}
    skipped: str | None = None
    problem: str | None = None
    steps: list[StepRecord] = []
    endings: list[Ending] = []
    leftovers: int = 0
    trace: list[Json] = []
    inputs: str = ""
    neighbour_trace: list[Json] = []
    window: float | None = None
    has_upstream: bool = False
    is_exact: bool = False
    judgement: Json | None = None
    # What passed between a bridge and the clients in front of it. Each `pid` is one of those.
    front_trace: list[Json] = []

    def as_json(self) -> Json:
        """The stored form."""
        fields: Json = msgspec.to_builtins(self)
        for stored, step in zip(fields["steps"], self.steps, strict=True):
            stored["answer"] = step.answer.as_json()
        return fields

    @property
    def traits(self) -> Traits:
        return traits_of(self.kind)

    @property
    def client_label(self) -> str:
        return f"{self.client}@{self.version}" if self.version else self.client

    @property
    def scenario_label(self) -> str:
        return " ".join((self.scenario, *self.shaping))
