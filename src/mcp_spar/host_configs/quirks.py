"""What people leave in config files that strict JSON or TOML forbids.

A quirk has a place and a kind but never an excerpt, because the line could hold a secret.
"""

from msgspec import Struct

# Kind -> what it is, and what to do about it.
KINDS = {
    "bom": (
        "a byte-order mark (BOM)",
        "Back the file up, then save it as UTF-8 without a BOM before you start the host. "
        "Windows PowerShell 5.1 adds one.",
    ),
    "utf-16": (
        "UTF-16 or UTF-32 text in place of UTF-8",
        "Save the file as UTF-8 without a BOM. `>` in Windows PowerShell 5.1 writes UTF-16.",
    ),
    "not-utf-8": ("a byte that is not UTF-8", "Save the file as UTF-8."),
    "comment": ("a comment", "Remove the comment."),
    "foreign-comment": (
        "a comment in another language's style",
        "Remove the comment. TOML's start with #; JSON's, where a host allows them, with //.",
    ),
    "trailing-comma": ("a trailing comma", "Remove the comma before the closing bracket."),
    "extra-comma": ("a comma too many", "Remove the comma."),
    "missing-comma": ("a missing comma", "Add a comma after the value that ends there."),
    "curly-quote": ("a curly quote", 'Retype the quotes as straight ones (").'),
    "single-quote": ("a string in single quotes", 'Use double quotes (").'),
    "bare-key": ("a key without quotes", 'Put the key in double quotes (").'),
    "foreign-word": ("True, False or None as Python spells them", "Write it in lower case."),
    "odd-space": ("a no-break or invisible space", "Retype it as a plain space."),
    "raw-control": ("a tab or control character inside a string", "Remove it, or escape it."),
    "backslash": (
        "a single backslash, which starts an escape in a JSON string",
        "Double each backslash (C:\\\\Users), or use forward slashes.",
    ),
    "toml-backslash": (
        "a single backslash, which starts an escape in a double-quoted TOML string",
        "Put the path in single quotes ('C:\\Users'), double each backslash, or use forward "
        "slashes.",
    ),
    "second-object": (
        "a second JSON object after the first",
        "Merge the two, so that one object holds all the servers.",
    ),
    "no-braces": ("keys with no { } around them", "Put { before the first and } after the last."),
    "unclosed": ("a bracket that is never closed", "Add the closing bracket."),
    "extra-bracket": ("a closing bracket too many", "Remove the bracket."),
    "fence": ("a Markdown code fence", "Remove the lines that start with three backticks."),
    "duplicate-key": (
        "a key that its object already has",
        "Merge the two or rename one; only the last one counts.",
    ),
    "json-for-toml": ("JSON in place of TOML", "Write the entry as a TOML table."),
    "yaml-for-json": ("YAML in place of JSON", "Write the entry as JSON."),
    "yaml-for-toml": ("YAML in place of TOML", "Write the entry as a TOML table."),
    "json-for-yaml": ("JSON, in a file not named .yaml", "Write the entry in config.yaml."),
    "toml-for-yaml": ("TOML in place of YAML", "Write the entry as YAML."),
    "toml-for-json": ("TOML in place of JSON", "Write the entry as JSON."),
}


class Quirk(Struct, frozen=True):
    kind: str
    line: int = 1
    column: int = 1


class Unreadable(Exception):
    """The text cannot be made sense of past this place. `reason` holds none of the text."""

    def __init__(self, reason: str, line: int = 1, column: int = 1) -> None:
        super().__init__(f"line {line}, column {column}: {reason}")
