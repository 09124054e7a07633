"""The authorization server's endpoints. Each gives a plan, so that rules can spoil it."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import jinja2
from aiohttp import web
from oauthlib.common import Request, add_params_to_uri
from oauthlib.oauth2.rfc6749 import errors

from mcp_spar.base import limits
from mcp_spar.base.fingerprints import fingerprint
from mcp_spar.faults.plan import Head, Plan, Write
from mcp_spar.protocol.jsonrpc import Json, RpcError, decode, encode
from mcp_spar.scenarios.sign_in import ACCOUNTS, OAuthSettings
from mcp_spar.server.core import SparServer
from mcp_spar.server.http.endpoint import read_body
from mcp_spar.server.http.wire import Wire
from mcp_spar.server.oauth.clients import BadClient, Clients
from mcp_spar.server.oauth.grants import Grants
from mcp_spar.server.oauth.lru_cache import LruCache
from mcp_spar.server.oauth.urls import SignInUrls

_FORM_BYTES = 64 * 1024
_UNKNOWN_CLIENT = "The client is not registered here; a restart forgets all registrations."
_OTHER_STATE = "the-state-of-another-sign-in"
_NO_STORE = {"Cache-Control": "no-store"}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_PAGE_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    **_NO_STORE,
}
# oauthlib lets a parameter stand in for an attribute that it has not set, so others are dropped.
_PARAMETERS = frozenset(
    (
        "client_id",
        "client_secret",
        "code",
        "code_challenge",
        "code_challenge_method",
        "code_verifier",
        "grant_type",
        "redirect_uri",
        "refresh_token",
        "resource",
        "response_type",
        "scope",
        "state",
        "token",
        "token_type_hint",
    )
)


def json_reply(document: Any, status: int = 200, headers: dict[str, str] | None = None) -> Plan:
    sent = {"Content-Type": "application/json", **_NO_STORE, **(headers or {})}
    return [Head(status, sent), Write(encode(document), document)]


@dataclass
class Endpoints:
    _settings: OAuthSettings
    _urls: SignInUrls
    _clients: Clients
    _grants: Grants
    _server: SparServer
    _is_foreign: Callable[[Any], bool]

    def __post_init__(self) -> None:
        self._awaiting_consent: LruCache[Any] = LruCache(limits.OAUTH_CLIENTS)
        self._decisions: LruCache[str] = LruCache(limits.OAUTH_CLIENTS)

    async def register(self, wire: Wire) -> Plan:
        try:
            try:
                document = decode(await _small_body(wire.request))
            except (RpcError, errors.OAuth2Error):
                raise BadClient("The body must be a JSON object of at most 64 KiB.") from None
            client, information = self._clients.register(document)
        except BadClient as bad:
            self._trace_step(wire, "register", error=bad.code)
            return json_reply({"error": bad.code, "error_description": str(bad)}, 400)
        self._trace_step(wire, "register", client.slips, client_id=client.client_id)
        return json_reply(information, 201)

    async def authorize(self, wire: Wire) -> Plan:
        request = self._request(wire.request, wire.request.rel_url.raw_query_string, "GET")
        try:
            await self._clients.look_up(request.client_id or "")
            scopes, _ = self._grants.code.validate_authorization_request(request)
        except (BadClient, errors.FatalClientError) as error:
            # This is not redirected, since the address may not belong to the client.
            code = getattr(error, "error", "invalid_client")
            self._trace_step(wire, "authorize", request.slips, error=code)
            return self._page(400, problem=_explained(error, request))
        except errors.OAuth2Error as error:
            return self._redirect_with_error(wire, request, error)
        if self._settings.auto_approve:
            hint = wire.request.query.get("login_hint", "")
            return self._approve(
                wire, request, hint if hint in ACCOUNTS else self._settings.account
            )
        request_id = secrets.token_urlsafe(16)
        self._awaiting_consent.put(request_id, request)
        return self._page(
            200,
            client=request.client,
            scopes=scopes,
            redirect_uri=request.redirect_uri,
            request_id=request_id,
            accounts=ACCOUNTS.values(),
            chosen=self._settings.account,
        )

    async def decide(self, wire: Wire) -> Plan:
        """Takes the consent form."""
        try:
            form = dict(parse_qsl((await _small_body(wire.request)).decode(errors="replace")))
        except errors.OAuth2Error:
            form = {}
        account = form.get("account", self._settings.account)
        request_id = form.get("request", "")
        if decision := self._decisions.use(request_id):  # As after a double click, or Back.
            return self._page(200, decided=decision)
        request = self._awaiting_consent.pop(request_id, None)
        if request is None or account not in ACCOUNTS:
            return self._page(400, problem="This form is out of date. Start again in your client.")
        is_denied = form.get("decision") == "deny"
        self._decisions.put(request_id, "denied" if is_denied else f"approved as {account}")
        if is_denied:
            return self._redirect_with_error(
                wire, request, errors.AccessDeniedError(request=request)
            )
        return self._approve(wire, request, account)

    async def token(self, wire: Wire) -> Plan:
        try:
            request = await self._form_request(wire.request)
            if (grant := self._grants.by_type.get(request.grant_type)) is None:
                raise errors.UnsupportedGrantTypeError()
        except errors.OAuth2Error as error:
            self._trace_step(wire, "token", error=error.error)
            return json_reply(dict(error.twotuples), error.status_code)
        _, body, status = grant.create_token_response(request, self._grants)
        answer: Json = decode(body.encode())
        tokens = {
            "presented": request.refresh_token,
            "access": answer.get("access_token"),
            "refresh": answer.get("refresh_token"),
        }
        self._trace_step(
            wire,
            "token",
            request.slips,
            grant=request.grant_type,
            error=answer.get("error"),
            scope=answer.get("scope"),
            resource=getattr(request, "resource", None),
            **{name: fingerprint(token) for name, token in tokens.items() if token},
        )
        return _client_reply(answer, status)

    async def revoke(self, wire: Wire) -> Plan:
        request = None
        try:
            request = await self._form_request(wire.request)
            self._grants.revocation.validate_revocation_request(request)
        except errors.OAuth2Error as error:
            self._trace_step(wire, "revoke", request.slips if request else (), error=error.error)
            return _client_reply(dict(error.twotuples), error.status_code)
        self._grants.revoke_token(request.token, request.token_type_hint, request)
        self._trace_step(wire, "revoke", request.slips, presented=fingerprint(request.token))
        return [Head(200, _NO_STORE), Write(b"")]

    def _approve(self, wire: Wire, request: Any, account: str) -> Plan:
        request.user, echo = account, None
        if self._settings.state != "right":
            echo = self._settings.state if request.state else "unused"
            request.state = _OTHER_STATE if self._settings.state == "other" else None
        try:
            headers, _, _ = self._grants.code.create_authorization_response(request, self._grants)
        except errors.FatalClientError:
            return self._page(400, problem="The client is no longer known. Start again from it.")
        self._trace_step(
            wire,
            "authorize",
            request.client.slips if request.client.how == "document" else (),
            account=account,
            asked=request.scope or "",
            issuer=self._urls.issuer(request.origin),
            iss=self._urls.iss(request.origin),
            echo=echo,
            client=request.client.how,
            scope=" ".join(request.scopes),
            resource=getattr(request, "resource", None),
        )
        return self._redirect(request, headers["Location"])

    def _redirect_with_error(self, wire: Wire, request: Any, error: Any) -> Plan:
        self._trace_step(wire, "authorize", error=error.error)
        return self._redirect(request, add_params_to_uri(request.redirect_uri, error.twotuples))

    def _redirect(self, request: Any, location: str) -> Plan:
        if iss := self._urls.iss(request.origin):
            location = add_params_to_uri(location, [("iss", iss)])
        return [Head(302, {"Location": location, **_NO_STORE}), Write(b"")]

    def _request(self, http: web.BaseRequest, parameters: str, method: str) -> Any:
        pairs = parse_qsl(parameters, errors="replace")
        known = urlencode([pair for pair in pairs if pair[0] in _PARAMETERS], errors="replace")
        headers = {"Authorization": http.headers.get("Authorization", "").encode(errors="replace")}
        origin = self._urls.origin(http.headers)
        if method == "GET":
            request = Request(f"{origin}/?{known}", method)
        else:
            request = Request(origin, method, known, headers)
        request.origin = origin
        request.resources = [value for name, value in pairs if name == "resource"]
        request.slips = ["foreign-credentials"] if self._is_foreign(request) else []
        return request

    async def _form_request(self, http: web.BaseRequest) -> Any:
        if http.content_type != "application/x-www-form-urlencoded":
            raise errors.InvalidRequestError("Send an application/x-www-form-urlencoded body.")
        return self._request(http, (await _small_body(http)).decode(errors="replace"), "POST")

    def _page(self, status: int, **values: Any) -> Plan:
        nonce = secrets.token_urlsafe(12)
        policy = {"Content-Security-Policy": f"{_POLICY}; script-src 'nonce-{nonce}'"}
        page = self._template.render(nonce=nonce, **values).encode(errors="replace")
        return [
            Head(status, _PAGE_HEADERS | policy),
            Write(page, values.get("problem", "(the consent page)")),
        ]

    @cached_property
    def _template(self) -> jinja2.Template:
        source = Path(__file__).with_name("consent.html").read_text(encoding="utf-8")
        return jinja2.Environment(autoescape=True).from_string(source)

    def _trace_step(self, wire: Wire, step: str, slips: Sequence[str] = (), **fields: Any) -> None:
        given = {key: value for key, value in fields.items() if value is not None}
        if slips:
            given["slips"] = list(dict.fromkeys(slips))
            self._server.log.line(f"The client's {step} request has a slip: {', '.join(slips)}")
        self._server.trace.event("oauth", exchange=wire.number, step=step, **given)


def _explained(error: Exception, request: Any) -> str:
    if isinstance(error, errors.InvalidClientIdError):
        return f"{_UNKNOWN_CLIENT} Clear this server's sign-in in your client, and connect again."
    if isinstance(error, errors.MismatchingRedirectURIError):
        registered = ", ".join(request.client.redirect_uris) or "none"
        return f"The client asks to return to {request.redirect_uri}, but registered {registered}."
    return getattr(error, "description", None) or str(error)


def _client_reply(answer: Json, status: int) -> Plan:
    if status != 401:
        return json_reply(answer, status)
    answer = {"error_description": f"{_UNKNOWN_CLIENT} Or else its secret is wrong.", **answer}
    return json_reply(answer, status, {"WWW-Authenticate": 'Basic realm="mcp-spar"'})


async def _small_body(request: web.BaseRequest) -> bytes:
    try:
        body = await read_body(request)
    except RpcError:
        body = None
    if body is None or len(body) > _FORM_BYTES:
        raise errors.InvalidRequestError("The body is over 64 KiB, or could not be read.")
    return body
