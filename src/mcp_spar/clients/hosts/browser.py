"""Stands in for a user who signs in, and for their browser. It never leaves loopback."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from mcp_spar.clients.base import ClientUnusable
from mcp_spar.process.child import Child, Output

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MOST_REDIRECTS = 5
_SECONDS = 20
_CALLBACK_TRIES = 40
_OPENERS = ("open", "xdg-open")
_OPENED = "opened-urls"
_QUESTION = "[Y/n]"
_AUTHORIZATION_URL = re.compile(r"(http://\S+[?&]response_type=code\S*)\s")
_QUOTED_CHARACTERS = 400


class SignInFailed(Exception):
    """The message is what the user would have seen."""


class _NoAnswer(SignInFailed):
    pass


def without_browser(home: Path, env: Mapping[str, str]) -> dict[str, str]:
    """`env`, changed so that a host which opens a URL only notes it in the fresh home."""
    folder = home / "bin"
    folder.mkdir(exist_ok=True)
    for name in _OPENERS:
        (folder / name).write_text(f'#!/bin/sh\necho "$@" >> "$HOME/{_OPENED}"\n')
        (folder / name).chmod(0o700)
    path = os.pathsep.join((str(folder), env["PATH"]))
    return {**env, "PATH": path, "BROWSER": str(folder / _OPENERS[0])}


async def approve(url: str) -> str:
    """Follows an authorization URL, and returns the address to which it sends the user back."""
    server = urlsplit(url).netloc
    for _ in range(_MOST_REDIRECTS):
        status, location, text = await visit(url)
        if location is None:
            raise SignInFailed(f"The browser stopped at HTTP {status}: {text[:_QUOTED_CHARACTERS]}")
        if urlsplit(url := urljoin(url, location)).netloc != server:
            return url
    raise SignInFailed("The browser was redirected too many times.")


async def return_to(callback: str) -> None:
    """Visits the host's callback. A host may give out its URL just before it listens there."""
    for _ in range(_CALLBACK_TRIES):
        with suppress(_NoAnswer):
            await visit(callback)
            return
        await asyncio.sleep(0.25)
    raise ClientUnusable(f"Nothing answered at its callback, {urlsplit(callback).netloc}.")


async def visit(url: str) -> tuple[int, str | None, str]:
    """A page's status, redirect and text."""
    import aiohttp

    place = urlsplit(url)
    if place.scheme != "http" or place.hostname not in _LOOPBACK:
        raise SignInFailed(f"The sign-in led to {place.scheme}://{place.hostname}; not followed.")
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_SECONDS)) as browser,
            browser.get(url, allow_redirects=False) as page,
        ):
            return page.status, page.headers.get("Location"), await page.text(errors="replace")
    except (aiohttp.ClientError, TimeoutError):
        raise _NoAnswer(f"The browser got no answer from {place.netloc}.") from None


class Browser:
    """Follows each authorization URL that a host prints or opens, once."""

    def __init__(self, home: Path) -> None:
        self._opened = home / _OPENED
        self._followed: set[str] = set()

    async def follow_new_urls(self, printed: str) -> None:
        with suppress(OSError):
            printed += self._opened.read_text("utf-8", "replace")
        for url in set(_AUTHORIZATION_URL.findall(printed)) - self._followed:
            if len(self._followed) < _MOST_REDIRECTS:
                self._followed.add(url)
                await return_to(await approve(url))


async def follow_sign_in(child: Child, home: Path) -> str:
    """Sees a host's sign-in command to its end, agreeing to what it asks. Returns its output."""
    output, browser, agreed = Output(), Browser(home), 0
    reading = asyncio.create_task(output.drain(child.stdout))
    try:
        while not await child.wait(0.05):
            said = output.text + child.stderr.text
            if said.count(_QUESTION) > agreed:
                agreed += 1
                child.stdin.write(b"y\n")
            await browser.follow_new_urls(said)
    finally:
        await child.stop()
        reading.cancel()
    return output.text + child.stderr.text
