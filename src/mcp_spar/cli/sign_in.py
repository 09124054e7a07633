"""The options of `serve` that turn on sign-in."""

import os
import re

import click
from msgspec.structs import replace

from mcp_spar.base.errors import InputError
from mcp_spar.cli.parsing import Options, option_group, refuse_typed, repeatable
from mcp_spar.scenarios.model import Scenario
from mcp_spar.scenarios.sign_in import ACCOUNTS, OAuthSettings, RegisteredClient
from mcp_spar.server.oauth.access import Access

_PUBLIC_URL = r"https?://[\w.:\[\]-]+(/[\w.~%/-]*)?"
_NEED_OAUTH = ("auto_approve", "token_seconds", "oauth_clients", "client_documents", "client_hosts")
sign_in_options = option_group(
    click.option("--oauth", is_flag=True, help="Require sign-in, with a built-in test provider."),
    click.option("--auto-approve", is_flag=True, help="Skip the consent page."),
    click.option(
        "--account",
        type=click.Choice(list(ACCOUNTS)),
        metavar="NAME",
        help=f"Who is signed in without being asked. One of {', '.join(ACCOUNTS)}.",
    ),
    click.option(
        "--token-seconds",
        type=click.IntRange(1, 10**8),
        metavar="N",
        help="How long an access token lasts; an hour by default.",
    ),
    repeatable(
        "--oauth-client",
        "oauth_clients",
        "ID[:SECRET][=REDIRECT]",
        "Register a client in advance; repeatable.",
    ),
    repeatable(
        "--client-document",
        "client_documents",
        "URL=FILE",
        "Read this client ID's metadata document from a file; repeatable.",
    ),
    repeatable(
        "--allow-client-host",
        "client_hosts",
        "HOST",
        "Allow fetching client metadata documents from this host; repeatable.",
    ),
    click.option("--public-url", metavar="URL", help="The server's address behind a tunnel."),
    click.option("--bearer-token", metavar="TOKEN", help="Require this fixed token."),
)


class SignInOptions(Options):
    oauth: bool
    auto_approve: bool
    account: str | None
    token_seconds: int | None
    oauth_clients: tuple[str, ...]
    client_documents: tuple[str, ...]
    client_hosts: tuple[str, ...]
    public_url: str | None
    bearer_token: str | None


def with_sign_in(scenario: Scenario, options: SignInOptions) -> Scenario:
    """The scenario with its `[oauth]` table as the options leave it."""
    settings = scenario.oauth or (OAuthSettings() if options.oauth else None)
    if settings is None:
        tunnel = ["public_url"] if options.public_url else []
        refuse_typed([*_NEED_OAUTH, *tunnel], "needs sign-in. Add --oauth.")
        if options.account and options.bearer_token is None:
            raise InputError("--account needs sign-in. Add --oauth or --bearer-token.")
        return scenario
    settings = replace(
        settings,
        account=options.account or settings.account,
        auto_approve=options.auto_approve or settings.auto_approve,
        token_seconds=options.token_seconds or settings.token_seconds,
    )
    clients = _clients(options.oauth_clients, settings.account)
    return replace(scenario, oauth=replace(settings, clients=(*settings.clients, *clients)))


def access_from(options: SignInOptions) -> Access:
    public_url, token = options.public_url, options.bearer_token
    if public_url is not None and not re.fullmatch(_PUBLIC_URL, public_url):
        raise InputError("--public-url needs a plain address, such as https://tunnel.example.com.")
    for host in options.client_hosts:
        if not re.fullmatch(r"[\w.:\[\]-]+", host):
            raise InputError(
                f"--allow-client-host {host}: write only the host, as app.example.com."
            )
    if token is not None and not token.strip():
        raise InputError("--bearer-token is empty. Give the token that clients must send.")
    documents = {}
    for word in options.client_documents:
        url, _, file = word.rpartition("=")
        if not url:
            raise InputError(f"--client-document {word}: write it as URL=FILE.")
        documents[url] = os.path.abspath(file)
    return Access(
        public_url=public_url,
        bearer_tokens={token.strip(): options.account or OAuthSettings().account} if token else {},
        client_documents=documents,
        client_hosts=tuple(host.lower() for host in options.client_hosts),
    )


def _clients(words: tuple[str, ...], account: str) -> list[RegisteredClient]:
    """Repeating an ID gives it several redirect addresses."""
    clients: dict[str, RegisteredClient] = {}
    for word in words:
        # A secret may hold "=", so the redirect starts at the first one that a scheme follows.
        names, *redirect = re.split(r"=(?=[a-zA-Z][\w+.-]*:)", word, maxsplit=1)
        client_id, _, secret = names.partition(":")
        if not client_id or not (secret or redirect):
            raise InputError("--oauth-client needs ID=REDIRECT, ID:SECRET or ID:SECRET=REDIRECT.")
        known = clients.get(client_id, RegisteredClient(client_id=client_id, account=account))
        clients[client_id] = replace(
            known,
            client_secret=secret or known.client_secret,
            redirect_uris=(*known.redirect_uris, *redirect),
        )
    return list(clients.values())
