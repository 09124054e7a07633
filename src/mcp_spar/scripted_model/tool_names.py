"""Finds a server's tool among a model's offers, under whatever prefix an agent has given it."""

import re
from collections.abc import Iterable

from mcp_spar.scripted_model.parts import OfferedTool


def plain_name(name: str) -> str:
    """The name as it is once the characters that model APIs refuse have been replaced."""
    return re.sub(r"[^A-Za-z0-9]", "_", name)


def prefix_of(offer: OfferedTool, name: str) -> str | None:
    """What stands before `name` in the offer's name. None if the offer is not named after it."""
    offered, wanted = plain_name(offer.name), plain_name(name)
    if not offered.endswith(wanted):
        return None
    prefix = offer.name[: len(offered) - len(wanted)]
    return prefix if not prefix or not prefix[-1].isalnum() else None


def offers_named(name: str, offers: Iterable[OfferedTool]) -> list[OfferedTool]:
    """The offers with exactly this name or, if there is none, those with it under a prefix."""
    found = [offer for offer in offers if prefix_of(offer, name) is not None]
    exact = [offer for offer in found if offer.name == name]
    return exact or [offer for offer in found if not prefix_of(offer, name)] or found
