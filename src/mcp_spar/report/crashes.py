"""How a client crashed, for every format."""

import re

import msgspec

from mcp_spar.clients.answer import Crash
from mcp_spar.records.record import Record, StepRecord

_PANIC = re.compile(r"^panic: |^thread .* panicked at ")


class CrashReport(msgspec.Struct, frozen=True):
    """`how` is a sentence that says whether the client exited or raised."""

    how: str
    traceback: str

    def last_lines(self, count: int) -> list[str]:
        """The end of the traceback, or its start where the error comes before the frames."""
        lines = [line.rstrip() for line in self.traceback.splitlines() if line.strip()]
        frames = [n for n, line in enumerate(lines) if line.lstrip().startswith("at ")]
        start = max(min(len(lines) - count, frames[0] - 2 if frames else len(lines)), 0)
        start = next((n for n, line in enumerate(lines) if _PANIC.search(line)), start)
        more = ["..."] if start + count < len(lines) else []
        return (
            (["..."] if start else [])
            + [line[:300] for line in lines[start : start + count]]
            + more
        )


def crash_in(record: Record, recorded: StepRecord) -> CrashReport | None:
    """The crash in this step. One after the last answer belongs to the last step."""
    answer = next((a for a in recorded.answer.answers if a.outcome == "crash"), recorded.answer)
    if recorded.outcome != "crash":
        late = [ending for ending in record.endings if ending.crash]
        if not late or recorded is not record.steps[-1]:
            return None
        traceback = late[0].details and late[0].details.traceback
        return CrashReport(
            "The client crashed after its last answer.", traceback or str(late[0].crash)
        )
    crash = recorded.answer.crash or answer.crash or Crash()
    traceback = crash.traceback or answer.seen or answer.told_user or ""
    if crash.ended != "exited":
        how = "The client raised an exception that a try around the call cannot catch."
        return CrashReport(how, traceback)
    with_code = "" if crash.exit_code is None else f" with code {crash.exit_code}"
    return CrashReport(f"The client's process exited{with_code}.", traceback)
