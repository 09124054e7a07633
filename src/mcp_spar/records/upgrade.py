"""Reads what earlier releases stored. No other module knows an old form."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mcp_spar.base.redaction import Redactor
from mcp_spar.clients.answer import Answer, Crash
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.model_apis.media import Attachment
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.records.record import Record
from mcp_spar.records.redaction import redacted

# A sign in the first bytes of each file that a run or a check wrote.
_SIGNS = {
    "results.json": b'"complete":',
    "report.html": b'data-generator="mcp-spar"',
    "check.json": b'"server": {',
    "check.md": b"## mcp-spar check ",
    "check.html": b"mcp-spar check</title>",
    "junit.xml": b'<testsuites name="mcp-spar check"',
}
# Early releases recorded an attachment and an exit only in these words.
_ATTACHMENT = re.compile(r"\[\w+ attached: ([^\]]*)\] ([A-Za-z0-9+/=_-]*)(\.\.\.)?")
_EXIT = re.compile(r"(?:The client's process|The host) \w+(?: with code (-?\d+))?\W*")


def files_of_unlisted_folder(folder: Path) -> list[str]:
    """Our files in a run's folder whose `run.json` does not list them."""
    files = {name: folder / name for name in _SIGNS if (folder / name).is_file()}
    return [name for name, file in files.items() if _SIGNS[name] in file.read_bytes()[:1000]]


def upgraded(record: Record) -> Record:
    """The record as this release would have saved it, as far as it tells."""
    if record.is_exact:
        return record
    if "note" not in record.settings and record.traits.has_user and record.client in client_names():
        if note := make_client(record.client).settings.get("note"):
            record.settings["note"] = note
    for step in record.steps:
        for answer in (step.answer, *step.answer.answers):
            _upgrade_answer(answer, record)
    if "--timeout" in record.repeat[:-1]:
        with suppress(ValueError):
            record.window = float(record.repeat[record.repeat.index("--timeout") + 1])
    record.has_upstream = any(word in ("--upstream", "--") for word in record.repeat)
    # Early releases left secrets in the command, the scenario and the client's stderr.
    outline = msgspec.structs.replace(record, trace=[], steps=[])
    return record if redacted(outline, Redactor()) == outline else redacted(record, Redactor())


def is_same_cell(old: Record, blank: Record) -> bool:
    """For a record of the first release, which saved no digest of its inputs."""
    fields = ("client_label", "repeat", "settings", "definition")
    return all(encode(getattr(old, name)) == encode(getattr(blank, name)) for name in fields)


def _upgrade_answer(answer: Answer, record: Record) -> None:
    answer.api = answer.api or str(record.settings.get("api", ""))
    if found := _ATTACHMENT.findall(answer.seen):
        facts = answer.attachments or [Attachment.of(kind, data) for kind, data, _ in found]
        answer.attachments = [
            replace(known, data=data, is_shortened=bool(dots))
            for known, (_, data, dots) in zip(facts, found, strict=False)
        ]
    said = answer.seen or answer.told_user or ""
    if answer.outcome == "crash" and answer.crash is None and (ended := _EXIT.match(said)):
        answer.crash = Crash("exited", int(ended[1]) if ended[1] else None, said[ended.end() :])
