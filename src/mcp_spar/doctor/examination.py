"""One config file under examination: checked at once, visited later, and then reported."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from mcp_spar.doctor.checks import check_entry, file
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import FileReport
from mcp_spar.doctor.quoting import Quoter
from mcp_spar.doctor.visit import VisitOptions, visit
from mcp_spar.host_configs import places, resolve
from mcp_spar.host_configs.config import Config, ConfigEntry, read_config
from mcp_spar.host_configs.document import ConfigDocument
from mcp_spar.host_configs.model import HostFormat
from mcp_spar.host_configs.render import fields_for
from mcp_spar.host_configs.table import ANY_HOST
from mcp_spar.protocol.target import Target

# More at once would slow each start enough to matter against a host's limit.
MOST_AT_ONCE = 6


class Examination:
    def __init__(self, config: Config, quoter: Quoter, only: Sequence[str] = ()) -> None:
        self.config = config
        self._quoter = quoter
        # All entries are drafted, so that the secrets of all are known.
        drafts = [ExaminedServer(entry, config, quoter) for entry in config.entries]
        self.drafts = [draft for draft in drafts if not only or draft.entry.name in only]
        self._findings = tuple(file.check(config, self.drafts))
        for draft in self.drafts:
            if resolve.is_switched_off(draft.entry, config):
                draft.skip("It is switched off in the file.")
            else:
                file.check_key(draft)
                check_entry(draft)

    @property
    def to_visit(self) -> list[ExaminedServer]:
        return [draft for draft in self.drafts if draft.can_visit]

    def report(self) -> FileReport:
        hide, host = self._quoter.hide, self.config.host
        path = None if self.config.path == Path() else hide(str(self.config.path))
        findings = tuple(replace(f, message=hide(f.message)) for f in self._findings)
        notes = []
        if path and host.is_any:
            notes.append("Several hosts use this shape. Give --host to check by one host's rules.")
        if host.nested_note and any(d.entry.under[1:] == ("servers",) for d in self.drafts):
            notes.append(host.nested_note)
        servers = tuple(draft.report() for draft in self.drafts)
        return FileReport(path, host.name, host.title, findings, tuple(notes), servers)


def config_of(target: Target, host: HostFormat | None) -> Config:
    """Stands in for a file when the server is named on the command line."""
    # The shell has expanded what it would, and a bare command is used just as it is.
    row = host or replace(ANY_HOST, title="a host", styles=())
    fields: dict[str, Any] = fields_for(row, target)
    if host is None and "url" in fields:
        del fields["type"]  # A bare URL selects no transport, so either is right.
    entry = ConfigEntry("server", fields, row.keys[0], Path.cwd())
    return Config(Path(), row, ConfigDocument({}, None), (entry,))


def found_configs(only: HostFormat | None) -> list[Config]:
    """This user's and this project's files that have servers in them, or cannot be read."""
    configs = []
    for path, host in dict(places.existing_files(Path.cwd(), only)).items():
        config = read_config(path, host)
        here = [
            e for e in config.entries if e.under[:1] != ("projects",) or e.project == Path.cwd()
        ]
        if here or (config.document.unreadable and not places.is_unread(path, host)):
            configs.append(replace(config, entries=tuple(here)))
    return configs


async def visit_all(drafts: Sequence[ExaminedServer], options: VisitOptions) -> None:
    slots = asyncio.Semaphore(MOST_AT_ONCE)

    async def one(draft: ExaminedServer) -> None:
        async with slots:
            await visit(draft, options)

    # Unlike gather, a task group waits for each visit to stop its process when one is cancelled.
    try:
        async with asyncio.TaskGroup() as group:
            for draft in drafts:
                group.create_task(one(draft))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
