"""The checks that start nothing. Each leaves the draft corrected for the next."""

from mcp_spar.doctor.checks import command_line, paths, placeholders, program, shape
from mcp_spar.doctor.draft import ExaminedServer

_IN_ORDER = (shape, placeholders, command_line, paths, program)


def check_entry(draft: ExaminedServer) -> None:
    for module in _IN_ORDER:
        if draft.can_visit:
            module.check(draft)
