"""Reads the TypeScript declaration of a tool's arguments as JSON Schema.

A host that lets its model write code shows it such a declaration in place of the schema.
"""

import json
import re
from typing import Any

from mcp_spar.protocol.jsonrpc import Json

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*"|-?\d[\d.]*(?:[eE][+-]?\d+)?|[\w$]+|\.\.\.|\S""",
    re.DOTALL,
)
_ARGUMENTS = re.compile(r"\(\s*\w+\??\s*:")
_LITERALS = {"true": True, "false": False}
_TYPES = ("string", "number", "boolean", "null", "object")


def schema_in(declaration: str) -> Any:
    """None if there is no declaration that can be read."""
    if not (start := _ARGUMENTS.search(declaration)):
        return None
    try:
        return _Reader(declaration[start.end() :]).union()
    except (ValueError, IndexError, RecursionError):
        return None


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.findall(text)[::-1]

    def union(self) -> Any:
        self._skip("|")
        members = [self._intersection()]
        while self._skip("|"):
            members.append(self._intersection())
        return members[0] if len(members) == 1 else {"anyOf": members}

    def _intersection(self) -> Any:
        members = [self._postfix()]
        while self._skip("&"):
            members.append(self._postfix())
        return members[0] if len(members) == 1 else {"allOf": members}

    def _postfix(self) -> Any:
        schema = self._simple()
        while self._tokens[-2:] == ["]", "["]:
            del self._tokens[-2:]
            schema = {"type": "array", "items": schema}
        return schema

    def _simple(self) -> Any:
        self._comments()
        token = self._tokens.pop()
        if token == "{":
            return self._object()
        if token == "(":
            return self._list(")")[0]
        if token == "[":
            return {"type": "array", "prefixItems": self._list("]")}
        if self._skip("<"):
            inner = self._list(">")
            if token == "Record":
                return {"type": "object", "additionalProperties": inner[-1]}
            return {"type": "array", "items": inner[0]} if token.endswith("Array") else {}
        if token in _TYPES:
            return {"type": token}
        if token in _LITERALS or token[0] in '"-0123456789':
            return {"const": json.loads(token)}
        if not token.isidentifier():
            raise ValueError(f"{token} does not start a type")
        return False if token == "never" else {}

    def _object(self) -> Json:
        schema: Json = {"type": "object", "properties": {}, "required": []}
        while True:
            description = self._comments()
            if self._skip("}"):
                return schema
            if self._skip("["):
                del self._tokens[-4:]  # key: string]
                self._expect(":")
                schema["additionalProperties"] = self.union()
            else:
                name = self._tokens.pop()
                name = json.loads(name) if name[0] == '"' else name
                schema["required"] += [] if self._skip("?") else [name]
                self._expect(":")
                value = self.union()
                described = {"allOf": [value], "description": description}
                schema["properties"][name] = described if description else value
            _ = self._skip(";") or self._skip(",")

    def _list(self, closing: str) -> list[Any]:
        members = []
        while not self._skip(closing):
            members.append(self.union())
            self._skip(",")
        return members

    def _comments(self) -> str:
        lines = []
        while self._tokens[-1].startswith(("//", "/*")):
            comment = self._tokens.pop()
            lines.append(comment[2:] if comment[1] == "/" else comment.strip("/*"))
        return "\n".join(line.strip() for line in lines)

    def _skip(self, token: str) -> bool:
        if is_next := self._tokens[-1:] == [token]:
            self._tokens.pop()
        return is_next

    def _expect(self, token: str) -> None:
        if not self._skip(token):
            raise ValueError(f"{token} is missing")
