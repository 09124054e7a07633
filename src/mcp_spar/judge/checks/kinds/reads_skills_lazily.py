"""No file of a skill is read before it is needed. It counts from the start of the cell."""

from mcp_spar.base.text import some_of
from mcp_spar.judge.checks.base import Check
from mcp_spar.judge.checks.evidence import Evidence
from mcp_spar.judge.finding import Basis, Finding
from mcp_spar.protocol.skills import SKILLS_URL, entries_in
from mcp_spar.protocol.values import objects_at, text_at


def judge(step: Evidence) -> Finding | None:
    entries = [entry for sent in step.so_far for entry in entries_in(sent.result)]
    files = {text_at(file, "uri") for entry in entries for file in objects_at(entry, "resources")}
    if not files:
        return Finding("inconclusive", "It got the entry of no skill.")
    needed = {recorded.step.read for recorded in (*step.earlier, step.recorded)}
    read = (text_at(sent.params, "uri") for sent in step.so_far if sent.method == "resources/read")
    if early := [uri for uri in dict.fromkeys(read) if uri in files - needed]:
        reason = f"The server listed its skills. The client read {some_of(early, 3)} unasked."
        return Finding("fail", reason)
    return Finding("pass", "It read no file of a skill before it was needed.")


CHECK = Check(judge, Basis("MUST", f"{SKILLS_URL}#lazy-retrieval"), trigger="said")
