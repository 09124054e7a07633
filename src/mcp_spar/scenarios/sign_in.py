"""A scenario's `[oauth]` table, and the fictional accounts that it can name."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mcp_spar.base.errors import unknown_name

READ_SCOPE = "mcp:read"
WRITE_SCOPE = "mcp:write"
OFFLINE_SCOPE = "offline_access"

Scope = Literal["mcp:read", "mcp:write"]
AuthMethod = Literal["client_secret_basic", "client_secret_post", "none"]
AUTH_METHODS: tuple[AuthMethod, ...] = ("none", "client_secret_basic", "client_secret_post")


class Account(Struct, frozen=True):
    name: str
    tenant: str
    can_read: bool
    can_write: bool
    description: str


ACCOUNTS = {
    account.name: account
    for account in (
        Account("acme-writer", "acme", True, True, "May read and write."),
        Account("acme-reader", "acme", True, False, "May read, and does not see tools that write."),
        Account("acme-write-only", "acme", False, True, "Is refused, as writing needs read too."),
        Account("acme-no-access", "acme", False, False, "Signs in, but has no MCP access."),
        Account("globex-writer", "globex", True, True, "May read and write, in another tenant."),
        Account("initech-writer", "initech", True, True, "Its tenant has MCP switched off."),
    )
}
TENANTS_WITHOUT_MCP = frozenset({"initech"})


def check_account(name: str) -> str:
    if name not in ACCOUNTS:
        raise ValueError(unknown_name("account", name, ACCOUNTS).removesuffix("."))
    return name


class RegisteredClient(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A client known in advance. With a secret it may use client credentials, as `account`."""

    client_id: str
    client_secret: str | None = None
    redirect_uris: tuple[str, ...] = ()
    any_loopback_redirect: bool = False
    account: str = "acme-writer"

    def __post_init__(self) -> None:
        check_account(self.account)


class OAuthSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`account` is who automatic approval signs in. docs/reference/oauth.md describes every key."""

    account: str = "acme-writer"
    auto_approve: bool = False
    token_seconds: Annotated[int, Meta(ge=1, le=10**8)] = 3600
    refresh_tokens: bool = True
    rotation: bool = True
    refresh_needs_offline_access: bool = False
    scopes: tuple[Scope, ...] = ("mcp:read", "mcp:write")
    challenge_names_scopes: bool = True
    withheld_scopes: tuple[Scope, ...] = ()
    write_needs_read_scope: bool = True
    resource_metadata: tuple[Literal["path", "root", "elsewhere"], ...] = ("path", "root")
    challenge_names_metadata: bool = True
    server_metadata: tuple[Literal["oauth", "openid", "openid-appended"], ...] = ("oauth", "openid")
    issuer_path: Annotated[str, Meta(pattern=r"^(/[\w-]+)*\Z")] = ""
    iss: Literal["right", "none", "other", "trailing-slash"] = "right"
    advertises_iss: bool = True
    state: Literal["right", "none", "other"] = "right"
    auth_methods: Annotated[tuple[AuthMethod, ...], Meta(min_length=1)] = AUTH_METHODS
    registration: bool = True
    any_client_document: bool = False
    clients: tuple[RegisteredClient, ...] = ()
    other_resources: tuple[str, ...] = ()
    error_body: Literal["plain", "jsonrpc"] = "plain"

    def __post_init__(self) -> None:
        check_account(self.account)

    def for_client(self) -> dict[str, str]:
        """What a client under test is told, as the `oauth` field of its `connect` operation."""
        told = {"redirect_uri": "http://127.0.0.1/callback"}
        if self.any_client_document:
            # The name is reserved and never resolves. The server does not read the document.
            told["client_metadata_url"] = "https://client.invalid/mcp-spar.json"
        if client := self.given_client:
            told["client_id"] = client.client_id
            told |= {"client_secret": client.client_secret} if client.client_secret else {}
        return told

    @property
    def given_client(self) -> RegisteredClient | None:
        """The registration that a client under test must use, since it can get no other."""
        return self.clients[0] if self.clients and not self.registration else None
