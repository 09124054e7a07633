"""What is wrong with a config file as a whole: its text, its place, and its top-level key."""

from collections.abc import Iterator, Sequence

from mcp_spar.base.text import some_of
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import Diagnosis, Severity
from mcp_spar.host_configs import places
from mcp_spar.host_configs.config import Config
from mcp_spar.host_configs.quirks import KINDS, Quirk
from mcp_spar.host_configs.table import HOSTS

# Some hosts accept these kinds of quirk. No host accepts any other kind.
_HOST_DEPENDENT = ("bom", "utf-16", "not-utf-8", "comment", "trailing-comma")
_WHOLE_FILE = ("bom", "utf-16")


def check(config: Config, drafts: Sequence[ExaminedServer]) -> Iterator[Diagnosis]:
    by_kind: dict[str, list[Quirk]] = {}
    for quirk in config.document.quirks:
        by_kind.setdefault(quirk.kind, []).append(quirk)
    for kind, quirks in by_kind.items():
        if kind not in config.host.accepts:
            yield _quirk_finding(config, quirks)
    for draft in drafts:
        has_backslash = "\\\\" in repr(draft.entry.fields)
        draft.is_corrected |= any(
            "-for-" in kind or ("backslash" in kind and has_backslash) for kind in by_kind
        )
    host = config.host
    if problem := config.document.unreadable:
        message = f"The file is not valid {(config.document.format or '').upper()} at {problem}."
        yield Diagnosis("config", "error", message, "Correct that place, and run the doctor again.")
    elif not config.entries:
        message = f"The file has no servers under `{'.'.join(host.keys[0])}`."
        fix = "Check that this is the right file. `mcp-spar config HOST` prints a sample entry."
        yield Diagnosis("config", "warning", message, fix)
    elif places.is_unread(config.path, host):
        right = " or ".join(map(str, places.paths_of(host, config.entries[0].project)))
        message = f"{host.title} does not read servers from this file, and does not say so."
        yield Diagnosis("config", "error", message, f"Move them to {right}.")


def check_key(draft: ExaminedServer) -> None:
    if not draft.entry.misplaced:
        return
    under, right = draft.entry.under, draft.host.keys[0]
    path = ".".join(under)
    owners = [host.title for host in HOSTS.values() if host.keys[0] == under and host.places]
    if not under:
        found = "The entry is at the top of the file, with no key around it"
    elif under[-1] == "[]":
        found = "The entry is in a list, not in an object of servers by name"
    elif owners:
        found = f"The entry is under `{path}`, the key of {some_of(owners, 3)}"
    elif len(under) > len(right):
        found = f"The entry is under `{path}`, one wrapper nested in another"
    else:
        found = f"The entry is under `{path}`"
    message = f"{found}, so {draft.title} ignores it."
    draft.corrected(message, f"This file needs it directly under `{'.'.join(right)}`.")


def _quirk_finding(config: Config, quirks: list[Quirk]) -> Diagnosis:
    first, host = quirks[0], config.host
    what, fix = KINDS[first.kind]
    if first.kind in _WHOLE_FILE or "-for-" in first.kind:
        found = f"The file has {what}"
    else:
        others = [str(n) for n in dict.fromkeys(q.line for q in quirks) if n != first.line]
        also = f" (also on line {some_of(others, 5)})" if others else ""
        found = f"At line {first.line}, column {first.column} there is {what}{also}"
    severity: Severity = "warning"
    if first.kind == "duplicate-key":
        effect = "The earlier one is lost"
    elif first.kind in _HOST_DEPENDENT and first.kind not in host.refuses:
        effect = f"Some hosts refuse such a file; whether {host.title} does is not verified"
    else:
        severity, effect = "error", f"That makes {host.title} refuse the file, with all its servers"
    return Diagnosis("config", severity, f"{found}. {effect}.", fix)
