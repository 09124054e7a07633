"""All that one server offers: its toolsets merged, with its name and capabilities."""

from collections.abc import Sequence
from itertools import takewhile

from mcp_spar.base.errors import InputError
from mcp_spar.base.version import VERSION
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.revisions import REVISIONS, TASKS, Revision
from mcp_spar.protocol.skills import SKILLS
from mcp_spar.scenarios.model import Scenario
from mcp_spar.toolsets.entries import Tool
from mcp_spar.toolsets.toolset import Toolset


class Offering:
    """`inline` holds the scenario's own tools, which may replace a toolset's of the same name."""

    def __init__(self, scenario: Scenario, toolsets: Sequence[Toolset]) -> None:
        self.settings = settings = scenario.server
        self.inline = Toolset("inline")
        for tool in scenario.tools:
            self.inline.add_tool(Tool.fixed(tool.definition, tool.result))
        _refuse_clashes(toolsets)
        self.toolsets = [*toolsets, self.inline]
        named = next((t for t in toolsets if t.server_name), self.inline)
        self.info = {
            "name": settings.name or named.server_name or "mcp-spar",
            "version": settings.version or named.server_version or VERSION,
        }
        from_toolsets = "\n\n".join(t.instructions for t in toolsets if t.instructions)
        self.instructions = (
            from_toolsets if settings.instructions is None else settings.instructions
        )
        spoken = settings.revisions or REVISIONS
        self.revisions = {name: r for name, r in REVISIONS.items() if name in spoken}
        self.has_tasks = any(toolset.tasks for toolset in toolsets)
        self._unchanged: dict[Toolset, dict[str, Tool]] = {}
        self.merge()
        self.features = self._features()
        self.open_with(scenario)

    def open_with(self, scenario: Scenario) -> None:
        """Tells the toolsets which actions come before the scenario's first other step."""
        first = takewhile(lambda step: step.action, scenario.steps)
        opening = {str(step.action): step.arguments for step in first}
        for toolset in self.toolsets:
            toolset.opening = dict(opening)

    def merge(self) -> None:
        """Brings the tables up to date with the toolsets."""
        self.tools = {k: v for t in self.toolsets for k, v in t.tools.items()}
        self.resources = {k: v for t in self.toolsets for k, v in t.resources.items()}
        self.templates = {k: v for t in self.toolsets for k, v in t.templates.items()}
        self.skills = {k: v for t in self.toolsets for k, v in t.skills.items()}
        self.prompts = {k: v for t in self.toolsets for k, v in t.prompts.items()}

    def change_tools(self, add: Sequence[Json], remove: Sequence[str]) -> None:
        self._unchanged = self._unchanged or {t: dict(t.tools) for t in self.toolsets}
        for name in remove:
            for toolset in self.toolsets:
                if name in toolset.tools:
                    toolset.remove_tool(name)
        for fields in add:
            definition = {"inputSchema": {"type": "object", "properties": {}}, **fields}
            result = definition.pop("result", "Done.")
            self.inline.add_tool(Tool.fixed(definition, result))

    @property
    def changed_tools(self) -> list[str]:
        """The tools that differ from what they were before the first `change_tools`."""
        pairs = self._unchanged.items()
        return sorted(
            {
                name
                for toolset, before in pairs
                for name in before.keys() | toolset.tools.keys()
                if before.get(name) is not toolset.tools.get(name)
            }
        )

    def restore_tools(self) -> bool:
        """Undoes `change_tools`, and says whether there was anything to undo."""
        had_changed = bool(self.changed_tools)
        for toolset, before in self._unchanged.items():
            toolset.tools = before
        self._unchanged = {}
        self.merge()
        return had_changed

    def introduction(self, revision: Revision) -> Json:
        """The part of the handshake's result that both eras share."""
        capabilities = self.settings.capabilities
        if capabilities is None:
            capabilities = dict(self.features)
            if not revision.completions_capability:
                capabilities.pop("completions", None)
            if self.has_tasks and revision.tasks_extension:
                capabilities["extensions"] = {**capabilities.get("extensions", {}), TASKS: {}}
        words = {"instructions": self.instructions} if self.instructions else {}
        return {"capabilities": capabilities, **words}

    def _features(self) -> Json:
        changes = any(toolset.changes for toolset in self.toolsets)
        lists = {"listChanged": True} if changes else {}
        features: Json = {"tools": lists}
        # Lists that may change are declared even while they are empty.
        if self.resources or self.templates or changes:
            features["resources"] = {**lists, "subscribe": True} if changes else {}
        if self.prompts or changes:
            features["prompts"] = lists
        if any(entry.completions for entry in (*self.prompts.values(), *self.templates.values())):
            features["completions"] = {}
        if any(toolset.logs for toolset in self.toolsets):
            features["logging"] = {}
        if self.skills:
            features["extensions"] = {SKILLS: {}}
        return {**features, **(self.settings.capabilities or {})}


def _refuse_clashes(toolsets: Sequence[Toolset]) -> None:
    owners: dict[str, Toolset] = {}
    for toolset in toolsets:
        for name in toolset.tools:
            if (owner := owners.setdefault(name, toolset)) is not toolset:
                raise InputError(
                    f"The toolsets {owner.name} and {toolset.name} both have a tool {name!r}. "
                    "Serve one of them, or rename the tool."
                )
