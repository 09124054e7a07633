"""The token that a sign-in leaves: its file, and its refresh.

It is kept under the server's address, where only the user can read it, and goes to no other server.
"""

import hashlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import aiohttp
import msgspec
from msgspec.structs import replace
from yarl import URL

from mcp_spar.base.errors import WorkError
from mcp_spar.base.files import cache_folder, write_whole
from mcp_spar.base.text import excerpt, printable
from mcp_spar.mcp_client import oauth_metadata
from mcp_spar.mcp_client.trust import trust
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.target import HttpTarget
from mcp_spar.protocol.values import text_at

_REQUEST_SECONDS = 30
# A check of many hosts must not outlast its token.
_SECONDS_OF_MARGIN = 300


class KeptToken(msgspec.Struct, frozen=True, kw_only=True):
    """What a sign-in leaves. `client` is our credentials as the token endpoint's form has them."""

    resource: str
    token_endpoint: str
    client: dict[str, str]
    access_token: str = ""
    refresh_token: str | None = None
    expires_at: float | None = None


def grant_file(target: HttpTarget) -> Path:
    name = hashlib.sha256(target.url.encode(errors="replace")).hexdigest()[:24]
    return cache_folder() / "sign-in" / f"{name}.json"


def keep(path: Path, grant: KeptToken) -> None:
    path.parent.parent.mkdir(parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    write_whole(path, msgspec.json.encode(grant))
    path.chmod(0o600)


async def kept_grant(path: Path) -> KeptToken | None:
    """Refreshed if it is about to expire. None if it has, and the user must sign in again."""
    if (grant := _read(path)) is None:
        return None
    left = float("inf") if grant.expires_at is None else grant.expires_at - time.time()
    if left < _SECONDS_OF_MARGIN and (fresh := await _refreshed(path, grant)):
        return fresh
    return grant if left > 0 else None


async def token_in_place_of(target: HttpTarget) -> str | None:
    """For a kept token that the server refused, as it may before the time that it gave."""
    grant = _read(path := grant_file(target))
    if (
        grant is not None and grant.access_token == target.bearer
    ):  # Or else it is refreshed already.
        grant = await _refreshed(path, grant)
    return grant.access_token if grant else None


def _read(path: Path) -> KeptToken | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=KeptToken)
    except (OSError, msgspec.MsgspecError):
        return None


async def _refreshed(path: Path, grant: KeptToken) -> KeptToken | None:
    if (token := grant.refresh_token) is None:
        return None
    try:
        grant = await with_tokens(grant, grant_type="refresh_token", refresh_token=token)
    except WorkError:
        return None
    keep(path, grant)
    return grant


async def with_tokens(grant: KeptToken, **form: str) -> KeptToken:
    data = {**form, **grant.client, "resource": grant.resource}
    tokens = await post_for(URL(grant.token_endpoint), "access_token", data=data)
    seconds = tokens.get("expires_in")
    return replace(
        grant,
        access_token=tokens["access_token"],
        refresh_token=text_at(tokens, "refresh_token") or grant.refresh_token,
        expires_at=time.time() + seconds if isinstance(seconds, int | float) else None,
    )


async def post_for(url: URL, wanted: str, **body: Any) -> Json:
    """The JSON object in the reply, which has a text under `wanted`."""
    timeout, accept = aiohttp.ClientTimeout(total=_REQUEST_SECONDS), {"Accept": "application/json"}
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, headers=accept) as client,
            client.post(url, ssl=trust(), allow_redirects=False, **body) as reply,
        ):
            answer = await oauth_metadata.json_object_in(reply)
    except (aiohttp.ClientError, OSError, ValueError):
        raise sign_in_failed(f"{url.with_query(None)} did not answer") from None
    if isinstance(answer, str) or not text_at(answer, wanted):
        said = answer if isinstance(answer, str) else error_in(answer)
        raise sign_in_failed(f"{url.with_query(None)} answered HTTP {reply.status}, {said}")
    return answer


def error_in(answer: Mapping[str, Any]) -> str:
    parts = [str(answer[key]) for key in ("error", "error_description") if key in answer]
    return printable(excerpt(": ".join(parts))).rstrip(".") or "nothing of use"


def sign_in_failed(reason: str) -> WorkError:
    return WorkError(f"Cannot sign in: {reason}. `mcp-spar doctor --url` checks a server's OAuth.")
