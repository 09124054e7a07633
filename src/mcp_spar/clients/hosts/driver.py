"""Takes a host through a cell's operations by playing its model and its user.

An outcome is the host's own word on a call. `seen` is only ever read from a model request.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from mcp_spar.clients.base import UNSUPPORTED, Answer, ClientUnusable, Driver, Ending, Stage
from mcp_spar.clients.hosts import naming
from mcp_spar.clients.hosts.dialogue import HeldDialogue, TurnEnded
from mcp_spar.clients.hosts.model.parts import Call, Part, Tool
from mcp_spar.clients.hosts.model.server import ScriptedModel
from mcp_spar.clients.hosts.session import HostEnded, Report, Setting, Unsupported
from mcp_spar.protocol.jsonrpc import Json

if TYPE_CHECKING:
    from mcp_spar.clients.hosts.host import Host
    from mcp_spar.clients.hosts.session import Session

FIRST_MESSAGE = "Follow the script."
NEXT_MESSAGE = "Please go on."

# An event and the next model request travel by different pipes, so either may come first.
_SECONDS_FOR_EVENT = 5.0
_QUOTED_CHARACTERS = 600
_WHY_NOT = {
    "turn": "its headless mode takes only one message",
    "elicit": "it does not take elicitation requests when headless",
    "cancel": "its headless mode cannot be interrupted",
    "prompt": "it has no headless way to use a server's prompts",
}


class HostDriver(Driver):
    _session: "Session"
    _dialogue: HeldDialogue

    def __init__(self, host: "Host", stage: Stage) -> None:
        self._host = host
        self._stage = stage
        self._model = ScriptedModel()
        self._started = False
        self._is_stale = self._has_paused = False
        self._opening: Answer | None = None
        self._awaited = 0

    @property
    def slack(self) -> float:
        is_calling = self._awaited > 0 and len(self._session.reports) < self._awaited
        return 0.0 if is_calling or self._opening is None else self._host.start_seconds

    def note_pause(self) -> None:
        self._is_stale = self._has_paused = True

    async def perform(self, op: Json) -> Answer:
        kind = op["op"]
        try:
            if kind == "connect":
                return await self._connect()
            self._dialogue.heard.clear()
            if kind in _WHY_NOT and kind not in self._session.ops:
                raise Unsupported(_WHY_NOT[kind])
            if kind not in ("turn", "prompt") and not self._dialogue.is_holding:
                if "turn" not in self._session.ops:
                    return Answer(outcome="not-reached")
                await self._dialogue.new_turn(NEXT_MESSAGE)
            return await self._take(kind, op)
        except Unsupported as reason:
            return Answer(outcome=UNSUPPORTED, seen=str(reason))
        except TurnEnded:
            if kind == "connect":
                raise self._misfit("ended its turn before it asked the model anything") from None
            return Answer(outcome="error", told_user=self._told_user())
        except HostEnded:
            assert self._session.child is not None
            await self._session.child.stop()
            story = f"ended with code {self._session.child.exit_code}"
            if kind == "connect":
                raise self._misfit(f"{story} before it asked the model anything") from None
            return Answer(outcome="crash", told_user=f"The host {story}. {self._last_words()}")
        finally:
            self._awaited = 0

    async def finish(self, grace: float) -> Ending:
        try:
            if not self._started or (child := self._session.child) is None:
                return Ending()
            child.note_descendants()
            self._model.wind_up()
            with suppress(HostEnded, TimeoutError):
                async with asyncio.timeout(grace):
                    await self._session.until(lambda: not self._session.in_turn)
            left = await child.stop(min(grace, self._session.most_seconds_to_leave))
            stderr = child.stderr.text + self._session.chatter.text
            code = child.exit_code if left else None
            return Ending(exit_code=code, stopped=not left, stderr=stderr, orphans=child.orphans)
        finally:
            self.kill()
            await self._model.stop()

    def kill(self) -> None:
        if self._started:
            self._session.kill()

    async def _connect(self) -> Answer:
        await self._model.start()
        home, work = self._stage.folder / "home", self._stage.folder / "work"
        # Hosts look upwards for a project's files and for `.env`. These two end the search.
        (work / ".git").mkdir(parents=True)
        (work / ".env").touch()
        setting = Setting(
            stage=self._stage,
            command=self._host.command,
            env=self._host.environment(home),
            home=home,
            work=work,
            model=self._model.url,
        )
        self._session, self._started = self._host.session(setting), True
        self._dialogue = HeldDialogue(self._model, self._session)
        try:
            await self._session.open()
            await self._dialogue.new_turn(FIRST_MESSAGE)
        except ClientUnusable as error:
            raise self._misfit(f"could not be started. {error}") from None
        self._opening = answer = await self._listing()
        answer.details["mode"] = self._session.mode
        return answer

    async def _take(self, kind: str, op: Json) -> Answer:
        if kind == "list" and "kind" not in op:
            # Straight after connecting, the list is the one that the host has just made.
            return await self._listing() if self._is_stale else self._as_opened()
        if kind in ("call", "parallel", "elicit", "cancel"):
            return await self._call(op)
        self._is_stale = True
        if kind == "turn":
            await self._dialogue.new_turn(op["text"])
            answer = await self._listing()
            answer.outcome = "result"
            return answer
        if kind == "prompt":
            return await self._prompt(op)
        toolbox = self._session.toolbox
        if kind == "read" and toolbox.read and await toolbox.ready_to_read(self._dialogue):
            return (await self._make([toolbox.read(op["uri"])], 1))[0]
        what = "read a resource" if kind == "read" else f"list {op.get('kind', kind)}"
        raise Unsupported(f"the scripted model has no tool with which to {what}")

    def _as_opened(self) -> Answer:
        assert self._opening is not None
        return self._opening

    async def _listing(self) -> Answer:
        offers = await self._session.toolbox.survey(self._dialogue, self._is_stale)
        offered, copies = self._matched(offers), Counter(map(naming.full_name, offers))
        await self._session.ask_about_server()
        listed = self._stage.heard().tools
        has_none = not (self._stage.tools if listed is None else listed)
        failed = not offered and (self._session.server_failed or not has_none)
        lines = [f"{naming.full_name(tool)}: {tool.description}" for tool in offered.values()]
        details = {
            name: {"name": naming.full_name(t), "schema": t.schema, "description": t.description}
            for name, t in offered.items()
        }
        return Answer(
            outcome="error" if failed else "result",
            seen="\n\n".join([*self._about_server(self._dialogue.heard), *lines]),
            tools=[n for n, t in offered.items() for _ in range(copies[naming.full_name(t)])],
            told_user=self._told_user(),
            details={"offered": details},
        )

    async def _call(self, op: Json) -> Answer:
        toolbox, name = self._session.toolbox, op["tool"]
        tool = self._matched(toolbox.known(self._dialogue.told)).get(name)
        if tool is None or self._has_paused:
            tool = self._matched(await toolbox.survey(self._dialogue, True)).get(name)
        self._is_stale, self._has_paused = True, False
        if tool is None:
            seen = "\n\n".join(self._about_server(self._dialogue.heard))
            return Answer(outcome="not-offered", seen=seen, told_user=self._told_user())
        self._session.elicit_answer = op.get("answer", {"action": "cancel"})
        count = op.get("count", 1)
        calls = toolbox.calls(tool, op["arguments"], count)
        answers = await self._make(calls, count, op.get("after"))
        answer = Answer(outcome="result", answers=answers) if count > 1 else answers[0]
        answer.details["called_as"] = naming.full_name(tool)
        return answer

    async def _make(self, calls: list[Call], count: int, stop: float | None = None) -> list[Answer]:
        """Makes `calls`, which come to `count` calls on the server. `stop` is when to interrupt."""
        session, dialogue = self._session, self._dialogue
        session.reports.clear()
        dialogue.heard.clear()
        made = await dialogue.make(*calls)
        self._awaited = count
        if stop is not None and not await self._reported(count, stop):
            await session.interrupt()
            await dialogue.new_turn(NEXT_MESSAGE)
            results = [part for part in dialogue.told.parts if made[0].id in str(part.answers)]
            return [self._answer(Report("", "error"), results[-1] if results else Part(""))]
        results = await dialogue.results(made)
        if len(results) != len(made):
            raise self._misfit("did not give the model the result of its call")
        if session.toolbox.refused(results[0]) and not session.reports:
            session.reports += [Report("", "error")] * count
        if not await self._reported(count, _SECONDS_FOR_EVENT):
            raise self._misfit(f'reported no tool call, and told the model "{results[0].text}"')
        ids = [call.id for call in made]
        reports = sorted(session.reports, key=lambda r: [i not in r.call_id for i in ids])
        results = session.toolbox.shares(results, count)
        return [self._answer(*pair) for pair in zip(reports, results, strict=False)]

    async def _reported(self, count: int, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._session.until(lambda: len(self._session.reports) >= count)
        return len(self._session.reports) >= count

    def _answer(self, report: Report, result: Part) -> Answer:
        # An API whose results hold only text gets attachments in a message of their own.
        beside = self._dialogue.heard
        extra = [part.text for part in beside if part.has_media] + self._about_server(beside)
        return Answer(
            outcome=report.outcome,
            seen="\n".join([result.text, *extra]),
            error_flag=result.is_error,
            told_user=self._told_user(report.shown),
        )

    async def _prompt(self, op: Json) -> Answer:
        asked_before = self._stage.heard().prompts_given
        await self._dialogue.new_turn(self._session.prompt_command(op["name"], op["arguments"]))
        seen = "\n".join(part.text for part in self._dialogue.told.fresh)
        outcome = "result" if self._stage.heard().prompts_given > asked_before else "error"
        return Answer(outcome=outcome, seen=seen, told_user=self._told_user())

    def _matched(self, offers: list[Tool]) -> dict[str, Tool]:
        listed = self._stage.heard().tools
        return naming.match_offers(offers, listed or dict.fromkeys(self._stage.tools, ""))

    def _about_server(self, parts: list[Part]) -> list[str]:
        return naming.about_server(parts, self._stage.heard().instructions)

    def _told_user(self, shown: str = "") -> str:
        return "\n".join(filter(None, [shown, *self._session.take_notices()]))

    def _last_words(self) -> str:
        return self._session.last_words[-_QUOTED_CHARACTERS:]

    def _misfit(self, story: str) -> ClientUnusable:
        said = f" It said: {words}" if (words := self._last_words()) else ""
        story = story[:_QUOTED_CHARACTERS].removesuffix(".")
        return ClientUnusable(f"{self._host.name} {self._host.version} {story}.{said}")
