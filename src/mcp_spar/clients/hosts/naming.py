"""Finds the server, and each of its tools, in what a host tells its model.

Hosts prefix, sanitise, shorten and merge tool names, each in its own way and differently in each
version. So no host's rule is copied here: an offer is matched to the listed tool most like it.
"""

import difflib
import functools
import html
import re
from collections.abc import Iterable, Mapping

from mcp_spar.base.spelling import meaning_of
from mcp_spar.clients.base import SERVER as SERVER
from mcp_spar.scripted_model.parts import OfferedTool, Part

# A host that shortens a tool's name keeps at least this much of the server's name before it.
_KEPT_OF_SERVER = 24
_MOST_COMPARISONS = 40_000
_DESCRIPTION_CHARACTERS = 200
_SHORTEST_INSTRUCTION = 8
_MARGIN = 300
_LINE_START = 80


def mentions_server(text: str, server: str = SERVER) -> bool:
    return _mention(server).search(text) is not None


def is_server_tool(tool: OfferedTool, server: str, prefix: str) -> bool:
    """`prefix` is a pattern for what the host puts before the server's name."""
    return _tool_start(server, prefix).match(full_name(tool)) is not None


def full_name(tool: OfferedTool) -> str:
    return f"{tool.namespace}.{tool.name}" if tool.namespace else tool.name


def match_offers(
    offers: Iterable[OfferedTool], listed: Mapping[str, str], server: str = SERVER
) -> dict[str, OfferedTool]:
    """The offer for each tool, by the server's name for it. `listed` gives their descriptions."""
    matched, left = {}, []
    for offer in offers:
        name = _bare_name(offer, server)
        if name in listed and name not in matched and _describes(offer, listed[name]):
            matched[name] = offer
        else:
            left.append(offer)
    names = [name for name in listed if name not in matched]
    pairs = ((offer, name) for offer in left for name in names)
    scores = [
        (_likeness(offer, name, listed[name], server), name, offer)
        for (offer, name), _ in zip(pairs, range(_MOST_COMPARISONS), strict=False)
    ]
    for score, name, offer in sorted(scores, key=lambda entry: -entry[0]):
        if score >= 0.5 and name not in matched and offer in left:
            matched[name] = offer
            left.remove(offer)
    for offer in left:
        matched.setdefault(_bare_name(offer, server), offer)
    return matched


def about_server(parts: Iterable[Part], instructions: str, server: str = SERVER) -> list[str]:
    """The paragraphs that name the server or quote its instructions."""
    lines = set(map(meaning_of, instructions.splitlines()))
    quotes = _quotes(instructions)
    found = []
    for part in parts:
        if part.answers is None and not part.has_media:
            for paragraph in part.text.split("\n\n"):
                meaning = meaning_of(paragraph)
                is_quote = meaning in lines or any(quote in meaning for quote in quotes)
                if paragraph.strip() and (is_quote or mentions_server(paragraph, server)):
                    found.append(paragraph.strip())
    return list(dict.fromkeys(found))


def around_instructions(parts: Iterable[Part], instructions: str) -> list[str]:
    """Each text that quotes the instructions, from just before them to well past their end.

    The margins keep any notice of a cut, and leave out the rest of the host's own prompt.
    """
    if not instructions.strip():
        return []
    quotes = _quotes(instructions) or [meaning_of(instructions)]
    found = []
    for part in parts:
        if part.answers is None and not part.has_media:
            if (start := _start_of(quotes, part.text)) is not None:
                end = start + 2 * len(html.escape(instructions)) + _MARGIN
                found.append(part.text[max(0, start - _MARGIN) : end])
    return list(dict.fromkeys(found))


def lines_about_server(parts: Iterable[Part], instructions: str, server: str) -> str:
    """The lines that name the server or are lines of its instructions."""
    own = {meaning_of(line)[:_LINE_START] for line in instructions.splitlines()} - {""}
    lines = (line for part in parts if part.answers is None for line in part.text.splitlines())
    return "\n".join(
        n for n in lines if meaning_of(n)[:_LINE_START] in own or mentions_server(n, server)
    )


def _quotes(instructions: str) -> list[str]:
    """The start of each line, in the spelling that it keeps whichever way a host escapes it."""
    lines = map(meaning_of, instructions.splitlines())
    return [line[:_LINE_START] for line in lines if len(line) >= _SHORTEST_INSTRUCTION]


def _start_of(quotes: list[str], text: str) -> int | None:
    """Where the first quote stands that the text has. If it was respelt, where its line starts."""
    whole = meaning_of(text)
    if (quote := next((quote for quote in quotes if quote in whole), None)) is None:
        return None
    if quote in text:
        return text.index(quote)
    return text.index(next((n for n in text.splitlines() if quote in meaning_of(n)), text))


def _spellings(server: str) -> str:
    """A pattern for the name, whose hyphens a host may turn into underscores."""
    return "[-_]".join(map(re.escape, re.split("[-_]", server)))


@functools.lru_cache(maxsize=16)
def _tool_start(server: str, prefix: str) -> re.Pattern[str]:
    ending = "" if len(server) > _KEPT_OF_SERVER else "(?![A-Za-z0-9])"
    return re.compile(prefix + _spellings(server[:_KEPT_OF_SERVER]) + ending)


@functools.lru_cache(maxsize=16)
def _mention(server: str) -> re.Pattern[str]:
    name = rf"(?<![A-Za-z0-9+/]){_spellings(server)}(?![A-Za-z0-9+/])"
    if server == SERVER:
        return re.compile(name)
    # A real name, such as `git` or `memory`, is also a word of the host's own prompt. So it counts
    # only in a tool's name, as a heading or a label, or where it is called a server.
    kept = _spellings(server[:_KEPT_OF_SERVER])
    forms = (
        rf"mcp_+{kept}" if len(server) > _KEPT_OF_SERVER else rf"mcp_+{name}",
        rf"^#+ {name}$",
        rf"^{name}: ",
        rf"(?:[Ss]erver|MCP|[Ee]xtension)\W{{1,4}}(?:name\W{{1,3}})?{name}",
        rf"{name}\W{{1,3}}(?:MCP|server)\b",
    )
    return re.compile("|".join(forms), re.MULTILINE)


def _bare_name(offer: OfferedTool, server: str) -> str:
    """The offer's name without the server's, or without as much of that as the host kept."""
    if offer.namespace:
        return offer.name
    name = _spellings(server)
    if whole := re.match(rf"mcp__{name}__|mcp_{name}_|{name}__|{name}[_-]", offer.name):
        return offer.name[whole.end() :]
    rest = re.sub("^mcp_+", "", offer.name)
    kept = next(n for n in range(len(server), -1, -1) if _plain(rest[:n]) == _plain(server[:n]))
    return rest[kept:] if kept >= _KEPT_OF_SERVER else offer.name


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", name.lower())


def _describes(offer: OfferedTool, description: str) -> bool:
    return description.strip()[:_DESCRIPTION_CHARACTERS] in offer.description


def _likeness(offer: OfferedTool, name: str, description: str, server: str) -> float:
    """A description outweighs a name, because two names can become one."""
    bare = _bare_name(offer, server)
    plain, plain_name = _plain(bare), _plain(name)
    score = difflib.SequenceMatcher(None, plain, plain_name).ratio() + 0.1 * (bare == name)
    if plain != plain_name and plain.endswith(f"_{plain_name}") and server not in offer.name:
        score = max(score, 0.5 + score / 2)  # The cut fell in the server's name.
    return score + (1.5 if description.strip() and _describes(offer, description) else 0)
