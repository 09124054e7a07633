"""What each kind of client can do. Code asks these traits and never compares a `kind`."""

import msgspec


class Traits(msgspec.Struct, frozen=True, kw_only=True):
    # It passes tools and results on to a model. So it lists the tools as it connects, and it can
    # carry on without a server that failed to connect.
    has_model: bool = False
    # It shows errors to a user as well, and can ask that user to sign in.
    has_user: bool = False
    # Our own adapter or client takes all that it returns, and reports that whole.
    is_library: bool = False
    # The user wrote the program that we drive, so a fault may be theirs and not their library's.
    is_users_own: bool = False
    # It does not report how a call went, so that is read from what its model was told.
    outcomes_are_inferred: bool = False
    # It stands between our own client and the server, and owes each of them the other's messages.
    is_bridge: bool = False

    @property
    def noun(self) -> str:
        """What a finding calls it."""
        return "bridge" if self.is_bridge else "client"

    @property
    def audience(self) -> str:
        """Who is given what the server sent."""
        if self.is_bridge:
            return "client in front"
        return "model" if self.has_model else "application"


_TRAITS = {
    "sdk": Traits(is_library=True),
    "host": Traits(has_model=True, has_user=True),
    "agent": Traits(has_model=True, outcomes_are_inferred=True),
    "bridge": Traits(is_library=True, is_bridge=True),
    "custom": Traits(is_users_own=True),
}


def traits_of(kind: str) -> Traits:
    """A kind that a later release added is treated as `custom`, of which least is assumed."""
    return _TRAITS.get(kind, _TRAITS["custom"])
