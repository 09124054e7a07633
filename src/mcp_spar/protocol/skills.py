"""The Skills extension: its names, and the entry that describes a skill's files."""

from collections.abc import Mapping

from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import object_at, objects_at

SKILLS = "io.modelcontextprotocol/skills"
SKILLS_URL = (
    "https://github.com/modelcontextprotocol/ext-skills/blob/main/specification/stable/skills.mdx"
)
SKILL_METHODS = ("skills/list", "skills/get")
MAIN_FILE = "SKILL.md"


def skill_entry(root: str, frontmatter: Json, files: Mapping[str, bytes]) -> Json:
    """`files` are by their paths under the skill's `root`, which is a URI."""
    resources = [
        {"uri": f"{root}/{path}", "digest": digest_of(data), "size": len(data)}
        for path, data in files.items()
    ]
    return {"uri": f"{root}/{MAIN_FILE}", "frontmatter": frontmatter, "resources": resources}


def entries_in(result: Json | None) -> list[Json]:
    """Those in a result of either method."""
    return [*objects_at(result, "skills"), *filter(None, [object_at(result, "skill")])]


def digest_of(data: bytes) -> str:
    import hashlib  # A server with no skills starts without it.

    return f"sha256:{hashlib.sha256(data).hexdigest()}"
