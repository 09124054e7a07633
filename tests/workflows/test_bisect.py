"""Halving a list of releases, some of which cannot be run."""

import pytest

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.clients.install import PipInstaller
from mcp_spar.judge.finding import Finding
from mcp_spar.workflows.bisect import Release, narrow, releases_between

CRASH = Finding("fail", "It crashed.", cause="no-crash", id="no-crash")


async def narrowed(history):
    """Each letter is a release: `c` crashes, `.` is sound and `x` will not install."""
    tried = []

    async def examine(version):
        tried.append(version)
        letter = history[int(version)]
        return Release(version, (CRASH,) * (letter == "c"), "no wheel" if letter == "x" else None)

    return await narrow([str(n) for n in range(len(history))], examine), tried


@pytest.mark.parametrize(
    ("history", "before", "after", "skipped"),
    [
        (".c", "0", "1", []),
        ("ccccc...", "4", "5", []),
        (".......c", "6", "7", []),
        ("...xxccc", "2", "5", ["3", "4"]),
        (".xxxc", "0", "4", ["1", "2", "3"]),
    ],
)
async def test_it_finds_the_neighbours_and_names_what_it_skipped(history, before, after, skipped):
    found, _ = await narrowed(history)
    assert (found.before.version, found.after.version, found.changed) == (before, after, True)
    assert [release.version for release in found.skipped] == skipped


async def test_only_skipped_releases_between_the_two_can_hold_the_change():
    found, _ = await narrowed("....x..xc")
    assert ([release.version for release in found.skipped], found.skipped_between) == (
        ["4", "7"],
        ["7"],
    )


async def test_a_hundred_releases_take_nine_tries():
    found, tried = await narrowed("." * 37 + "c" * 63)
    assert (found.after.version, len(tried) <= 9) == ("37", True)


async def test_ends_that_do_not_differ_are_all_that_is_tried():
    found, tried = await narrowed("..c..")
    assert (found.changed, tried) == (False, ["0", "4"])


async def test_an_end_that_cannot_be_run_is_an_error():
    with pytest.raises(WorkError, match=r"0 cannot be run, so choose another end\. no wheel"):
        await narrowed("x.c")


@pytest.fixture
def registry(monkeypatch):
    async def releases(self):
        return ["2.0.0", "1.10.0", "1.9.1", "2.0.0rc1", "1.9.0", "1.2.0"]

    monkeypatch.setattr(PipInstaller, "releases", releases)


async def test_releases_are_in_numeric_order_without_pre_releases(registry):
    between = ["1.9.0", "1.9.1", "1.10.0", "2.0.0"]
    assert await releases_between("python-sdk", "1.9.0", "2.0.0") == between
    assert await releases_between("python-sdk", "2.0.0", "1.9.0") == between[::-1]


async def test_an_end_that_was_never_released_is_refused(registry):
    with pytest.raises(InputError, match=r"python-sdk has no release 1\.9\.7"):
        await releases_between("python-sdk", "1.9.7", "2.0.0")


async def test_a_client_with_a_version_is_refused():
    with pytest.raises(InputError, match="give only the name"):
        await releases_between("go-sdk@1.8.0", "1.8.0", "1.9.1")
