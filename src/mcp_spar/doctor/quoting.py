"""Makes a config entry, and what a server said, fit to print.

Known secrets are hidden everywhere. The value of any other variable is hidden in an entry and in
what a server says, but not in our own sentences, where MODE=server would blank a word.
"""

import os
import re
from collections.abc import Mapping
from typing import Any

from mcp_spar.base import secret_patterns as patterns
from mcp_spar.base.redaction import Redactor
from mcp_spar.base.text import excerpt, printable
from mcp_spar.host_configs.variables import placeholders, without_placeholders

HIDDEN = "<hidden>"
TABLES = ("env", "environment", "envs", "headers", "http_headers")
_QUOTE_CHARACTERS = 300
_NAMES_ONLY = ("bearer_token_env_var", "env_vars", "env_http_headers", "authProviderType")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Quoter:
    def __init__(self) -> None:
        self.redactor = Redactor(lambda _: HIDDEN).learn_settings(os.environ)
        self._variables = Redactor(lambda _: HIDDEN, searches_words=True)

    def learn_table(self, table: Mapping[str, Any], *, are_headers: bool = False) -> None:
        for name, item in table.items():
            for value in (str(item), *(p.default or "" for p in placeholders(str(item)))):
                if without_placeholders(value) and not patterns.is_plain_setting(name, value):
                    self._variables.add(value)
                    self.redactor.learn_settings({name: value}).command([value])
                    self.redactor.learn_headers({name: value} if are_headers else {})

    def hide(self, text: str) -> str:
        """For our own sentences. The result is also safe for a terminal."""
        return printable(self.redactor.text(text))

    def quote(self, text: str, most: int = _QUOTE_CHARACTERS) -> str:
        """For one line of what a server said."""
        return excerpt(self._said(text), most)

    def tail(self, text: str) -> str:
        """For the end of a server's output."""
        lines = [line.rstrip().expandtabs(4) for line in self._said(text).splitlines()]
        return "\n".join(line[:_QUOTE_CHARACTERS] for line in list(filter(None, lines))[-12:])

    def entry(self, value: Any, key: str = "") -> Any:
        """Learns the secrets in an entry's fields, and gives a copy that is safe to show."""
        if key in _NAMES_ONLY:
            return value
        if isinstance(value, dict) and key in TABLES:
            self.learn_table(value, are_headers="headers" in key)
            return {self.hide(name): self._table_value(name, str(v)) for name, v in value.items()}
        if isinstance(value, dict):
            return {self.hide(name): self.entry(item, name) for name, item in value.items()}
        if isinstance(value, list):
            words = self.redactor.command([str(item) for item in value])
            pairs = zip(value, words, strict=True)
            return [self.entry(word if isinstance(v, str) else v, key) for v, word in pairs]
        if not isinstance(value, str):
            return value
        if key in TABLES or patterns.is_secret_setting(key, value):
            self.redactor.add(value)
            return HIDDEN
        return printable(self.redactor.command([value])[0])

    def _said(self, text: str) -> str:
        text = self.redactor.learn(text := _COLOUR.sub("", text)).text(self._variables.text(text))
        return printable(patterns.RANDOM_WORD.sub(_hidden_unless_folder, text))

    def _table_value(self, name: str, value: str) -> str:
        if patterns.is_plain_setting(name, value) or patterns.is_stand_in(
            re.sub(r":-[^}]+\}", "}", value)
        ):
            return self.hide(re.sub(r":-[^}]+\}", f":-{HIDDEN}}}", value))
        return value.strip().removesuffix(patterns.without_scheme(value)) + HIDDEN


def _hidden_unless_folder(word: re.Match[str]) -> str:
    """Package stores and temporary folders have names that look like tokens."""
    before = re.split(r"[\s\"'=]", word.string[max(0, word.start() - 500) : word.start()])[-1]
    return word[0] if os.path.isabs(before) and os.path.isdir(os.path.dirname(before)) else HIDDEN
