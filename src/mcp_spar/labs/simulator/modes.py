"""The simulator's fault modes."""

import msgspec

from mcp_spar.base.errors import InputError, unknown_name

MODES = ("none", "latency", "malformed", "outage", "reset", "error", "empty")
DEFAULT_SECONDS = 3.0
_LONGEST_SECONDS = 3600


class Mode(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`seconds` is the delay of `latency`, and None for the others."""

    mode: str
    seconds: float | None = None

    def checked(self) -> "Mode":
        if self.mode not in MODES:
            raise InputError(unknown_name("fault mode", self.mode[:80], MODES))
        if self.mode != "latency":
            if self.seconds is not None:
                raise InputError("Only the fault mode latency takes seconds. Leave them out.")
            return self
        seconds = DEFAULT_SECONDS if self.seconds is None else self.seconds
        if not 0 <= seconds <= _LONGEST_SECONDS:
            raise InputError(f"The latency must be from 0 to {_LONGEST_SECONDS} seconds.")
        return Mode(self.mode, seconds)
