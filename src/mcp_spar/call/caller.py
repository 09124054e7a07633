"""Takes the steps of a `call` on one connection. A step that fails does not stop the next."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from mcp_spar.base.errors import InputError, unknown_name
from mcp_spar.base.text import excerpt
from mcp_spar.call import problems
from mcp_spar.call.results import CONTENT_KEYS, offer_text, result_text
from mcp_spar.call.screen import Screen
from mcp_spar.call.script import METHOD, CallStep, legacy_method_in
from mcp_spar.mcp_client import failures
from mcp_spar.mcp_client.connection import LISTS, Connection, connect
from mcp_spar.mcp_client.display import json_text
from mcp_spar.mcp_client.failures import McpFailure
from mcp_spar.protocol import jsonrpc
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.output_schema import OUTPUT_SCHEMA_FIX, output_problem
from mcp_spar.protocol.revisions import LATEST
from mcp_spar.protocol.target import Target
from mcp_spar.protocol.values import at

_SILENT_OUTCOMES = {
    "notification": "Sent; a notification has no answer.",
    "raw": "Sent; no answer came.",
}


class CallRunner:
    def __init__(self, screen: Screen, *, scripted: bool, form_answer: Json | None = None) -> None:
        self._answers = {} if form_answer is None else {"elicitation/create": form_answer}
        self._screen = screen
        self._scripted = scripted
        self._failed = False
        # Whether something failed for a reason that the server's stderr may give.
        self._needs_stderr = False

    async def run(
        self, target: Target, steps: Sequence[CallStep], revision: str | None, timeout: float
    ) -> bool:
        """Whether every step succeeded."""
        screen = self._screen
        observer = screen.traffic if screen.transcript else None
        own = {"id": steps[0].id, "params": steps[0].params} if steps[0].kind == "handshake" else {}
        if own and revision in (LATEST.name, LATEST.era):
            raise InputError(f"{LATEST.name} has no initialize. Drop that line, or --revision.")
        # With no `revision`, the steps choose the era that has their methods.
        method = None if own or revision else legacy_method_in(steps)
        era = revision or ("legacy" if own or method else None)
        try:
            async with connect(
                target,
                revision=era,
                or_modern=bool(method),
                timeout=timeout,
                observer=observer,
                initialize=own,
                answers=self._answers,
            ) as connection:
                if method and connection.greeting.revision.modern:
                    screen.note(
                        f"The server refused initialize, and only the legacy era has {method}."
                    )
                evidence = connection.evidence
                for taken, step in enumerate(steps, 1):
                    went_well = await self._take(connection, step)
                    if not went_well and connection.is_broken and taken < len(steps):
                        line = steps[taken].line
                        screen.note(f"The server is gone, so nothing from line {line} on was sent.")
                        break
        except McpFailure as failure:
            evidence, self._needs_stderr = failure.evidence, True
            self._show_failure(None, failure)
        for note in problems.evidence_notes(evidence, failed=self._needs_stderr, mask=screen.mask):
            screen.note(note)
        return not self._failed

    async def _take(self, connection: Connection, step: CallStep) -> bool:
        self._screen.mask.learn(step.params)
        if self._scripted and not self._screen.as_json:
            self._screen.heading(f"\n[{step.line}] {step.text}")
        try:
            if step.kind == "handshake":
                self._show_result(step, connection.greeting.result)
            elif step.kind == "list":
                await self._list(connection, step)
            elif step.kind == "wait":
                await asyncio.sleep(step.seconds)
            elif step.kind == "notification":
                await connection.notify(step.method, step.params)
                self._show_result(step, None)
            elif step.kind == "raw":
                self._show_result(step, await connection.send_raw(step.data))
            else:
                result = await connection.request(step.method, step.params, step.id)
                self._show_result(step, _checked(step.method, result))
                if step.method == "tools/call" and not result.get("isError"):
                    await self._hold_to_output_schema(connection, step, result)
        except McpFailure as failure:
            self._show_failure(step, failure)
            if not self._screen.as_json and (hint := await self._hint(connection, step, failure)):
                self._screen.note(hint, inline=self._scripted)
            return False
        return True

    async def _hold_to_output_schema(
        self, connection: Connection, step: CallStep, result: Json
    ) -> None:
        """Unless the call needed it, the tool list is asked for only now, after the call."""
        name = str(at(step.params, "name"))
        if problem := output_problem(await connection.definition_of(name), result):
            self._failed = True
            text = f"The result of {name} breaks its outputSchema: {excerpt(problem, 600)}."
            is_inline = self._scripted and not self._screen.as_json
            self._screen.problem(
                f"{text}\nA host may refuse it. {OUTPUT_SCHEMA_FIX}", inline=is_inline
            )

    async def _list(self, connection: Connection, step: CallStep) -> None:
        greeting = connection.greeting
        offer: Json = {
            "server": greeting.server_info,
            "revision": greeting.revision.name,
            "transport": connection.transport,
            "capabilities": greeting.capabilities,
            "instructions": greeting.instructions,
        }
        failed: list[McpFailure] = []
        for key in LISTS:
            if key.replace("Templates", "s") in greeting.capabilities and not connection.is_broken:
                try:
                    offer[key] = await connection.list_all(key)
                except McpFailure as failure:
                    if isinstance(failure, failures.EndlessList):
                        offer[key] = failure.reply
                    # Many servers with resources have no method for templates.
                    if key != "resourceTemplates" or _code(failure) != jsonrpc.METHOD_NOT_FOUND:
                        failed.append(failure)
        mask = self._screen.mask
        self._failed |= bool(failed)
        self._needs_stderr |= bool(failed)
        if self._screen.as_json:
            errors = {str(f.method): problems.failure_json(f, mask) for f in failed}
            offer |= {"errors": errors} if errors else {}
            self._emit(step, "failure" if failed else "result", offer, wrap=True)
            return
        self._screen.result(offer_text(offer, is_whole=not failed))
        for problem in failed:
            text = f"{problem.method} failed. {problems.failure_text(problem, mask)}"
            self._screen.problem(text, inline=self._scripted)

    def _show_result(self, step: CallStep, result: Json | None) -> None:
        is_error = result is not None and result.get("isError") is True
        self._failed |= is_error
        if self._screen.as_json:
            outcome = "sent" if result is None else "tool-error" if is_error else "result"
            self._emit(step, outcome, result or {}, wrap=result is not None)
        elif result is None:
            self._screen.note(_SILENT_OUTCOMES[step.kind], inline=True)
        elif is_error:
            text = result_text("tools/call", result) or "(it gave no explanation)"
            self._screen.problem(f"Tool error: {text}", inline=self._scripted)
        elif (text := result_text(step.method, result)).strip():
            self._screen.result(text)
        else:
            self._screen.note("Success, with no content.", inline=self._scripted)

    def _show_failure(self, step: CallStep | None, failure: McpFailure) -> None:
        outcome, mask = problems.outcome_of(failure), self._screen.mask
        self._failed = True
        self._needs_stderr |= outcome == "failure" or _code(failure) == jsonrpc.INTERNAL_ERROR
        if self._screen.as_json:
            value = problems.failure_json(failure, mask)
            self._emit(step, outcome, value, wrap=outcome == "input-required")
            return
        text = problems.failure_text(failure, mask)
        if step is None and outcome == "protocol-error":
            text = f"The handshake failed at {failure.method}. {text}"
        self._screen.problem(text, inline=self._scripted and step is not None)

    def _emit(self, step: CallStep | None, outcome: str, value: Json, *, wrap: bool) -> None:
        if not self._scripted:
            self._screen.data(value)
            return
        head = {"line": step.line if step else None, "outcome": outcome}
        self._screen.data(head | ({"result": value} if wrap else value), indent=None)

    async def _hint(
        self, connection: Connection, step: CallStep, failure: McpFailure
    ) -> str | None:
        code, revision = _code(failure), connection.greeting.revision
        if code == jsonrpc.METHOD_NOT_FOUND and step.method == "ping" and revision.modern:
            return f"{revision.name} has no ping; only the legacy revisions do."
        if code == jsonrpc.INVALID_PARAMS and step.method == "tools/call" and not self._scripted:
            name = str(at(step.params, "name"))
            with suppress(McpFailure):
                names = [str(at(tool, "name")) for tool in await connection.list_all("tools")]
                if name not in names:
                    return _no_such_tool(name, names)
        return None


def _no_such_tool(name: str, names: list[str]) -> str:
    """The command's first word is always taken for a tool, but the user may have meant more."""
    if "://" in name:
        return "To read a resource, use --resource URI."
    if name in ("list", *LISTS, *LISTS.values()):
        return "To list what the server offers, name no tool."
    if METHOD.fullmatch(name):
        return f"To send a method, use a script: echo {name} | mcp-spar call --script - ..."
    return "That is an " + unknown_name("tool", name, names)


def _code(failure: McpFailure) -> object:
    return (failures.rpc_error_in(failure) or {}).get("code")


def _checked(method: str, result: Json) -> Json:
    """A result that is not of its method's kind must not pass for an empty success."""
    key = CONTENT_KEYS.get(method)
    problem = None
    if result.get("resultType", "complete") != "complete":
        problem = f"its resultType, {json_text(result['resultType'])}, is unknown"
    elif not isinstance(result.get("isError") or False, bool):
        problem = '"isError" is not a boolean'
    elif key is not None and not isinstance(result.get(key), list):
        if key in result or not ("structuredContent" in result or result.get("isError")):
            problem = f'the {method} result has no "{key}" array'
    if problem is not None:
        failure = failures.BadReply(problem, result)
        failure.method = method
        raise failure
    return result
