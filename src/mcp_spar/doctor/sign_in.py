"""Explains a 401: whether a token was refused, and whether a host could sign in."""

import re

from msgspec.structs import replace

from mcp_spar.doctor.discovery import Chain
from mcp_spar.doctor.draft import ExaminedServer
from mcp_spar.doctor.findings import FindingStage
from mcp_spar.mcp_client import HttpTarget, connect, failures
from mcp_spar.mcp_client.oauth_metadata import FETCH_SECONDS, challenge_of

_CREDENTIAL = re.compile(r"(?i)authorization|key|token|secret")


async def explain(
    draft: ExaminedServer, target: HttpTarget, refusal: failures.HttpStatus, timeout: float | None
) -> None:
    challenge = challenge_of(refusal)
    chain = Chain(draft, target.url, timeout)
    await chain.follow(challenge.get("resource_metadata"))
    stage: FindingStage = "handshake" if draft.offer is None else "discovery"
    if refusal.method == "tools/call":
        stage = "call"
    said = challenge.get("error_description") or refusal.body
    said = f" It said:\n{draft.quoter.quote(said)}" if said.strip() else ""
    if draft.lacks:
        draft.notes.append(
            f"It asks for sign-in (HTTP 401), and was tried without {draft.lacks[0]}."
        )
    elif target.bearer or any(map(_CREDENTIAL.search, target.headers)):
        message = f"Sign-in is required, and the server refused the token (HTTP 401).{said}"
        fix = "Get a new token: this one is wrong, expired, or for another server."
        value = next((v for k, v in target.headers.items() if k.lower() == "authorization"), None)
        if value is not None and not target.bearer and " " not in value.strip():
            fix = 'The Authorization header has no scheme. Write "Bearer " before the token.'
        draft.find(stage, "error", message, fix)
    elif chain.is_whole and draft.fields.get("oauth") is not False:
        message = "Sign-in is required (HTTP 401). The server's OAuth discovery chain is in order."
        fix = f"Sign in from {draft.title}, if you have not. To check further here, give --bearer."
        draft.find(stage, "warning", message, fix)
    else:
        why = (
            "OAuth is off in the entry" if chain.is_whole else "its OAuth discovery chain is broken"
        )
        why = why if chain.has_started else "it publishes no OAuth metadata"
        why = "its OAuth discovery chain was not followed" if chain.is_cut_short else why
        message = f"Sign-in is required (HTTP 401), and {why}.{said}"
        fix = "Give it a token: an Authorization header in the entry, or --bearer here."
        if "bearer_token_env_var" in draft.host.entry_keys:
            fix = "Give it a token: `bearer_token_env_var` in the entry, or --bearer here."
        draft.find(stage, "error", message, fix)
    chain.report()


async def check_without_token(
    draft: ExaminedServer, target: HttpTarget, timeout: float | None
) -> None:
    """Checks that a user without a token could sign in, which a working token does not show."""
    try:
        async with connect(
            replace(target, bearer=None, headers={}), timeout=timeout or FETCH_SECONDS
        ):
            return
    except failures.McpFailure as refusal:
        if not isinstance(refusal, failures.HttpStatus) or refusal.status != 401:
            return
        named = challenge_of(refusal).get("resource_metadata")
    chain = Chain(draft, target.url, timeout)
    await chain.follow(named)
    chain.report()
