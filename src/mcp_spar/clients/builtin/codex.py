"""OpenAI's Codex in code mode, as nearly all its models get it: a script calls the tools."""

import json
import re

from mcp_spar.clients.base import ClientUnusable
from mcp_spar.clients.hosts.codex import Codex
from mcp_spar.clients.hosts.dialogue import Dialogue
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scripted_model.parts import (
    ModelRequest,
    OfferedTool,
    Part,
    ToolCall,
    as_json,
)

VERSION = Codex.pinned

_BETWEEN_RESULTS = "--- next result ---"
_DECLARATION = "\n\nexec tool declaration:\n"
_STILL_RUNNING = re.compile(r"Script running with cell ID (\S+)")
_WAIT_MILLISECONDS = 300_000
# Codex cuts what one script prints, whatever limit the script asks for, so the list comes in pages.
_PAGE_CHARACTERS = 30_000
_PAGE = re.compile(r"<page of (\d+)>(.*)</page>", re.DOTALL)
# Every description repeats the server's instructions, so each paragraph is listed only once.
_STORE_LISTING = """
const paragraphs = new Map();
const number = (p) => paragraphs.get(p) ?? paragraphs.set(p, paragraphs.size).size - 1;
const found = ALL_TOOLS.filter((tool) => tool.name.startsWith("mcp__"))
  .map((tool) => [tool.name, tool.description.split("\\n\\n").map(number)]);
const escaped = (c) => "\\\\u" + c.charCodeAt(0).toString(16).padStart(4, "0");
store("listing", JSON.stringify([found, [...paragraphs.keys()]]).replace(/[^ -~]/g, escaped));
"""


class _CodeMode(ToolAccess):
    """The model writes JavaScript and sees what it prints. Ours prints all that it is given."""

    searches = frozenset({"exec", "wait"})

    def __init__(self, server: str) -> None:
        super().__init__(server)
        self._found: list[OfferedTool] = []

    def known(self, request: ModelRequest) -> list[OfferedTool]:
        return self._found

    async def find_tools(self, dialogue: Dialogue, is_stale: bool) -> list[OfferedTool]:
        listing, size = await self._page(dialogue, _STORE_LISTING, 0)
        while len(listing) < size:
            listing += (await self._page(dialogue, "", len(listing)))[0]
        found, paragraphs = json.loads(listing)
        self._found = []
        for name, numbers in found:
            text = "\n\n".join(paragraphs[number] for number in numbers)
            description, _, declaration = text.rpartition(_DECLARATION)
            if self.is_server_tool(
                tool := OfferedTool(name, description, declaration, declared=False)
            ):
                self._found.append(tool)
        return self._found

    async def _page(self, dialogue: Dialogue, preamble: str, start: int) -> tuple[str, int]:
        """One page of the stored listing, and the size of the whole."""
        page = f'load("listing").slice({start}, {start + _PAGE_CHARACTERS})'
        code = preamble + 'text(`<page of ${load("listing").length}>${' + page + "}</page>`);"
        results = await self.finished(dialogue, await dialogue.ask(_script(code)))
        found = _PAGE.search(said := "".join(part.text for part in results))
        if found is None or len(found[2]) != min(_PAGE_CHARACTERS, int(found[1]) - start):
            raise ClientUnusable(
                f"Codex did not run the script that lists its tools: {said[:300]!r}. "
                "If this version has no code mode, use codex-direct."
            )
        return found[2], int(found[1])

    async def finished(self, dialogue: Dialogue, results: list[Part]) -> list[Part]:
        while results and (running := _STILL_RUNNING.match(results[0].text)):
            waiting = {"cell_id": running[1], "yield_time_ms": _WAIT_MILLISECONDS}
            results = await dialogue.ask(ToolCall("wait", waiting, "functions"))
        return results

    def calls(self, tool: OfferedTool, each: list[Json]) -> list[ToolCall]:
        return [_printing(tool.name, each)]

    def split_results(self, results: list[Part], count: int) -> list[Part]:
        texts = results[0].text.split(f"\n{_BETWEEN_RESULTS}\n")
        return [Part(text) for text in texts] if len(texts) == count > 1 else results * count

    async def resource_call(self, dialogue: Dialogue, uri: str | None) -> ToolCall | None:
        call = self.resources(uri)
        has_it = any(call.name in tool.description for tool in dialogue.request.tools)
        return _printing(call.name, [call.arguments]) if has_it else None


def _script(code: str) -> ToolCall:
    return ToolCall("exec", code, "functions", "custom")


def _printing(name: str, each: list[Json]) -> ToolCall:
    calls = [f"tools[{as_json(name)}](JSON.parse({as_json(as_json(one))}))" for one in each]
    return _script(
        f"const results = await Promise.all([{', '.join(calls)}]);\n"
        "results.forEach((result, index) => {\n"
        f"  if (index) text('{_BETWEEN_RESULTS}');\n"
        "  text(result);\n"
        "  for (const block of result?.content ?? []) if (block?.type === 'image') image(block);\n"
        "});"
    )


class CodeModeCodex(Codex):
    model = "gpt-6.2-sol"
    tools = "code mode"
    tool_access = _CodeMode
    note = (
        "Code mode shows the best case: our script prints the whole of each result, and a real "
        "model sees only what its own script prints."
    )


create = CodeModeCodex
