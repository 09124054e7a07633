"""Stands in for the browser of a user who signs in. It never leaves loopback."""

from urllib.parse import urljoin, urlsplit

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_MOST_REDIRECTS = 5
_SECONDS = 20


async def approve(url: str) -> str | None:
    """Follows an authorization URL to the host's callback. Says why if it never gets there."""
    import aiohttp

    first = urlsplit(url).netloc
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_SECONDS)) as browser:
        for _ in range(_MOST_REDIRECTS):
            place = urlsplit(url)
            if place.scheme != "http" or place.hostname not in _LOOPBACK:
                return (
                    f"The sign-in led to {place.scheme}://{place.hostname}, and was not followed."
                )
            try:
                async with browser.get(url, allow_redirects=False) as page:
                    text = await page.text(errors="replace")
            except (aiohttp.ClientError, TimeoutError):
                return f"The browser got no answer from {place.netloc}."
            if place.netloc != first:
                return None
            if "Location" not in page.headers:
                return f"The browser stopped at HTTP {page.status}: {text[:300]}"
            url = urljoin(url, page.headers["Location"])
    return "The browser was redirected too many times."
