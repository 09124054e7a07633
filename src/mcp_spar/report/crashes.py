"""How a client crashed, for every format."""

import re

import msgspec

from mcp_spar.records.record import Record, StepRecord

# The first release recorded an exit only in these words.
_OLD_EXIT = re.compile(r"(?:The client's process|The host) \w+(?: with code (-?\d+))?\W*")
_PANIC = re.compile(r"^panic: |^thread .* panicked at ")


class Crash(msgspec.Struct, frozen=True):
    """`how` is a sentence that says whether the client exited or raised."""

    how: str
    traceback: str

    def last_lines(self, count: int) -> list[str]:
        """The end of the traceback, or its start where the error comes before the frames."""
        lines = [line.rstrip() for line in self.traceback.splitlines() if line.strip()]
        frames = [n for n, line in enumerate(lines) if line.lstrip().startswith("at ")]
        start = max(min(len(lines) - count, frames[0] - 2 if frames else len(lines)), 0)
        start = next((n for n, line in enumerate(lines) if _PANIC.search(line)), start)
        more = ["..."] * (start + count < len(lines))
        return ["..."] * bool(start) + [line[:300] for line in lines[start : start + count]] + more


def crash_in(record: Record, done: StepRecord) -> Crash | None:
    """The crash in this step. One after the last answer belongs to the last step."""
    answer = next((a for a in done.answer.answers if a.outcome == "crash"), done.answer)
    details, said = {**answer.details, **done.answer.details}, answer.seen or answer.told_user or ""
    if done.outcome != "crash":
        late = [ending for ending in record.endings if ending.crash]
        if not late or done is not record.steps[-1]:
            return None
        how = "The client crashed after its last answer."
        return Crash(how, str(late[0].details.get("traceback") or late[0].crash))
    code, traceback = details.get("exit_code"), str(details.get("traceback") or said)
    if "ended" not in details and (old := _OLD_EXIT.match(said)):
        code, traceback = old[1], said[old.end() :]
    elif details.get("ended") != "exited":
        return Crash(
            "The client raised an exception that a try around the call cannot catch.", traceback
        )
    with_code = "" if code is None else f" with code {code}"
    return Crash(f"The client's process exited{with_code}.", traceback)
