"""Drives a program that reads one JSON line and answers with one: an adapter, or a user's own."""

import asyncio
import itertools
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from mcp_spar.base import system
from mcp_spar.base.errors import InputError, WorkError, unknown_name
from mcp_spar.base.text import excerpt
from mcp_spar.clients.answer import OUTCOMES, UNSUPPORTED, Answer, Crash, Ending
from mcp_spar.clients.answer_lines import AnswerLines
from mcp_spar.clients.base import OAUTH_FIELDS, Client, ClientUnusable, ConversationSetup, Driver
from mcp_spar.process.child import Child, trusting
from mcp_spar.protocol.jsonrpc import Json, encode

_FIELDS = {"outcome", "seen", "tools", "answers", "id", "concurrent", "error_flag", "told_user"}


class LineDriver(Driver):
    """Lines that are not answers, such as a library's own prints, are kept with stderr."""

    def __init__(
        self,
        child: Child,
        on_connect: Callable[[Json], None] | None = None,
        crash_mark: str | None = None,
    ) -> None:
        """An exit before the first answer is our failure, unless `crash_mark` is on stderr."""
        child.keep()
        self._crash_mark = crash_mark
        self._on_connect = on_connect
        self._could_not_connect = False
        self._child = child
        self._output = AnswerLines(child.stdout)
        self._chatter = self._output.chatter
        self._lines: asyncio.Queue[Json | None] = asyncio.Queue(100)
        self._reading = asyncio.create_task(self._read())
        self._ids = itertools.count(1)
        self._answered = False
        self._crashed = False
        self._is_waiting = False

    @property
    def pids(self) -> list[int]:
        return [self._child.pid]

    async def perform(self, op: Json) -> Answer:
        if self._could_not_connect:
            return Answer(outcome="not-reached")
        self._check_abandoned()
        self._output.take_misread()
        self._is_waiting = True
        op_id = next(self._ids) if self.concurrent else None
        with suppress(ConnectionError):
            self._child.stdin.write(encode(op if op_id is None else {**op, "id": op_id}) + b"\n")
            await self._child.stdin.drain()
        while (line := await self._next_line()) is not None:
            if line.get("id", op_id) == op_id or op_id is None:  # Else a late, abandoned answer.
                self._answered, self._is_waiting = True, False
                self.concurrent = self.concurrent or line.get("concurrent") is True
                self._crashed = line["outcome"] == "crash"
                if op["op"] == "connect":
                    self._could_not_connect = line["outcome"] != "result"
                    if self._on_connect is not None:
                        self._on_connect(line)
                return answer_from(line)
        self._crashed = True
        await self._child.stop(grace=1)
        self._check_abandoned()
        code = self._child.exit_code
        last_words = (self._child.stderr.text + self._chatter.text).strip()[-2000:]
        story = f"The client's process ended{'' if code is None else f' with code {code}'}."
        panicked = self._crash_mark is not None and self._crash_mark in self._child.stderr.text
        if not (self._answered or panicked) and op["op"] == "connect":
            raise ClientUnusable(f"{story} It had not answered yet. {last_words}".strip())
        crash = Crash.of_process(code, self._child.stderr.text)
        return Answer(outcome="crash", seen=f"{story} {last_words}".strip(), crash=crash)

    async def finish(self, grace: float) -> Ending:
        left = await self._child.stop(grace)
        await asyncio.wait([self._reading], timeout=0.2)
        self._reading.cancel()
        self._check_abandoned()
        unread = [self._lines.get_nowait() for _ in range(self._lines.qsize())]
        crashes = [
            answer_from(n) for n in unread if n and n["outcome"] == "crash" and not self._crashed
        ]
        return Ending(
            exit_code=self._child.exit_code if left else None,
            stopped=not left,
            orphans=self._child.orphans,
            crash=crashes[0].seen if crashes else None,
            details=crashes[0].crash if crashes else None,
            stderr=self._child.stderr.text + self._chatter.text,
        )

    def kill(self) -> None:
        self._child.kill()
        self._reading.cancel()

    async def _next_line(self) -> Json | None:
        """None once the client has gone, even if a process that it started holds its stdout."""
        while True:
            was_running = self._child.is_running
            with suppress(TimeoutError):
                async with asyncio.timeout(0.25):
                    return await self._lines.get()
            if not was_running:
                return None

    async def _read(self) -> None:
        async for line in self._output:
            await self._lines.put(line)
        await self._lines.put(None)

    def _check_abandoned(self) -> None:
        """A program that answered in a form we cannot read has not been seen to hang or crash."""
        was_waiting, self._is_waiting = self._is_waiting, False
        if was_waiting and (line := self._output.take_misread()):
            raise ClientUnusable(
                "The client printed what looks like an answer, but is not a JSON object with an "
                f'"outcome": {excerpt(line, 300)}'
            )


class CommandClient(Client):
    """The user's own program. It runs where and as they would run it: it is theirs.

    Its answer to `connect` may give its version, and say that it is an agent.
    """

    oauth_fields = OAUTH_FIELDS
    option = "--client-command"

    def __init__(self, line: str, name: str | None = None) -> None:
        try:
            self.command = system.split_command(line)
        except ValueError as error:
            raise InputError(f"{self.option}: {error}. Check its quotes.") from None
        if not self.command:
            raise InputError(f"{self.option} is empty. Give the command that starts your program.")
        super().__init__(checked_name(name) or _name_of(self.command), "")
        self._arguments = [self.option, line, *(["--name", name] if name else [])]

    @property
    def arguments(self) -> list[str]:
        return self._arguments

    async def prepare(self) -> None:
        import shutil

        if shutil.which(self.command[0]) is None:
            raise WorkError(f"{self.option}: {self.command[0]} is not a program. Check it.")

    async def start(self, conversation: ConversationSetup) -> Driver:
        env = os.environ | trusting(conversation.connect.get("ca_file"))
        return LineDriver(await Child.start(self.command, env), self._take_introduction)

    def _take_introduction(self, line: Json) -> None:
        if line.get("agent") is True or line.get("kind") == "agent":
            self.kind = "agent"
        if type(version := line.get("version")) in (str, int, float):
            self.version = re.sub(r"[^\w.+-]+", "-", str(version).strip(), flags=re.ASCII)[:64]


def checked_name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(r"\w[\w.+ -]{0,63}", name):
        raise InputError(f"--name {name!r}: use up to 64 letters, digits, spaces, dots and dashes.")
    return name


def _name_of(command: Sequence[str]) -> str:
    files = [word for word in command[1:] if os.path.isfile(word)]
    return os.path.splitext(os.path.basename(files[0] if files else command[0]))[0]


def answer_from(line: Any) -> Answer:
    outcome = line.get("outcome") if isinstance(line, dict) else None
    if outcome not in (*OUTCOMES, UNSUPPORTED):
        problem = unknown_name("outcome", str(outcome), ("result", "tool-error", "error"))
        raise ClientUnusable(f"The client answered with an {problem}")
    seen, tools, answers = line.get("seen"), line.get("tools"), line.get("answers")
    return Answer(
        outcome=outcome,
        seen="" if seen is None else seen if isinstance(seen, str) else encode(seen).decode(),
        seen_is_blank=seen == "",
        tools=[str(tool) for tool in tools] if isinstance(tools, list) else None,
        error_flag=flag if isinstance(flag := line.get("error_flag"), bool) else None,
        told_user=shown if isinstance(shown := line.get("told_user"), str) else None,
        answers=[answer_from(part) for part in answers] if isinstance(answers, list) else [],
        details={key: value for key, value in line.items() if key not in _FIELDS},
    )
