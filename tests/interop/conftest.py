"""Interop tests start other people's programs, so they refuse to run with a way out."""

import shutil
import socket

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session", autouse=True)
def only_loopback():

    up = [name for name, link in psutil.net_if_stats().items() if link.isup]
    families = (socket.AF_INET, socket.AF_INET6)
    addressed = [
        name
        for name in up
        if name != "lo" and any(a.family in families for a in psutil.net_if_addrs().get(name, ()))
    ]
    if addressed:
        pytest.fail(
            f"This network has more than loopback ({', '.join(addressed)}). "
            "Run `make interop`, or put scripts/loopback-only before the command.",
            pytrace=False,
        )


# A wider scope would keep Playwright's event loop running under the async tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def tab(browser):
    """A page with storage of its own. An error in its scripts fails the test."""
    errors = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        yield context.new_page()
    assert errors == []
