"""Reads and writes Goose's YAML, as plain JSON values."""

import json
from typing import Any

from mcp_spar.host_configs.quirks import Quirk, Unreadable

# Aliases that name each other can make a small file expand without bound.
_MOST_ALIASES = 30


def parse(text: str, _quirks: list[Quirk]) -> Any:
    import yaml

    try:
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MOST_ALIASES:
            raise Unreadable(f"it has more than {_MOST_ALIASES} aliases")
        return json.loads(json.dumps(yaml.safe_load(text) or {}, default=str, skipkeys=True))
    except yaml.MarkedYAMLError as error:
        # The library's own message may quote the text, which could hold a secret.
        mark, reason = error.problem_mark, "check its indentation, colons and quotes"
        if mark and text[mark.index : mark.index + 1] == "\t":
            reason = "a tab, where YAML needs spaces"
        raise Unreadable(reason, *((mark.line + 1, mark.column + 1) if mark else ())) from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise Unreadable("it has a character or a value that YAML does not allow") from None


def write(value: Any) -> str:
    import yaml

    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=2**30).rstrip()
