"""Drives the Python SDK as its quick start does, adding no retry, timeout or recovery.

It speaks the line protocol of docs/reference/custom-clients.md.
With `--fork-server FD` it imports the SDK
once and forks an adapter for each order that arrives on that socket.
"""

import asyncio
import json
import os
import sys
import threading
import traceback
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio
import mcp
from mcp.client import stdio, streamable_http
from python_forks import run_or_serve_forks
from python_sign_in import SignIn

Json = dict[str, Any]


def say(answer: Json) -> None:
    sys.stdout.write(json.dumps(answer, default=str) + "\n")
    sys.stdout.flush()


def describe(error: BaseException) -> str:
    """The exception's text with its public fields: all that an application could show."""
    if inner := getattr(error, "exceptions", None):
        return f"{type(error).__name__}: " + "; ".join(map(describe, inner))
    fields = {}
    for source in (getattr(error, "error", None), getattr(error, "response", None), error):
        for name in ("code", "data", "status_code", "status", "body"):
            with suppress(Exception):
                if isinstance(value := getattr(source, name), str | int | dict | list):
                    fields[name] = value
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    text += f" {json.dumps(fields, default=str, ensure_ascii=False)}" if fields else ""
    return text + (f" (caused by {describe(error.__cause__)})" if error.__cause__ else "")


def as_json(model: Any) -> Json:
    return dict(model.model_dump(mode="json", by_alias=True, exclude_unset=True))


async def take_events(subscription: Any) -> None:
    """The SDK drops its cached list as the application takes each event."""
    try:
        async for _ in subscription:
            pass
    except Exception as error:
        print(f"The subscription ended: {describe(error)}", file=sys.stderr)


class Adapter:
    def __init__(self) -> None:
        self.client: Any = None
        self.skills: Any = None
        self.elicitation_answer: Json = {"action": "decline"}
        self.forms: list[Json] = []

    @asynccontextmanager
    async def connected(self, op: Json) -> AsyncIterator[str]:
        """Yields the server's instructions."""
        target = op.get("url") or mcp.StdioServerParameters(
            command=op["command"][0], args=op["command"][1:], env=op.get("env")
        )
        # An application that is ready for a form is ready for the server's other questions too.
        callbacks = {
            "elicitation_callback": self.elicited,
            "sampling_callback": self.sampled,
            "list_roots_callback": self.roots,
        }
        options: Json = callbacks if "elicit" in op.get("ops", ()) else {}
        sign_in = {"auth": SignIn(op).recommended_auth()} if "oauth" in op else {}
        if "skill" in op.get("ops", ()):
            with suppress(ImportError):  # It checks a skill's frontmatter with PyYAML.
                import yaml  # noqa: F401
                from mcp.extensions.skills.client import SkillsClientExtension

                self.skills, options["extensions"] = (
                    SkillsClientExtension,
                    [SkillsClientExtension()],
                )
        async with AsyncExitStack() as stack:
            if hasattr(mcp, "Client"):
                client = mcp.Client(target, **options, **sign_in)
                self.client = introduction = await stack.enter_async_context(client)
                if "subscriptions" in op.get("features", ()):
                    listening = client.listen(tools_list_changed=True)
                    changes = await stack.enter_async_context(listening)
                    stack.callback(asyncio.create_task(take_events(changes)).cancel)
            else:
                over_http = getattr(streamable_http, "streamable_http_client", None)
                if over_http is None or sign_in:  # The older name is the one that takes `auth`.
                    over_http = partial(streamable_http.streamablehttp_client, **sign_in)
                transport = over_http(target) if "url" in op else stdio.stdio_client(target)
                read, write, *_ = await stack.enter_async_context(transport)
                session = mcp.ClientSession(read, write, **options)
                self.client = await stack.enter_async_context(session)
                introduction = await self.client.initialize()
            yield introduction.instructions or ""

    async def elicited(self, context: Any, params: Any) -> Any:
        self.forms.append(as_json(params))
        return mcp.types.ElicitResult(**self.elicitation_answer)

    async def sampled(self, context: Any, params: Any) -> Any:
        content = mcp.types.TextContent(type="text", text="Yes.")
        return mcp.types.CreateMessageResult(role="assistant", content=content, model="scripted")

    async def roots(self, context: Any) -> Any:
        return mcp.types.ListRootsResult(roots=[])

    async def perform(self, op: Json) -> Json:
        action = getattr(self, f"op_{op['op']}", None)
        if action is None:
            return {"outcome": "unsupported"}
        try:
            answer: Json = await action(op)
        except Exception as error:
            return {"outcome": "error", "seen": describe(error)}
        return answer

    async def op_list(self, op: Json) -> Json:
        kind = op.get("kind", "tools")
        listed = as_json(await getattr(self.client, f"list_{kind}")())
        names = {"tools": [tool["name"] for tool in listed["tools"]]} if kind == "tools" else {}
        return {**given(listed), **names}

    async def op_call(self, op: Json) -> Json:
        return given(as_json(await self.client.call_tool(op["tool"], op["arguments"])))

    async def op_read(self, op: Json) -> Json:
        return given(as_json(await self.client.read_resource(op["uri"])))

    async def op_skill(self, op: Json) -> Json:
        if self.skills is None:
            return {"outcome": "unsupported", "seen": "it lacks the Skills extension, or PyYAML"}
        skills = self.client.extension(self.skills)
        file = await skills.read_file((await skills.get_skill(op["uri"])).skill)
        contents = [{"uri": file.uri, "mimeType": file.mime_type, "text": file.text}]
        return given({"contents": contents})

    async def op_prompt(self, op: Json) -> Json:
        return given(as_json(await self.client.get_prompt(op["name"], op["arguments"])))

    async def op_elicit(self, op: Json) -> Json:
        self.elicitation_answer, self.forms = op["answer"], []
        return {**await self.op_call(op), "forms": self.forms}

    async def op_parallel(self, op: Json) -> Json:
        each = op.get("each") or [op["arguments"]] * op["count"]
        calls = [self.perform({**op, "op": "call", "arguments": arguments}) for arguments in each]
        return {"outcome": "result", "answers": await asyncio.gather(*calls)}

    async def op_cancel(self, op: Json) -> Json:
        with anyio.move_on_after(op["after"]):
            return await self.op_call(op)
        return {"outcome": "error", "seen": "The application cancelled the call."}


def given(result: Json) -> Json:
    outcome = "tool-error" if result.get("isError") else "result"
    return {"outcome": outcome, "seen": json.dumps(result, ensure_ascii=False)}


async def converse() -> None:
    """Only this task answers, so a crash that cancels it is never mistaken for a plain error."""
    loop, adapter = asyncio.get_running_loop(), Adapter()
    inbox: asyncio.Queue[Json | None] = asyncio.Queue()
    running: set[asyncio.Task[None]] = set()

    def read_ops() -> None:
        with os.fdopen(os.dup(0), "rb") as ops, suppress(RuntimeError):
            for line in ops:
                loop.call_soon_threadsafe(inbox.put_nowait, json.loads(line))
            loop.call_soon_threadsafe(inbox.put_nowait, None)

    async def perform(op: Json) -> None:
        inbox.put_nowait({**await adapter.perform(op), "id": op.get("id")})

    threading.Thread(target=read_ops, daemon=True).start()
    if (connect := await inbox.get()) is None:
        return
    phase = "connecting"
    try:
        async with adapter.connected(connect) as instructions:
            phase = "connected"
            say({"outcome": "result", "seen": instructions, "concurrent": True})
            try:
                while (item := await inbox.get()) is not None:
                    if "op" in item:
                        running.add(asyncio.create_task(perform(item)))
                    else:
                        say(item)
                phase = "closing"
            finally:
                for task in running:
                    task.cancel()
    except BaseException as error:
        if phase == "closing":
            print(f"While closing: {describe(error)}", file=sys.stderr)
        elif phase == "connecting" and isinstance(error, Exception):
            say({"outcome": "error", "seen": describe(error)})
        else:
            crash = {"ended": "raised", "traceback": traceback.format_exc()}
            say({"outcome": "crash", "seen": describe(error), **crash})


def run() -> None:
    asyncio.new_event_loop().run_until_complete(converse())
    sys.stderr.flush()
    os._exit(0)


if __name__ == "__main__":
    # The SDK loads these on first use.
    run_or_serve_forks(
        run, lambda: ("anyio._backends._asyncio", "jsonschema", "httpcore", "httpcore2", "h11")
    )
