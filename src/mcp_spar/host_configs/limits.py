"""Each built-in client's measured limits. `scripts/limits.py` writes the data from saved runs."""

import functools
from pathlib import Path

import msgspec

DATA = Path(__file__).with_name("limits.json")


class SizeLimit(msgspec.Struct, frozen=True):
    """`at` characters are known to arrive whole, and `before` are known not to.

    `instead` is what the model got of the largest that was tried, as the end of a sentence.
    """

    at: int
    before: int
    instead: str


class ClientLimits(msgspec.Struct, kw_only=True):
    """A size is None if nothing was cut. A time, by transport, is None if it never gave up."""

    version: str
    sizes_measured: list[str] = []
    result: SizeLimit | None = None
    description: SizeLimit | None = None
    instructions: SizeLimit | None = None
    schema: SizeLimit | None = None
    startup_seconds: dict[str, float | None] = {}
    call_seconds: dict[str, float | None] = {}


@functools.cache
def measured_limits() -> dict[str, ClientLimits]:
    return msgspec.json.decode(DATA.read_bytes(), type=dict[str, ClientLimits])


def limits_of(client: str) -> ClientLimits | None:
    """For the client's pinned version. None for one that has not been measured."""
    return measured_limits().get(client)
