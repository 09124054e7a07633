"""The table of causes, in `tables/`: each one's grades, sentences and fix."""

import tomllib
from functools import cache
from pathlib import Path

import msgspec


class Cause(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One row. Its texts are templates, which a finding's facts fill in.

    For the client: `verdict`, `impact`, and a `reason` unless the check words that itself. A
    `summary` stands for several findings whose reasons differ.

    For the server's author: `kind`, `severity`, `sentence` and `fix`. A row with no `kind` is no
    concern of theirs. `{hosts}` in the sentence names the hosts, and `detail` follows it for one
    host. `fault` tells two findings at one place apart, in a baseline. A `routine` cause happens to
    most servers.
    """

    verdict: str = ""
    impact: str = "none"
    reason: str = ""
    summary: str = ""
    kind: str = ""
    severity: str = ""
    sentence: str = "{subject}{hosts}: {what}"
    detail: str = ""
    fix: str = ""
    fault: str = ""
    routine: bool = False


@cache
def table() -> dict[str, Cause]:
    """A row that is `like` an earlier one takes the fields that it does not give."""
    files = sorted(Path(__file__).with_name("tables").glob("*.toml"))
    rows = tomllib.loads("\n".join(file.read_text("utf-8") for file in files))
    for name, row in rows.items():
        rows[name] = {**(rows[row.pop("like")] if "like" in row else {}), **row}
    return msgspec.convert(rows, dict[str, Cause])


def cause_named(name: str) -> Cause:
    """`cause:way` names one of several ways in which a cause shows. A check needs no row."""
    return table().get(name) or table().get(name.partition(":")[0], Cause())
