from typing import Annotated

from msgspec import Meta

from mcp_spar.faults.base import IndependentFault


class Delay(IndependentFault, frozen=True, tag="delay"):
    """Waits `seconds` first.

    A request that is cancelled meanwhile gets no reply, unless `ignore_cancel` is true.
    """

    at_start = True
    only_waits = True

    seconds: Annotated[float, Meta(ge=0, le=86_400)]
    ignore_cancel: bool = False

    def pause(self) -> float:
        return self.seconds

    def survives_cancellation(self) -> bool:
        return self.ignore_cancel
