from mcp_spar.faults.base import Cue, IndependentFault, in_place_of_reply
from mcp_spar.faults.plan import Hang, Plan, Write, is_response


class Silence(IndependentFault, frozen=True, tag="silence"):
    """Never answers. The connection stays open, and other requests are served."""

    refuses = True
    withholds_reply = True
    keeps_other_output = True

    def on_wire(self, plan: Plan, cue: Cue) -> Plan:
        others = [s for s in plan if not (isinstance(s, Write) and is_response(s.message))]
        # What other faults send still goes out, which over HTTP opens a stream.
        said = any(isinstance(step, Write) for step in others)
        return [*(others if said else in_place_of_reply(plan, cue)), Hang()]
