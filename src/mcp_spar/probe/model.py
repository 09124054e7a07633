"""A capability report as frozen values, in the shape of `probe --json`."""

from typing import Literal

from msgspec import Struct

FORMAT = 1

Result = Literal["yes", "partial", "no", "unknown"]


class FeatureRow(Struct, frozen=True, omit_defaults=True):
    """`excerpt` is the outline of the message that the evidence rests on."""

    result: Result
    evidence: str
    excerpt: str = ""


class Capabilities(Struct, frozen=True, kw_only=True):
    """`clients` holds the names that clients gave, and `declared` what came of each capability."""

    clients: list[str] = []
    eras: list[str] = []
    revisions: list[str] = []
    transports: list[str] = []
    declared: dict[str, str] = {}
    features: dict[str, FeatureRow]


class HandResult(Capabilities, frozen=True, kw_only=True):
    """The report of a test that a person or an assistant drove. `mcp_spar` is our version."""

    format: int = FORMAT
    driven: str = "hand"
    client: str
    tester: str
    date: str
    mcp_spar: str = ""
