"""What only the operator may set about sign-in. A scenario file cannot name any of it."""

import msgspec


class Access(msgspec.Struct, frozen=True, kw_only=True):
    """`bearer_tokens` maps a fixed token to its account, and works without OAuth too.

    `client_documents` maps a client ID that is a URL to the local file that stands for it, and
    `client_hosts` are the hosts from which such a document may be fetched.
    """

    public_url: str | None = None
    bearer_tokens: dict[str, str] = {}
    client_documents: dict[str, str] = {}
    client_hosts: tuple[str, ...] = ()
