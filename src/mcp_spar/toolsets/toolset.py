"""The toolset: decorators that turn typed functions into tools, resources and prompts."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, TypeVar, overload

from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.skills import MAIN_FILE, skill_entry
from mcp_spar.toolsets.context import Context
from mcp_spar.toolsets.entries import (
    ArgumentErrorText,
    Completions,
    Prompt,
    Resource,
    Tool,
)

F = TypeVar("F", bound=Callable[..., Any])
Watcher = Callable[[str, Json | None], None]


class Toolset:
    """A group of tools, resources and prompts.

    A function's name, docstring and annotations make its definition. A plain function runs on the
    server's event loop, so one that waits should be `async`.

    `changes` declares that lists may change and resources may be updated while the server runs;
    `logs` declares that handlers call `Context.log`, and `tasks` that tools call
    `Context.start_task`. `bad_arguments(tool, problem)` words the error for arguments that do not
    fit, and makes it a tool error in every revision.
    `implied_arguments(context)` gives values for arguments that a call of any tool leaves out.

    `actions` are for a scenario's steps, `pages` maps an HTTP path to a function that gives its
    content type and body, and `closers` run when the server stops. A server adds itself to
    `watchers` and `loggers`.
    """

    def __init__(
        self,
        name: str,
        *,
        instructions: str | None = None,
        server_name: str | None = None,
        server_version: str | None = None,
        changes: bool = False,
        logs: bool = False,
        tasks: bool = False,
        bad_arguments: ArgumentErrorText | None = None,
        implied_arguments: Callable[[Context], Json] | None = None,
    ) -> None:
        self.name = name
        self.instructions = instructions
        self.server_name = server_name
        self.server_version = server_version
        self.changes = changes
        self.logs = logs
        self.tasks = tasks
        self.tools: dict[str, Tool] = {}
        self.resources: dict[str, Resource] = {}
        self.templates: dict[str, Resource] = {}
        self.prompts: dict[str, Prompt] = {}
        # The entry of each skill, by the URI of its SKILL.md.
        self.skills: dict[str, Json] = {}
        self.actions: dict[str, Callable[..., Awaitable[None] | None]] = {}
        # For an action whose effect lasts: gives the settings in force, or None if there are none.
        self.action_states: dict[str, Callable[[], Awaitable[Json | None]]] = {}
        # The actions that the scenario's steps start with, and their arguments. `serve` takes no
        # steps, so a toolset may take its own action from here before its first call.
        self.opening: dict[str, Json] = {}
        self.on_opening_action: Callable[[str, Json], None] = lambda action, settings: None
        self.pages: dict[str, Callable[[], tuple[str, bytes]]] = {}
        # These run when a server starts. Side effects belong here, never in building a toolset.
        self.starters: list[Callable[[], None]] = []
        self.closers: list[Callable[[], Awaitable[None] | None]] = []
        self.watchers: list[Watcher] = []
        self.loggers: list[Callable[[str], None]] = []
        values: Json = {}
        # `with toolset.memory() as values` edits a JSON object that --state keeps across restarts.
        self.memory: Callable[[], AbstractContextManager[Json]] = lambda: nullcontext(values)
        self._new_tool = partial(
            Tool, bad_arguments=bad_arguments, implied_arguments=implied_arguments
        )

    @overload
    def tool(self, function: F, /) -> F: ...

    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        idempotent: bool | None = None,
        destructive: bool | None = None,
        writes: bool | None = None,
        input_schema: Json | None = None,
        output_schema: Json | None = None,
        meta: Json | None = None,
    ) -> Callable[[F], F]: ...

    def tool(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        idempotent: bool | None = None,
        destructive: bool | None = None,
        writes: bool | None = None,
        input_schema: Json | None = None,
        output_schema: Json | None = None,
        meta: Json | None = None,
    ) -> Any:
        """Adds a tool. `writes` (by default, not `read_only`) makes it need write access."""
        hints = {
            "readOnlyHint": read_only,
            "destructiveHint": False if read_only else destructive,
            "idempotentHint": True if read_only else idempotent,
        }
        fields = {
            "name": name,
            "title": title,
            "description": description,
            "inputSchema": input_schema,
            "outputSchema": output_schema,
            "annotations": {key: value for key, value in hints.items() if value is not None},
            "_meta": meta,
        }

        def add(function: F) -> F:
            needs_write = not read_only if writes is None else writes
            self.add_tool(self._new_tool(function, fields, writes=needs_write))
            return function

        return add if function is None else add(function)

    def resource(
        self,
        uri: str,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        mime_type: str | None = None,
        completions: Completions | None = None,
        cache_seconds: float = 0,
        private: bool = False,
    ) -> Callable[[F], F]:
        """Adds a resource, or a template if `uri` has a `{parameter}`.

        The function returns text, bytes or JSON data, and raises LookupError for "not found".
        A client may keep what it read for `cache_seconds`, and share it unless it is `private`.
        """
        if not isinstance(uri, str):
            raise TypeError('a resource needs its URI, as in @toolset.resource("note://all")')
        if cache_seconds < 0:
            raise ValueError(f"{uri}: cache_seconds cannot be negative")
        is_template = "{" in uri
        fields = {
            "uriTemplate" if is_template else "uri": uri,
            "name": name,
            "title": title,
            "description": description,
            "mimeType": mime_type,
        }
        scope = "private" if private else "public"
        cache_hints = {"ttlMs": round(cache_seconds * 1000), "cacheScope": scope}

        def add(function: F) -> F:
            table = self.templates if is_template else self.resources
            table[uri] = Resource(function, fields, completions, cache_hints)
            self._announce("notifications/resources/list_changed")
            return function

        return add

    @overload
    def prompt(self, function: F, /) -> F: ...

    @overload
    def prompt(
        self,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        completions: Completions | None = None,
    ) -> Callable[[F], F]: ...

    def prompt(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        title: str | None = None,
        description: str | None = None,
        completions: Completions | None = None,
    ) -> Any:
        """Adds a prompt. The function returns text, content or messages, or a list of them."""
        fields = {"name": name, "title": title, "description": description}

        def add(function: F) -> F:
            prompt = Prompt(function, fields, completions)
            self.prompts[prompt.name] = prompt
            self._announce("notifications/prompts/list_changed")
            return function

        return add if function is None else add(function)

    def add_skill(
        self, path: str, description: str, body: str, files: Mapping[str, str] | None = None
    ) -> None:
        """Adds `skill://PATH`, whose last segment is its name. `files` go beside its SKILL.md."""
        name, root = path.rpartition("/")[2], f"skill://{path}"
        if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
            raise ValueError(f"{path}: a skill's name has lower-case letters, digits and hyphens")
        head = f"---\nname: {name}\ndescription: {encode(description).decode()}\n---\n"
        texts = {MAIN_FILE: f"{head}{body}\n", **(files or {})}
        for file, text in texts.items():
            is_main = file == MAIN_FILE
            self.resource(
                f"{root}/{file}",
                name=name if is_main else f"{name}/{file}",
                description=description if is_main else None,
                mime_type="text/markdown" if file.endswith(".md") else "text/plain",
            )(_giving(text))
        data = {file: text.encode() for file, text in texts.items()}
        entry = skill_entry(root, {"name": name, "description": description}, data)
        self.skills[entry["uri"]] = entry

    def add_tool(self, tool: Tool) -> None:
        self.tools[tool.name] = tool
        self._announce("notifications/tools/list_changed")

    def remove_tool(self, name: str) -> None:
        del self.tools[name]
        self._announce("notifications/tools/list_changed")

    def remove_prompt(self, name: str) -> None:
        del self.prompts[name]
        self._announce("notifications/prompts/list_changed")

    def remove_resource(self, uri: str) -> None:
        del (self.templates if "{" in uri else self.resources)[uri]
        self._announce("notifications/resources/list_changed")

    def resource_updated(self, uri: str) -> None:
        """Tells the clients that subscribed to `uri`."""
        self._announce("notifications/resources/updated", {"uri": uri})

    def warn(self, words: str) -> None:
        """Writes a warning to the server's log. Pass fixed words, never a client's data."""
        for logger in self.loggers:
            logger(f"WARNING {words}")

    def check(self) -> None:
        """Works out every schema now, and raises ValueError for the first that is unusable."""
        tables = (self.tools, self.resources, self.templates, self.prompts)
        for entry in (entry for table in tables for entry in table.values()):
            try:
                entry.check()
            except (TypeError, ValueError) as error:
                # Only the last line of msgspec's message says what is wrong.
                raise ValueError(f"{entry.name}: {str(error).splitlines()[-1]}") from None

    def _announce(self, method: str, params: Json | None = None) -> None:
        for watcher in self.watchers:
            watcher(method, params)


def _giving(text: str) -> Callable[[], str]:
    return lambda: text
