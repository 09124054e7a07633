"""Names of tools and of parameters. A tool's name has only the protocol's characters."""

from mcp_spar.generate.features.kinds import CaseFeature, ParameterNames, ToolFields

# Names that mean something to a client's language, to its framework, or to JSON Schema.
RESERVED: dict[str, tuple[str, ...]] = {
    "javascript": ("constructor", "toString", "valueOf", "hasOwnProperty", "prototype", "length"),
    "proto": ("__proto__",),
    "promise": ("then", "toJSON"),
    "python": ("class", "from", "import", "async", "None"),
    "python-self": ("self", "cls"),
    "python-arguments": ("args", "kwargs"),
    "pydantic": ("model_config", "schema", "json", "copy", "model_fields"),
    "framework-config": ("config",),
    "framework": ("callbacks", "run_manager", "runtime", "context", "ctx", "tool_context", "agent"),
    "call": ("name", "arguments", "input", "id", "tool_call_id", "timeout", "_meta"),
    "keywords": ("type", "properties", "required", "items", "enum", "const", "anyOf"),
    "annotations": ("title", "description", "default", "format", "additionalProperties"),
    "dollar-keywords": ("$ref", "$schema", "$id", "$defs"),
}
_SPELLINGS: dict[str, tuple[str, ...]] = {
    "case": ("userId", "user_id", "UserID"),
    "underscore": ("_private", "trailing_"),
    "digits": ("2fa", "0"),
    "punctuation": ("content-type", "filter.name", "ids[]", "$top", "@type", "a/b", "first name"),
    "non-ascii": ("größe", "名前"),
    "long": ("the_" + "very_" * 14 + "long_name",),
}
_TOOLS = {
    "dot": "files.read",
    "hyphen": "list-open-items",
    "case": "GetUserByID",
    "digit": "2fa_reset",
    "underscore": "_internal",
    "double-underscore": "repo__issues__list",
    "prefix": "mcp_status",
    "64": "export_" + "monthly_" * 7 + "x",
    "128": "fetch_" + "quarterly_" * 12 + "xy",
    "constructor": "constructor",
    "proto": "__proto__",
    "then": "then",
    "keyword": "delete",
    "built-in": "read_file",
}

FEATURES: list[CaseFeature] = [
    *(ParameterNames("name", kind, names) for kind, names in (RESERVED | _SPELLINGS).items()),
    *(ToolFields("tool-name", kind, {"name": name}) for kind, name in _TOOLS.items()),
]
