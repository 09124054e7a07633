"""Each API's rules, with their sources. A rule that no source establishes is left out.

No real API was called. A `doc` is the vendor's text or generated SDK, a `copied doc` is a third
party's copy of that, and a `report` is an HTTP 400 quoted in a public issue.
"""

from typing import Any, Literal

import msgspec

CHAT = "OpenAI Chat Completions"
RESPONSES = "OpenAI Responses"
MESSAGES = "Anthropic Messages"
GEMINI = "Gemini"

ANY_DRAFT, DRAFT_2020 = "in any draft", "in draft 2020-12"

# With `strict` left out, Responses tries strict mode, in which every parameter is required.
STRICT_LEFT_OUT_SOURCE = "https://github.com/vercel/ai/issues/11869"

_WORDING = {
    "name-characters": "A name with anything but letters, digits and `{}`",
    "name-start": "A name that does not start with a letter or `_`",
    "name-length": "A name of more than {} characters",
    "name-repeated": "Two tools with one name",
    "tool-count": "More than {} tools, the client's own included",
    "root-type": "A schema whose root is not of type `object`",
    "root-keyword": "At the root of a schema: {}",
    "invalid-schema": "A schema that is not valid {}",
    "lookaround": "A `pattern` with lookaround",
    "unicode-class": "A `pattern` with `\\p{{...}}`",
    "no-properties": "A root with no `properties`",
    "no-items": "An array with no `items`",
    "property-name": "A top-level property name that is not 1 to {} letters, digits and `_.-`",
    "keyword": "Anywhere in a schema: {}",
    "type-list": "A list of types",
    "enum-not-text": "An `enum` that is not all strings",
    "open-object": "An object without `additionalProperties: false`",
    "optional-property": "A property that is not required",
    "min-items": "`minItems` above {}",
    "depth": "More than {} levels",
    "property-count": "More than {:,} properties",
    "enum-count": "More than {:,} enum values",
    "outside-ref": "A `$ref` to another document",
    "recursion": "A recursive `$ref`",
    "image-type": "An image of any type but {}",
    "image-bytes": "An image whose bytes are not of its declared type",
}


class RuleSource(msgspec.Struct, frozen=True):
    kind: Literal["doc", "copied doc", "report"]
    link: str


class ApiRule(msgspec.Struct, frozen=True):
    """`id` names a test in `refusals`, and `value` is that test's setting.

    `only` limits the rule to tools in strict mode, or to those in Gemini's older schema field.
    `doubt` is a sentence on what the sources leave open.
    """

    id: str
    source: RuleSource
    value: Any = None
    only: Literal["strict", "parameters"] | None = None
    doubt: str = ""

    @property
    def wording(self) -> str:
        listed = ", ".join(f"`{v}`" for v in self.value) if type(self.value) is tuple else None
        wording = _WORDING[self.id].format(listed or self.value)
        return f"{wording}. {self.doubt}" if self.doubt else wording


def _report(issue: str) -> RuleSource:
    return RuleSource("report", f"https://github.com/{issue}")


_OPENAI_SDK = RuleSource(
    "doc",
    "https://github.com/openai/openai-python/blob/main/src/openai/types/shared_params/"
    "function_definition.py",
)
_OPENAI_STRICT_DOC = RuleSource(
    "copied doc",
    "https://developers.openai.com/api/docs/guides/structured-outputs#supported-schemas",
)
_ANTHROPIC_STRICT_DOC = RuleSource(
    "copied doc",
    "https://platform.claude.com/docs/en/build-with-claude/structured-outputs"
    "#json-schema-limitations",
)
_GEMINI_DOC = RuleSource(
    "copied doc", "https://ai.google.dev/api/generate-content#FunctionDeclaration"
)
_GEMINI_SDK = RuleSource(
    "doc", "https://github.com/googleapis/python-genai/blob/main/google/genai/types.py"
)
_OPENAI_LONG_NAME = RuleSource(
    "report", "https://github.com/search?type=code&q=%22string+with+maximum+length+128%22+tools"
)
_OPENAI_ROOT = _report("nspady/google-calendar-mcp/issues/39")
_ANTHROPIC_NAME = _report("microsoft/wassette/issues/56")
_ANTHROPIC_ROOT = _report("anthropics/claude-code/issues/40075")

_COMBINERS = ("oneOf", "anyOf", "allOf")
_DEPENDENT = ("dependentRequired", "dependentSchemas")
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "maxItems"),
)

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")

_OPENAI = (
    ApiRule(
        "invalid-schema", _report("smallmain/vscode-unify-chat-provider/issues/162"), ANY_DRAFT
    ),
    ApiRule(
        "lookaround",
        _report("cline/cline/pull/14019"),
        doubt="Whether `strict: false` escapes this rule is not established.",
    ),
    ApiRule("unicode-class", _report("agigante80/actual-mcp-server/issues/293")),
    ApiRule("image-type", _report("openai/codex/issues/7459"), _IMAGE_TYPES),
)
_OPENAI_STRICT = (
    ApiRule("open-object", _OPENAI_STRICT_DOC, only="strict"),
    ApiRule("optional-property", _OPENAI_STRICT_DOC, only="strict"),
    ApiRule("root-keyword", _OPENAI_STRICT_DOC, ("anyOf",), "strict"),
    ApiRule("keyword", _OPENAI_STRICT_DOC, ("allOf", "not", "if", *_DEPENDENT), "strict"),
    ApiRule("depth", _OPENAI_STRICT_DOC, 10, "strict"),
    ApiRule("property-count", _OPENAI_STRICT_DOC, 5_000, "strict"),
    ApiRule("enum-count", _OPENAI_STRICT_DOC, 1_000, "strict"),
)

RULES: dict[str, tuple[ApiRule, ...]] = {
    CHAT: (
        ApiRule("name-characters", _OPENAI_SDK, "_-"),
        ApiRule("name-length", _OPENAI_SDK, 64),
        ApiRule("tool-count", _report("keinsaasforever/better-chatbot/issues/197"), 128),
        ApiRule("root-type", _OPENAI_ROOT),
        ApiRule("root-keyword", _OPENAI_ROOT, (*_COMBINERS, "enum", "const", "not")),
        ApiRule("no-properties", _report("github/github-mcp-server/issues/1548")),
        ApiRule("no-items", _report("digitalocean-labs/mcp-digitalocean/issues/265")),
        *_OPENAI,
        *_OPENAI_STRICT,
    ),
    RESPONSES: (
        ApiRule("name-characters", _report("openai/codex/issues/8174"), "_-"),
        ApiRule("no-properties", _report("openai/openai-agents-python/pull/454")),
        ApiRule("name-length", _OPENAI_LONG_NAME, 128),
        ApiRule("no-items", _report("garrytan/gbrain/issues/806")),
        *_OPENAI,
        *_OPENAI_STRICT,
    ),
    MESSAGES: (
        ApiRule("name-characters", _ANTHROPIC_NAME, "_-"),
        ApiRule("name-length", _ANTHROPIC_NAME, 128),
        ApiRule("name-repeated", _report("anthropics/claude-code/issues/17756")),
        ApiRule("root-type", _ANTHROPIC_ROOT),
        ApiRule("root-keyword", _ANTHROPIC_ROOT, _COMBINERS),
        ApiRule("property-name", _report("beautyfree/appstore-connect-mcp/issues/2"), 64),
        ApiRule("invalid-schema", _report("kintone/mcp-server/issues/547"), DRAFT_2020),
        ApiRule("image-type", _report("anthropics/claude-code/issues/15807"), _IMAGE_TYPES),
        ApiRule("image-bytes", _report("anthropics/claude-code/issues/12009")),
        ApiRule("open-object", _ANTHROPIC_STRICT_DOC, only="strict"),
        ApiRule("keyword", _ANTHROPIC_STRICT_DOC, _BOUNDS, "strict"),
        ApiRule("min-items", _ANTHROPIC_STRICT_DOC, 1, "strict"),
        ApiRule("recursion", _ANTHROPIC_STRICT_DOC, only="strict"),
        ApiRule("outside-ref", _ANTHROPIC_STRICT_DOC, only="strict"),
    ),
    GEMINI: (
        ApiRule("name-characters", _GEMINI_DOC, "_.:-"),
        ApiRule("name-start", _GEMINI_SDK),
        ApiRule("name-length", _GEMINI_DOC, 128),
        ApiRule("name-repeated", _report("ai-dashboad/flutter-skill/issues/32")),
        ApiRule("tool-count", _report("google-gemini/gemini-cli/issues/19083"), 512),
        ApiRule("no-items", _report("cline/cline/issues/7339"), only="parameters"),
        ApiRule("keyword", _GEMINI_DOC, ("$ref", "$defs", "const", "oneOf", "allOf"), "parameters"),
        ApiRule("type-list", _GEMINI_DOC, only="parameters"),
        ApiRule("enum-not-text", _GEMINI_DOC, only="parameters"),
    ),
}
