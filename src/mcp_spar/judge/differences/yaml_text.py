"""Undoes the folding and quoting with which YAML writes the text of a block."""

import re
import textwrap

# The key, the rest of its line, and the lines below that are indented further.
_TEXT_FIELD = re.compile(
    r"^(?P<key>(?P<indent> *)(?:(?P<dash>- ))?text: )"
    r"(?P<value>.*(?:\n+(?P=indent)(?(dash)  ) .*)*)",
    re.MULTILINE,
)
_FOLD = re.compile(r"\n(\n*) *")


def unfolded(text: str) -> str:
    """The same, with the value of each `text` field as it was. Backslash escapes are left."""
    if "text: " not in text:
        return text
    return _TEXT_FIELD.sub(lambda field: field["key"] + _scalar(field["value"]), text)


def _scalar(value: str) -> str:
    if header := re.match(r"([|>])[\d+-]*\n", value):
        lines = textwrap.dedent(value[header.end() :])
        return lines if header[1] == "|" else _joined(lines)
    if value.startswith('"'):
        return _joined(re.sub(r"\\\n *(?:\\(?= ))?", "", value))
    return _joined(value).replace("''", "'") if value.startswith("'") else _joined(value)


def _joined(lines: str) -> str:
    """One line break stands for a space, and each further one for itself."""
    return _FOLD.sub(lambda fold: fold[1] or " ", lines)
