"""`ISSUE.md`: the finding, worded for the client's maintainers."""

import platform
import re
import shlex

from mcp_spar.base.text import excerpt, printable
from mcp_spar.base.version import VERSION
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.impact import IMPACTS
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.triggers import trigger_of
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.report.markdown import escape
from mcp_spar.trace.render import transcript
from mcp_spar.workflows.repro.client_files import PORT, ClientFiles
from mcp_spar.workflows.repro.own_client import TEST_FILE

_SHOWN_CHARACTERS = 1500
_SHOWN_LINES = 30


def issue_text(cell: Judged, finding: Finding, client: ClientFiles, obstacle: str | None) -> str:
    """`obstacle` says why there is no server.py, if there is none."""
    record, scenario = cell.record, cell.scenario
    name = escape(f"{record.client} {record.version}".strip())
    facts = {
        "Client": name,
        "Versions": escape(", ".join(client.versions)),
        "Protocol": escape(f"{cell.revision or 'no revision was agreed'}, over {record.transport}"),
        "System": f"{platform.system()} {platform.machine()}",
        "Impact": f"`{finding.impact}`: {IMPACTS[finding.impact]}",
        "Basis": f"[{finding.level}]({finding.link})" if finding.link else finding.level,
        "Found by": f"mcp-spar {VERSION}, check `{finding.id}` ({finding.verdict})",
    }
    parts = [f"# {name}: {escape(_title(cell, finding))}", escape(scenario.description)]
    parts.append("\n".join(f"- **{label}:** {value}" for label, value in facts.items() if value))
    parts += ["## Sent", *_sent(cell, finding)]
    expected = scenario.good_client or "All that the server sent arrives unchanged."
    parts += ["## Expected", escape(expected)]
    parts += ["## Got", escape(finding.reason), *_got(cell, finding)]
    parts += ["## To reproduce", *_how(cell, client, obstacle)]
    if scenario.links:
        parts += ["## See also", "\n".join(f"- {_link(link)}" for link in scenario.links)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _title(cell: Judged, finding: Finding) -> str:
    """What the client did. The scenario's name stands for the trigger, which could fill a title."""
    did = finding.reason
    if finding.position is not None:
        trigger = trigger_of(cell.evidence(cell.record.steps[finding.position]))
        did = did.removeprefix(trigger.sentence).strip()
    return f"{excerpt(did.removesuffix('.'), 110)} ({cell.record.scenario})"


def _sent(cell: Judged, finding: Finding) -> list[str]:
    entries = cell.traffic.entries
    if finding.position is not None:
        recorded = cell.record.steps[finding.position]
        during = cell.evidence(recorded).during
        own = entries[
            min([recorded.first_entry, *(e.position for e in during)]) : recorded.end_entry
        ]
        # A step may suffer from what went before it, and then has little of its own to show.
        entries = (
            own if any(exchange.fault for exchange in during) else entries[: recorded.end_entry]
        )
    lines = transcript(entries).splitlines()
    left_out = [f"({len(lines) - _SHOWN_LINES} earlier lines)"] if len(lines) > _SHOWN_LINES else []
    return [_fenced("\n".join(left_out + lines[-_SHOWN_LINES:]), limit=None)]


def _got(cell: Judged, finding: Finding) -> list[str]:
    parts = []
    for difference in [d for d in cell.differences if d.cause == finding.cause][:1]:
        shown = difference.as_json()
        place = " at ".join(filter(None, [difference.part, difference.path]))
        parts += [f"The {escape(place)}, as it was sent:", _value(shown["sent"])]
        parts += ["As it arrived:", _value(shown["got"])]
    if finding.position is not None and not parts:
        answer = cell.record.steps[finding.position].answer
        said = {f"The {cell.record.traits.audience} got:": answer.seen}
        said |= {"The user was told:": answer.told_user or ""}
        said |= {"The traceback:": (answer.crash and answer.crash.traceback) or ""}
        parts += [part for label, text in said.items() if text for part in (label, _fenced(text))]
    return parts


def _link(link: str) -> str:
    return link if re.fullmatch(r"https://[\w./#?=&%-]+", link, re.ASCII) else escape(link)


def _value(value: object) -> str:
    if value is None:
        return "Nothing."
    return _fenced(value) if isinstance(value, str) else _fenced(encode(value).decode(), "json")


def _how(cell: Judged, client: ClientFiles, obstacle: str | None) -> list[str]:
    is_http = cell.record.transport == "http"
    if TEST_FILE in client.files:
        alone = "`server.py` gives the same replies with only the standard library."
        return [
            "Run these where the program's command works. THIS_FOLDER is the one with this file.",
            _fenced("\n".join(client.run), "sh"),
            "" if obstacle else alone,
        ]
    if obstacle is not None:
        run = f"mcp-spar run scenario.json --client {shlex.quote(cell.record.client_label)}"
        serve = "mcp-spar serve scenario.json" + (f" --http {PORT}" if is_http else "")
        return [
            f"This case cannot stand alone: {obstacle} `scenario.json` has it for mcp-spar.",
            _fenced(
                f"{run} --transport {cell.record.transport}\n{serve}  # to try it by hand", "sh"
            ),
        ]
    commands = client.install + ([f"python server.py {PORT} &"] if is_http else []) + client.run
    numbered = "\n".join(f"{number}. {words}" for number, words in enumerate(client.words, 1))
    return [
        "`server.py` needs only the standard library. It gives its replies in turn, so start "
        "it afresh for each try. The client was run against it, and showed this same finding.",
        _fenced("\n".join(commands), "sh") if commands else "",
        numbered,
    ]


def _fenced(text: str, language: str = "text", limit: int | None = _SHOWN_CHARACTERS) -> str:
    if limit is not None and len(text) > limit:
        text = (
            f"{text[: limit // 2]}\n[{len(text) - limit:,} more characters]\n{text[-limit // 2 :]}"
        )
    text = printable(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
