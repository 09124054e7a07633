"""The simulator's fault modes, and the mode that each caller has selected."""

import msgspec

from mcp_spar.base.errors import InputError, unknown_name

MODES = ("none", "latency", "malformed", "outage", "reset", "error", "empty")
DEFAULT_SECONDS = 3.0
_LONGEST_SECONDS = 3600
_CALLERS = 1_000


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


HEALTHY = Mode("none")


class ModeSwitch:
    """A mode for everyone, and one for each caller that chose its own.

    The cells of a run may share a simulator, and must not switch each other's faults.
    """

    def __init__(self, mode: Mode) -> None:
        self._shared = mode
        self._own: dict[str, Mode] = {}

    def mode_for(self, caller: str | None) -> Mode:
        return self._own.get(caller or "", self._shared)

    def switch(self, caller: str | None, mode: Mode) -> None:
        """Sets one caller's mode, or with no `caller` the mode of all callers."""
        if not caller:
            self._shared, self._own = mode, {}
            return
        self._own.pop(caller, None)
        self._own[caller] = mode
        if len(self._own) > _CALLERS:
            del self._own[next(iter(self._own))]
