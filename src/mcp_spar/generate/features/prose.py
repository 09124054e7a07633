"""Descriptions, instructions, and the other fields of a tool's definition."""

from mcp_spar.generate.features.kinds import CaseFeature, Instructions, ToolFields
from mcp_spar.generate.features.samples import TEXTS, sentences

_UNICODE = f"Finds {TEXTS['accents'][0]}, {TEXTS['scripts'][0]} and {TEXTS['emoji'][0]}."
_MARKDOWN = (
    "Finds notes.\n\n## Use\n\n- one\n- two\n\n```js\n/* a */ find(`b`)\n```\n\nThat is all."
)
_PROSE = {
    "markdown": _MARKDOWN,
    "punctuation": f"Keeps {TEXTS['markup'][0]}. {TEXTS['template'][0]}. {TEXTS['escapes'][0]}.",
    "unicode": _UNICODE,
}
_HINTS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
_ICON = {"src": "https://example.invalid/icon.png", "mimeType": "image/png", "sizes": ["48x48"]}

FEATURES: list[CaseFeature] = [
    *(ToolFields("description", kind, {"description": text}) for kind, text in _PROSE.items()),
    ToolFields("description", "long", {"description": sentences(60)}),
    ToolFields("description", "empty", {"description": ""}),
    ToolFields("description", "absent", {"description": None}),
    ToolFields("field", "title", {"title": "Café finder"}),
    ToolFields("field", "annotations", {"annotations": {"title": "Finder", **_HINTS}}),
    ToolFields("field", "meta", {"_meta": {"invalid.example/icon": _ICON, "cost": 0}}),
    *(Instructions("instructions", kind, text) for kind, text in _PROSE.items()),
]
