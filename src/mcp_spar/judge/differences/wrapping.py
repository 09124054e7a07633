"""Tells a client's own words from its wrapping, in any language.

The wrapping is what the client puts around everything, as its healthy control shows. No word is
read for its meaning.
"""

import re

import msgspec

_WORD = re.compile(r"\\[nrt]|</[\w-]+>|is_error|([^\W\d_]+)")
_ASIDE = re.compile(r"^\W*?(?:[\[(…]|\.\.\.|<\w)")
_FIGURE_OR_PATH = re.compile(r"\d\d|\w[./\\]\w\w")
# The field names and constants of a result, in JSON or as Python prints it.
_NOTATION = {
    *("content", "structuredcontent", "structured", "type", "text", "iserror", "meta"),
    *("resulttype", "complete", "true", "false", "null", "none"),
}


def words_in(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text) if word]


def is_an_aside(line: str) -> bool:
    """Whether a line is set off by a bracket or an ellipsis, or is specific, as notices are."""
    return _ASIDE.search(line) is not None or is_specific(line)


def is_specific(line: str) -> bool:
    """Whether a line gives a size or a path."""
    return _FIGURE_OR_PATH.search(line) is not None


class Wrapping(msgspec.Struct, frozen=True):
    """`words` is None without a control. In a prompt, the host's own prose follows the server's."""

    words: frozenset[str] | None = None
    is_in_a_prompt: bool = False

    @property
    def is_known(self) -> bool:
        """Whether every word outside it is the client's remark on this very text."""
        return self.words is not None and not self.is_in_a_prompt

    def own_words(self, text: str) -> list[str]:
        return [w for w in words_in(text) if w not in _NOTATION and w not in (self.words or ())]

    def with_words_of(self, text: str) -> "Wrapping":
        if self.words is None:
            return self
        return msgspec.structs.replace(self, words=self.words.union(words_in(text)))


UNKNOWN = Wrapping()
