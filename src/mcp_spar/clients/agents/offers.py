"""Tells the server's tools from an agent's own, which the scripted model must never call."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mcp_spar.clients.answer import Answer
from mcp_spar.clients.hosts import naming
from mcp_spar.clients.hosts.answer_reader import AnswerReader
from mcp_spar.scripted_model.parts import OfferedTool
from mcp_spar.scripted_model.tool_names import plain_name, prefix_of

# So many characters of a name or a description are not the same by chance.
_TELLING = 24


class AgentAnswerReader(AnswerReader):
    def listing(self, offers: list[OfferedTool]) -> Answer:
        names = {offer.name for offer in self.matched(offers).values()}
        return super().listing([offer for offer in offers if offer.name in names])

    def matched(self, offers: list[OfferedTool]) -> dict[str, OfferedTool]:
        return match_agent_offers(offers, self._conversation.server_offer().tools or {})


def match_agent_offers(
    offers: Sequence[OfferedTool], listed: Mapping[str, str]
) -> dict[str, OfferedTool]:
    """The offer for each listed tool, by the server's name. `listed` gives their descriptions."""
    prefix = _prefix_in_use(offers, listed)
    by_name = {offer.name: offer for offer in offers}
    matched = {name: by_name[prefix + name] for name in listed if prefix + name in by_name}
    taken = {offer.name for offer in matched.values()}
    missing = {name: text for name, text in listed.items() if name not in matched}
    renamed = [
        offer
        for offer in offers
        if offer.name not in taken
        and any(_could_be(offer, name, text, prefix) for name, text in missing.items())
    ]
    found = naming.match_offers(renamed, missing)
    matched |= {name: offer for name, offer in found.items() if name in missing}
    return {name: matched[name] for name in listed if name in matched}


def _prefix_in_use(offers: Sequence[OfferedTool], listed: Mapping[str, str]) -> str:
    """The commonest prefix among offers with the name and the description of a listed tool."""
    sample = list(listed.items())[:50]
    votes = Counter(
        prefix
        for offer in offers
        for name, text in sample
        if (not offer.description or _opening(text) in offer.description)
        and (prefix := prefix_of(offer, name)) is not None
    )
    return min(votes, key=lambda prefix: (-votes[prefix], len(prefix)), default="")


def _could_be(offer: OfferedTool, name: str, description: str, prefix: str) -> bool:
    bare, wanted = plain_name(offer.name.removeprefix(prefix)), plain_name(name)
    if offer.name.startswith(prefix) and bare[:_TELLING].lower() == wanted[:_TELLING].lower():
        return True
    text = description.strip()
    return bool(text) and (
        text == offer.description.strip() or (len(text) >= _TELLING and text in offer.description)
    )


def _opening(description: str) -> str:
    return description.strip()[:_TELLING]
