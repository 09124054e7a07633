"""Interop tests start other people's programs, so they refuse to run with a way out."""

import socket

import psutil
import pytest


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
