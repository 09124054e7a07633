"""Looks for the transport and the path that do answer. It never leaves the URL's origin."""

from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace
from yarl import URL

from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.explain_http import redirect
from mcp_spar.host_configs import render
from mcp_spar.host_configs.config import URL_KEYS
from mcp_spar.mcp_client import connect, failures
from mcp_spar.mcp_client.http import within_origin
from mcp_spar.protocol.target import HttpTarget

TRY_SECONDS = 5.0
_NAMES = {"http": "Streamable HTTP", "sse": "the old HTTP+SSE transport"}
_Spoken = Literal["http", "sse"]


async def find(
    draft: ExaminedServer, target: HttpTarget, failed: failures.McpFailure, timeout: float | None
) -> HttpTarget | None:
    """Reports and corrects the entry if another way works, and returns that way."""
    if not _may_be_the_address(target, failed):
        return None
    is_redirect = isinstance(failed, failures.Redirected)
    for url in dict.fromkeys(_addresses(target, failed)):
        if url == target.url and (target.transport == "auto" or is_redirect):
            continue
        other: _Spoken = "http" if target.transport == "sse" else "sse"
        way = replace(target, url=url, transport=other if url == target.url else "auto")
        try:
            async with connect(way, timeout=min(timeout or TRY_SECONDS, TRY_SECONDS)) as connection:
                spoken: _Spoken = "sse" if connection.transport == "sse" else "http"
        except failures.McpFailure as refusal:
            # Where a redirect leads to a request to sign in, that is the endpoint.
            asks = isinstance(refusal, failures.HttpStatus) and refusal.status == 401
            if not (asks and is_redirect):
                continue
            spoken = "sse" if target.transport == "sse" else "http"
        _report(draft, target, failed, url, spoken)
        return replace(way, transport=spoken)
    return None


def _may_be_the_address(target: HttpTarget, failed: failures.McpFailure) -> bool:
    if isinstance(failed, failures.HttpStatus):
        # A modern server's JSON-RPC errors have an HTTP status too, but the address is right.
        code = (failed.error or {}).get("code")
        is_modern = isinstance(code, int) and -32022 <= code <= -32020
        is_opening = (
            failed.method in ("initialize", "server/discover") or failed.http_method == "GET"
        )
        return failed.status in (400, 404, 405, 406, 415) and is_opening and not is_modern
    if isinstance(failed, failures.NoAnswer | failures.Disconnected):
        return target.transport == "sse"
    return isinstance(failed, failures.HttpFailure | failures.WrongTransport)


def _addresses(target: HttpTarget, failed: failures.McpFailure) -> Iterator[str]:
    yield target.url
    if not isinstance(failed, failures.HttpFailure):
        return
    url = URL(target.url)
    if isinstance(failed, failures.Redirected) and (onward := within_origin(url, failed.location)):
        yield str(onward)
    bare = url.raw_path.rstrip("/")
    stem = bare.removesuffix("/mcp").removesuffix("/sse")
    paths = [bare if url.raw_path.endswith("/") else f"{bare}/"]
    if not isinstance(failed, failures.Redirected):
        paths += [f"{stem}/mcp", "/mcp", f"{stem}/sse", "/sse", "/"]
    for path in paths:
        if path and path != url.raw_path:
            yield str(url.with_path(path, encoded=True, keep_query=True))


def _report(
    draft: ExaminedServer,
    target: HttpTarget,
    failed: failures.McpFailure,
    url: str,
    spoken: _Spoken,
) -> None:
    host, written = draft.host, str(draft.fields[draft.url_key or "url"])
    if url != target.url:
        # Keep the entry's placeholders where only the end of the path changes.
        old, new = URL(target.url).raw_path.rstrip("/"), URL(url).raw_path
        base, mark, query = written.partition("?")
        is_tail = base.rstrip("/").endswith(old)
        written = base.rstrip("/").removesuffix(old) + new + mark + query if is_tail else url
        draft.fields[draft.url_key or "url"] = written
        if isinstance(failed, failures.Redirected):
            is_followed = failed.status in (307, 308) and within_origin(URL(url), failed.location)
            risk = "Not every host follows that." if is_followed else "A host fails to follow that."
            message = f"{redirect(draft, failed)} {risk}"
            severity: Literal["warning", "error"] = "warning" if is_followed else "error"
        else:
            got = f"HTTP {failed.status}" if isinstance(failed, failures.HttpStatus) else "no MCP"
            message, severity = f"Wrong URL: {target.url} answers with {got}.", "error"
        draft.find("handshake", severity, message, f"Use {written}, which answers.", True)
    if target.transport in ("auto", spoken):
        return
    message = (
        f"Wrong transport: the entry selects {_NAMES[target.transport]}, but the server speaks "
        f"{_NAMES[spoken]}."
    )
    if host.speaks(spoken):
        chosen = render.selecting(host, spoken, written)
        rest = {k: v for k, v in draft.fields.items() if k not in ("type", *URL_KEYS)}
        draft.fields = chosen | rest
        key = next(key for key in chosen if key != "type")
        fix = f'Set "type": "{chosen["type"]}".' if "type" in chosen else f"Give the URL as `{key}`"
        if "type" not in chosen:
            fix += ", with no `type`." if host.types else "."
    else:
        bridge = render.bridged(HttpTarget(written, draft.fields.get(host.headers_key, {})))
        draft.fields = render.fields_for(host, bridge)
        fix = f"{draft.title} cannot speak that. Update the server, or bridge with mcp-remote."
    draft.find("handshake", "error", message, fix, corrects=True)
