"""A connection whose handshake is done, and the requests that can be sent on it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp_spar.mcp_client import failures, messages
from mcp_spar.mcp_client.connector import Connector, offered_revisions
from mcp_spar.mcp_client.evidence import ConnectionLog, Observer
from mcp_spar.mcp_client.handshake import Greeting, Handshake
from mcp_spar.mcp_client.link import Link
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.headers import header_problem
from mcp_spar.protocol.jsonrpc import Json, RequestId
from mcp_spar.protocol.target import Target
from mcp_spar.protocol.values import at, json_in, objects_at

DEFAULT_TIMEOUT = 30.0
MOST_PAGES = 1_000
MOST_ITEMS = 100_000
MOST_ROUNDS = 10
# A server may ignore a line that it cannot read, so an answer to one is not awaited for long.
RAW_SECONDS = 2.0
_CANCEL_SECONDS = 0.5

# Each list, by the key of its result, and the method that reads it.
LISTS = {
    "tools": "tools/list",
    "resources": "resources/list",
    "resourceTemplates": "resources/templates/list",
    "prompts": "prompts/list",
}


class Connection:
    most_pages = MOST_PAGES

    def __init__(
        self, link: Link, greeting: Greeting, timeout: float, *, renews_session: bool = True
    ) -> None:
        self._renews_session = renews_session
        self.greeting = greeting
        self.transport = link.name
        self.evidence = link.evidence
        self.timeout = timeout
        self._link = link
        self._tools: dict[str, Json] = {}

    @property
    def is_broken(self) -> bool:
        """Whether the process or the stream is gone, so that no request can succeed."""
        return self._link.is_broken

    async def request(
        self, method: str, params: Json | None = None, request_id: RequestId | None = None
    ) -> Json:
        """The result of one request. A tool error is a result; all else raises a McpFailure."""
        try:
            for _ in range(MOST_ROUNDS):
                result = await self._request_in_session(method, params, request_id)
                if result.get("resultType") != "input_required":
                    return result
                params = {**(params or {}), **self._input_for(result)}
                request_id = None
            raise failures.BadReply(f"it asked to be called again {MOST_ROUNDS} times", result)
        except failures.McpFailure as failure:
            failure.method, failure.evidence = method, self.evidence
            raise

    async def call_tool(self, name: str, arguments: Json | None = None) -> Json:
        return await self.request("tools/call", {"name": name, "arguments": arguments or {}})

    async def list_all(self, key: str, *, as_sent: bool = False) -> list[Any]:
        """Every item of one of LISTS, from all its pages.

        Unless `as_sent`, the tools that a client must drop are left out, and noted in `evidence`.
        """
        try:
            is_modern = self.greeting.revision.modern
            items = await read_pages(self.request, LISTS[key], key, is_modern, self.most_pages)
        except failures.BadReply as failure:
            failure.method, failure.evidence = LISTS[key], self.evidence
            raise
        if key != "tools":
            return items
        self._tools = {str(tool.get("name")): tool for tool in objects_at(items)}
        if self.transport == "http" and self.greeting.revision.modern:
            problems = {
                name: header_problem(t.get("inputSchema")) for name, t in self._tools.items()
            }
            self.evidence.dropped_tools = {name: why for name, why in problems.items() if why}
        dropped = () if as_sent else self.evidence.dropped_tools
        return [tool for tool in items if str(at(tool, "name")) not in dropped]

    async def definition_of(self, name: str) -> Json:
        """The tool as it was last listed. Empty if the list lacks it or fails: a call says more."""
        if name not in self._tools:
            with suppress(failures.McpFailure):
                await self.list_all("tools")
        return self._tools.get(name, {})

    async def notify(self, method: str, params: Json | None = None) -> None:
        message = messages.build(None, method, params, self.greeting.revision)
        async with _within(self.timeout, method):
            await self._link.send(message, self._mirrored(message))

    async def cancel(self, request_id: RequestId, reason: str) -> None:
        """For a request that is no longer awaited. On modern HTTP, that alone has cancelled it."""
        if not (self.greeting.revision.modern and self.transport == "http"):
            params = {"requestId": request_id, "reason": reason}
            notice = jsonrpc.notification("notifications/cancelled", params)
            with suppress(failures.McpFailure, TimeoutError):
                await asyncio.wait_for(self._link.send(notice), _CANCEL_SECONDS)

    async def send_raw(self, line: bytes) -> Json | None:
        """Sends exactly these bytes. Returns the result, or None if no answer came or was due."""
        value = json_in(line)
        headers, request_id = self._mirrored(value), jsonrpc.readable_id(value)
        try:
            message = jsonrpc.parse(value)
        except jsonrpc.RpcError:
            try:
                async with asyncio.timeout(min(self.timeout, RAW_SECONDS)):
                    return await self._link.ask(line, request_id, headers)
            except TimeoutError:
                self._link.expects_error_without_id = True
                return None
        async with _within(self.timeout, message.method or "a raw line"):
            if message.is_request:
                return await self._link.ask(line, request_id, headers)
            await self._link.send(line, headers)
            return None

    def _input_for(self, result: Json) -> Json:
        """What to add to a request that got `input_required`, in order to send it again."""
        needed = failures.InputRequired(result)
        answers = {
            key: self._link.answers.get(str(at(asked, "method")))
            for key, asked in needed.requests.items()
        }
        state = {"requestState": result["requestState"]} if "requestState" in result else {}
        if answers and None not in answers.values():
            return {"inputResponses": answers, **state}
        if result.get("inputRequests") or not state:
            raise needed
        return state

    async def _request_in_session(
        self, method: str, params: Json | None, own_id: RequestId | None
    ) -> Json:
        try:
            return await self._request_once(method, params, own_id)
        except failures.HttpStatus as failure:
            if failure.status != 404 or self._link.session is None or not self._renews_session:
                raise
        # The request was not run, and the specification has the client start a new session.
        self._link.fall_back("The server has forgotten the session; starting a new one.")
        await self._link.open()
        async with _within(self.timeout, "initialize"):
            self.greeting = await Handshake(self._link, [self.greeting.revision], {}).run(0)
        return await self._request_once(method, params, own_id)

    async def _request_once(
        self, method: str, params: Json | None, own_id: RequestId | None
    ) -> Json:
        revision = self.greeting.revision
        schema = await self._schema_of(params) if method == "tools/call" else None
        request_id = self._link.next_id() if own_id is None else own_id
        try:
            async with _within(self.timeout, method):
                return await self._link.ask_in(revision, method, params, request_id, schema)
        except failures.NoAnswer:
            await self.cancel(request_id, "Timed out.")
            raise

    async def _schema_of(self, params: Json | None) -> Any:
        """The called tool's input schema, where it may ask for arguments to be sent as headers.

        It is fetched even for a call with no arguments, since an invalid one rules the tool out.
        """
        name = at(params, "name")
        if self.transport != "http" or not self.greeting.revision.modern:
            return None
        if not isinstance(name, str):
            return None
        tool = await self.definition_of(name)
        if problem := self.evidence.dropped_tools.get(name):
            raise failures.BadReply(f"the tool {name} was not called, because {problem}")
        return tool.get("inputSchema")

    def _mirrored(self, message: Any) -> dict[str, str]:
        return messages.mirrored_headers(message, self.greeting.revision)


@asynccontextmanager
async def connect(
    target: Target,
    *,
    revision: str | None = None,
    or_modern: bool = False,
    lenient: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    startup: float | None = None,
    observer: Observer | None = None,
    initialize: Json | None = None,
    answers: Mapping[str, Json] | None = None,
) -> AsyncIterator[Connection]:
    """Connects and runs the handshake. Leaving ends the session and stops the process tree.

    `revision` is a revision's name, `legacy`, `modern`, or None for the best common one. `timeout`
    is for each request, and `startup` (by default the same) for the launch and the handshake.
    `initialize` may hold an `id` and `params` that replace ours in that request. `answers` has
    our result for each method that the server may ask of us; their capabilities are declared.
    With `or_modern`, a server that refuses the handshake is tried again in the modern era.
    With `lenient`, replies are read as `protocol.lenient` describes.
    """
    seconds, evidence = timeout if startup is None else startup, ConnectionLog(observer)
    offered = offered_revisions(revision)
    connector = Connector(
        offered, or_modern, seconds, evidence, initialize or {}, answers or {}, lenient
    )
    gently = False
    try:
        greeting = await connector.run(target)
        assert connector.link is not None
        yield Connection(connector.link, greeting, timeout)
        gently = True
    except failures.McpFailure as failure:
        failure.evidence = evidence
        raise
    finally:
        if connector.link is not None:
            await connector.link.close(gently)


async def read_pages(
    request: Callable[[str, Json | None], Awaitable[Json]],
    method: str,
    key: str,
    is_modern: bool,
    most_pages: int = MOST_PAGES,
) -> list[Any]:
    """The items under `key` in every page that `method` gives."""
    items: list[Any] = []
    cursors: set[str] = set()
    params: Json | None = None
    while len(cursors) < most_pages and len(items) <= MOST_ITEMS:
        page = await request(method, params)
        cursor = page.get("nextCursor")
        if not isinstance(page.get(key), list):
            raise failures.BadReply(f'the {method} result has no "{key}" array', page)
        if isinstance(cursor, str) and cursor in cursors:
            known = set(map(jsonrpc.encode, items))
            items += [item for item in page[key] if jsonrpc.encode(item) not in known]
            # Many legacy servers end a list with "", which only the modern text rules out.
            if cursor == "" and not is_modern:
                return items
            problem = f"{method} gave the cursor {cursor[:80]!r} twice, so it never ends"
            raise failures.EndlessList(problem, items)
        items += page[key]
        if cursor is None:
            return items
        if not isinstance(cursor, str):
            raise failures.BadReply('"nextCursor" is not a string', page)
        cursors.add(cursor)
        params = {"cursor": cursor}
    problem = f"{method} goes on after {len(cursors)} pages and {len(items)} items"
    raise failures.EndlessList(problem, items)


@asynccontextmanager
async def _within(seconds: float, method: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise failures.NoAnswer(method, seconds) from None
