"""Finds the two neighbouring releases of a client between which a cell's findings changed."""

import re
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from mcp_spar.base.errors import InputError, WorkError, unknown_name
from mcp_spar.clients.registry import client_names, make_client
from mcp_spar.judge.finding import Finding
from mcp_spar.judge.judged import Judged
from mcp_spar.judge.verdicts import judge
from mcp_spar.records.record import Record
from mcp_spar.runner.plan import Case, Cell
from mcp_spar.runner.pool import prepare_clients, run_cells, try_healthy_server


class Release(msgspec.Struct, frozen=True):
    """`problem` says why it could not be installed or driven, if it could not."""

    version: str
    findings: tuple[Finding, ...] = ()
    problem: str | None = None

    @property
    def behaviour(self) -> set[tuple[str, str]]:
        """What is compared. A reason is not, since it holds ports, times and the client's words."""
        return {(found.cause, found.verdict) for found in self.findings}


class Bisection(msgspec.Struct, frozen=True):
    """If the findings never `changed`, `before` and `after` are the two ends."""

    before: Release
    after: Release
    skipped: list[Release]

    @property
    def changed(self) -> bool:
        return self.before.behaviour != self.after.behaviour

    @property
    def skipped_between(self) -> list[str]:
        """The skipped releases in which the change may have come."""
        low, high = sorted(_order(end.version) for end in (self.before, self.after))
        return [r.version for r in self.skipped if low < _order(r.version) < high]


async def bisect(
    name: str, ends: tuple[str, str], case: Case, transport: str, note: Callable[[str], None]
) -> Bisection:
    async def examine(version: str) -> Release:
        release = await _examine(name, version, case, transport, note)
        said = {f"{found.id} is {found.verdict}" for found in release.findings}
        outcome = "skipped" if release.problem else ", ".join(sorted(said)) or "no finding"
        note(f"{version}: {outcome}")
        return release

    return await narrow(await releases_between(name, *ends), examine)


async def releases_between(name: str, first: str, last: str) -> list[str]:
    """Both ends and the final releases between them, from `first` to `last`."""
    if name not in client_names():
        if re.search("[@=]", name):
            raise InputError(f"--client {name}: give only the name. --from and --to are versions.")
        raise InputError(unknown_name("client", name, client_names()))
    clients = [make_client(f"{name}@{version}") for version in (first, last)]
    lists: dict[str, list[str]] = {}
    for client in clients:  # A client may have moved to another package between the two.
        if client.installer is None:
            raise InputError(f"{name} is not installed from a registry, so it has no releases.")
        package = client.installer.packages[0].removesuffix(client.version)
        if package not in lists:
            lists[package] = await client.installer.releases()
        if client.version not in lists[package]:
            raise InputError(f"{name} has no release {client.version}. Check --from and --to.")
    first, last = (client.version for client in clients)
    if first == last:
        raise InputError("--from and --to name the same release. Give two.")
    low, high = sorted(map(_order, (first, last)))
    listed = {version for versions in lists.values() for version in versions}
    inner = [v for v in listed if re.fullmatch(r"[\d.]+", v) and low < _order(v) < high]
    return [first, *sorted(inner, key=_order, reverse=_order(first) > _order(last)), last]


async def narrow(
    versions: Sequence[str], examine: Callable[[str], Awaitable[Release]]
) -> Bisection:
    async def examine_end(version: str) -> Release:
        if (end := await examine(version)).problem:
            raise WorkError(f"{version} cannot be run, so choose another end. {end.problem}")
        return end

    before, after = await examine_end(versions[0]), await examine_end(versions[-1])
    between, skipped = list(versions[1:-1]), []
    while between and before.behaviour != after.behaviour:
        release = await examine(between.pop(middle := len(between) // 2))
        if release.problem:
            skipped.append(release)
        elif release.behaviour == before.behaviour:
            before, between = release, between[middle:]
        else:
            after, between = release, between[:middle]
    return Bisection(before, after, sorted(skipped, key=lambda r: versions.index(r.version)))


async def _examine(
    name: str, version: str, case: Case, transport: str, note: Callable[[str], None]
) -> Release:
    client = make_client(f"{name}@{version}")
    problem = (await prepare_clients([client], note)).get(client)
    if problem is None and not client.needs_trial:
        problem = await try_healthy_server(client)
    if problem is not None:
        await client.close()
        return Release(version, problem=problem)
    records: list[Record] = []
    await run_cells([Cell(client, case, transport)], {}, lambda c, r: records.append(c.sealed(r)))
    if (cell := judge(records[0])).verdict == "inconclusive":
        reasons = (check.reason for check in cell.checks if check.verdict == "inconclusive")
        return Release(version, problem=cell.reason or next(reasons, "It was inconclusive."))
    return Release(version, tuple(_findings(cell)))


def _findings(cell: Judged) -> list[Finding]:
    if cell.verdict == "n/a":
        return [Finding("n/a", cell.reason or "", cause="n/a", id="the cell")]
    checks = {
        c.cause: c for c in reversed(cell.own_checks) if c.verdict in ("fail", "warn", "info")
    }
    return list(checks.values())


def _order(version: str) -> tuple[tuple[int, ...], bool]:
    """A pre-release comes before the release of its number."""
    number = re.match(r"\d+(?:\.\d+)*", version)
    digits = number[0] if number else "0"
    return tuple(map(int, digits.split("."))), digits == version
