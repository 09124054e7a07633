"""Matches URIs against the RFC 6570 templates whose values can be recovered from a URI.

`{name}` is one path segment, `{+name}` may hold slashes, and a final `{?a,b}` is an optional query.
"""

import re
from functools import cached_property

_PATH_PARAMETER = r"\{(\+?)(\w+)\}"
_QUERY = r"\{\?(\w+(?:,\w+)*)\}\Z"


class UriTemplate:
    def __init__(self, text: str) -> None:
        self._path, *query = re.split(_QUERY, text)
        self._query = query[0].split(",") if query else []
        self.names = [name for _, name in re.findall(_PATH_PARAMETER, self._path)] + self._query
        if re.search("[{}]", re.sub(_PATH_PARAMETER, "", self._path)):
            raise ValueError(f"{text}: write {{name}}, {{+name}}, or at the end {{?name,other}}")
        if len(set(self.names)) != len(self.names):
            raise ValueError(f"{text}: each parameter may appear only once")

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pieces = re.split(_PATH_PARAMETER, self._path)
        pattern = re.escape(pieces[0])
        for wide, literal in zip(pieces[1::3], pieces[3::3], strict=True):
            pattern += ("(.+)" if wide else "([^/?#]+)") + re.escape(literal)
        return re.compile(pattern)

    def arguments_in(self, uri: str) -> dict[str, str] | None:
        """The parameters' values, or None if the URI is not one of this template's."""
        from urllib.parse import parse_qsl, unquote

        path, _, query = uri.partition("?") if self._query else (uri, "", "")
        if (match := self._pattern.fullmatch(path)) is None:
            return None
        # In a URI template a plus sign is itself, not a space.
        asked = dict(parse_qsl(query.replace("+", "%2B"), keep_blank_values=True))
        if not asked.keys() <= set(self._query):
            return None
        return dict(zip(self.names, map(unquote, match.groups()), strict=False)) | asked
