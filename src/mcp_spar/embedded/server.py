"""`serve()` and the `Server` that it returns."""

import itertools
import os
import shutil
import tempfile
import threading
import warnings
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, Self

from msgspec.structs import replace

from mcp_spar.base.errors import InputError, WorkError
from mcp_spar.base.files import write_whole
from mcp_spar.base.redaction import Redactor
from mcp_spar.embedded.arguments import (
    RuleLike,
    ScenarioLike,
    ServeOptions,
    checked_rules,
    upstream_from,
    with_sign_in,
)
from mcp_spar.embedded.evidence import HandlerFailures, ServerEvidence
from mcp_spar.embedded.loop_thread import LoopThread
from mcp_spar.embedded.transports import EmbeddedHttp, EmbeddedStdio
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.scenarios.actions import automatic_steps
from mcp_spar.scenarios.loader import from_json
from mcp_spar.scenarios.model import ACTIONS, Rule, as_tuple
from mcp_spar.scenarios.shaping import Shaping
from mcp_spar.scenarios.sign_in import OAuthSettings
from mcp_spar.scenarios.validation import misspelt_method, validate
from mcp_spar.server.calls import Call, calls_in, unknown_tool
from mcp_spar.server.launch import Launch
from mcp_spar.server.pending_actions import queue_action
from mcp_spar.server.state import State
from mcp_spar.toolsets.toolset import Toolset
from mcp_spar.trace.render import transcript
from mcp_spar.trace.traffic import Traffic
from mcp_spar.trace.writer import Trace

FailurePoint = Literal["connection", "discovery", "call"]
ErrorBody = Literal["plain", "jsonrpc"]

_LAST_PORT = 65535


def serve(
    scenario: ScenarioLike = None,
    *more_rules: RuleLike,
    rules: Sequence[RuleLike] = (),
    optional: bool = False,
    toolsets: Sequence[Toolset | str] = (),
    revisions: Sequence[str] = (),
    at: FailurePoint | None = None,
    error_body: ErrorBody | None = None,
    replies: Literal["json", "sse"] | None = None,
    options: Mapping[str, object] | None = None,
    upstream: str | Sequence[str | os.PathLike[str]] | None = None,
    upstream_headers: Mapping[str, str] | None = None,
    tool: str | None = None,
    oauth: bool | OAuthSettings | Mapping[str, Any] = False,
    bearer_token: str | None = None,
    port: int = 0,
    tls: bool | Literal["trusted", "untrusted", "expired", "wrong-name"] = False,
) -> "Server":
    """A server for `scenario`: a built-in name, a file, or rules. Use it in a `with` block.

    The keywords are those of `mcp-spar serve`. `upstream` is a URL, or a command as a list.
    With `optional`, no rule of the scenario need fire, and none of its actions need be taken.
    """
    if not isinstance(port, int) or not 0 <= port <= _LAST_PORT:
        raise InputError(f"port must be a whole number from 0 to {_LAST_PORT}, not {port!r}.")
    chosen = as_tuple(toolsets)
    if not all(isinstance(toolset, Toolset | str) for toolset in chosen):
        raise InputError("Each of toolsets must be a Toolset, or the name of a built-in one.")
    names = tuple(toolset for toolset in chosen if isinstance(toolset, str))
    if tool is not None and upstream is None and not chosen:
        raise InputError("tool is for an upstream or your own toolsets. Add upstream or toolsets.")
    fixed = ServeOptions(
        shaping=Shaping(
            revisions=as_tuple(revisions), toolsets=names, tool=tool if chosen else None
        ),
        own_toolsets=tuple(toolset for toolset in chosen if isinstance(toolset, Toolset)),
        options={key: str(value) for key, value in (options or {}).items()},
        upstream=upstream_from(upstream, upstream_headers, tool),
        replies=replies,
    )
    launch = fixed.launch(scenario, [*more_rules, *as_tuple(rules)], at, error_body, optional)
    if tls is not False:
        named = from_json({"server": {"tls": "trusted" if tls is True else tls}}, "serve()")
        launch = replace(launch, scenario=launch.scenario.with_tls(named.server.tls))
    return Server(fixed, with_sign_in(launch, oauth, bearer_token), port, optional)


class Server:
    """One set of rules and one record of calls, behind both `url` and `command`."""

    def __init__(
        self, options: ServeOptions, launch: Launch, port: int = 0, optional: bool = False
    ) -> None:
        self._options, self._launch, self._port = options, launch, port
        self._folder = tempfile.mkdtemp(prefix="mcp-spar-")
        # The folder goes at `close` or at exit, since a client may outlive this object.
        self._remove_folder = weakref.finalize(Server, shutil.rmtree, self._folder, True)
        self._trace = os.path.join(self._folder, "trace.ndjson")
        self._state = os.path.join(self._folder, "state.json")
        self._evidence = ServerEvidence(self._trace)
        self._new_id = map(str, itertools.count(1)).__next__
        self._ids = [self._new_id() for _ in launch.scenario.rules]
        self._evidence.expect(launch.scenario, self._ids, steps=not optional)
        self._failures = HandlerFailures()
        self._failure_was_raised = False
        self._launches = [launch]
        self._thread: LoopThread | None = None
        self._http: EmbeddedHttp | None = None
        self._stdio: EmbeddedStdio | None = None
        self._in_use: set[str] = set()
        self._lock = threading.RLock()
        if port:
            try:
                _ = self.url  # A caller who names the port may never read `url`, so listen now.
            except BaseException:
                self.close()
                raise

    @property
    def url(self) -> str:
        """The Streamable HTTP endpoint, on loopback."""
        self._start_using("http")
        return self._started_http()[1].listener.url

    @property
    def ca_file(self) -> str:
        """The certificate of the throwaway authority, for a client of an HTTPS `url` to trust."""
        if self._launch.scenario.server.tls is None:
            raise InputError("This server speaks plain HTTP. Add tls=True.")
        from mcp_spar.server.http.tls import authority_pem

        write_whole(path := os.path.join(self._folder, "ca.pem"), authority_pem())
        return path

    @property
    def command(self) -> list[str]:
        """The program and arguments that serve the same over stdio."""
        with self._lock:
            self._start_using("stdio")
            if self._stdio is None:
                toolset_url = None
                if self._launch.own_toolsets:
                    thread, http = self._started_http()
                    toolset_url = thread.wait_for(http.serve_toolsets())
                self._stdio = EmbeddedStdio(self._folder, self._trace, self._state, toolset_url)
                self._stdio.switch(self._launch, self._ids)
            return list(self._stdio.command)

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self._launch.scenario.rules

    def add_rule(self, rule: RuleLike, *, first: bool = False) -> Rule:
        """Adds a rule after the others, or with `first` before them. Their counts go on."""
        (added,) = checked_rules([rule])
        pairs = list(zip(self.rules, self._ids, strict=True))
        pairs.insert(0 if first else len(pairs), (added, self._new_id()))
        self._put_rules(pairs)
        return added

    def remove_rule(self, rule: RuleLike) -> None:
        (removed,) = checked_rules([rule])
        if removed not in self.rules:
            raise InputError("The server has no such rule. `rules` holds the ones that it has.")
        pairs = list(zip(self.rules, self._ids, strict=True))
        del pairs[self.rules.index(removed)]
        self._put_rules(pairs)

    def set_rules(self, *rules: RuleLike | Sequence[RuleLike]) -> None:
        """Replaces all rules and restarts their counts. No rules means no faults."""
        flat = [rule for given in rules for rule in as_tuple(given)]
        self._put_rules([(rule, self._new_id()) for rule in checked_rules(flat)])

    def clear_rules(self) -> None:
        self.set_rules()

    def switch(
        self,
        scenario: ScenarioLike,
        *,
        at: FailurePoint | None = None,
        error_body: ErrorBody | None = None,
        optional: bool = False,
    ) -> None:
        """Serves another scenario, with its rules and tools. Sessions go on."""
        launch = self._options.launch(scenario, (), at, error_body, optional)
        repeats = launch.scenario.steps == self._launch.scenario.steps
        ids = [self._new_id() for _ in launch.scenario.rules]
        self._put(self._launch.followed_by(launch), ids, steps=not optional)
        self._launches.append(launch)
        for step in automatic_steps(launch.scenario) if repeats else ():
            self.act(str(step.action), **step.arguments)

    def act(self, action: str, /, **settings: Any) -> None:
        """Takes an action as a scenario's step would, such as `server-down`."""
        self._check_open()
        for_http_only = "stdio" not in ACTIONS.get(action, ("stdio",))
        if for_http_only and self._in_use == {"stdio"}:
            raise InputError(f"The action {action} needs HTTP, and only `command` is in use.")
        thread, http = self._started_http()
        thread.wait_for(http.server.act(action, **settings))
        if not for_http_only and not self._launch.own_toolsets:
            queue_action(State(self._state), action, **settings)

    def calls(self, tool: str | None = None) -> list[Call]:
        """The tool calls so far, oldest first, from both transports."""
        requests = self._requests()
        found = [c for c in requests if c.method == "tools/call" and tool in (None, c.tool)]
        if tool is not None and not found:
            offered = {name for launch in self._launches for name in launch.tool_names()}
            if warning := unknown_tool(tool, offered, requests):
                warnings.warn(f"calls(): {warning}", stacklevel=2)
        return found

    def requests(self, method: str | None = None) -> list[Call]:
        """The requests and notifications so far."""
        found = [call for call in self._requests() if method in (None, call.method)]
        if method is not None and not found and (warning := misspelt_method(method)):
            warnings.warn(f"requests(): {warning}", stacklevel=2)
        return found

    def trace(self) -> list[Json]:
        """Every entry so far, as a trace file would hold it."""
        return self._evidence.entries()

    def _add_secrets(self, redactor: Redactor) -> Redactor:
        return self._launch.add_secrets(redactor)

    def transcript(self) -> str:
        return f"{transcript(Traffic(self.trace()).entries)}\n{self._failures.report}".rstrip()

    def verify(self) -> None:
        """Raises AssertionError if a rule never fired or a failure's action was never taken.

        It also does so if a handler failed an assertion, or called `pytest.fail` or `sys.exit`.
        """
        __tracebackhide__ = True
        if self._failures.error is not None:
            self._raise_handler_failure()
        if problems := self._evidence.problems():
            advice = "If that need not happen, give optional=True to serve(), or to the one rule."
            raise AssertionError("\n".join([*problems, advice]))

    def close(self) -> None:
        """Drops every connection and ends any stdio process. What was recorded stays readable."""
        if not self._remove_folder.alive:
            return
        try:
            if self._thread is not None and self._http is not None:
                self._thread.wait_for(self._http.stop())
        finally:
            if self._thread is not None:
                self._thread.stop()
                for toolset in self._launch.own_toolsets:
                    toolset.watchers.remove(self._thread.wake)
            self._evidence.catch_up()
            if self._stdio is not None:
                self._stdio.end_processes(self._evidence.pids)
            self._remove_folder()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """A handler's failure is raised here unless `verify` has raised it, so none is lost."""
        self.close()
        if self._failures.error is not None and not self._failure_was_raised:
            self._raise_handler_failure()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.__exit__()

    def __repr__(self) -> str:
        place = f" at {self._http.listener.url}" if self._http and "http" in self._in_use else ""
        return f"<mcp_spar.Server {self._launch.scenario.name or 'with own rules'}{place}>"

    def _raise_handler_failure(self) -> None:
        __tracebackhide__ = True
        self._failure_was_raised = True
        error = self._failures.error
        if error is not None and type(error).__name__ in ("Skipped", "XFailed"):
            raise error  # These come from pytest, which this module must not import.
        raise AssertionError(self._failures.report) from error

    def _requests(self) -> list[Call]:
        found = calls_in(self._evidence.entries())
        if dropped := self._evidence.journal.dropped:
            full = f"The journal is full: its first {dropped} events are gone."
            warnings.warn(full, stacklevel=3)
        return found

    def _check_open(self) -> None:
        if not self._remove_folder.alive:
            raise WorkError("This server has been closed. Use it inside its `with` block.")

    def _start_using(self, transport: str) -> None:
        if transport not in self._in_use:
            self._check_open()
            _check_transport(self._launch, transport)
            self._in_use.add(transport)

    def _started_http(self) -> tuple[LoopThread, EmbeddedHttp]:
        with self._lock:
            if self._thread is None:
                self._thread = LoopThread(partial(self._failures.crash, "a handler's task"))
                for toolset in self._launch.own_toolsets:
                    toolset.watchers.append(self._thread.wake)  # The test's thread may change it.
            if self._http is None:
                trace = Trace()
                trace.listen(self._evidence.add)
                starting = EmbeddedHttp.start(
                    self._launch, trace, State(self._state), self._port, self._failures
                )
                self._http = http = self._thread.wait_for(starting)
                self._thread.call(lambda: http.switch(self._launch.scenario, self._ids))
            return self._thread, self._http

    def _put_rules(self, pairs: Sequence[tuple[Rule, str]]) -> None:
        launch = self._launch
        scenario = replace(launch.scenario, rules=tuple(rule for rule, _ in pairs))
        if len(pairs) < len(self.rules) or not set(self._ids) <= {i for _, i in pairs}:
            # The scenario's limit to one transport may have been due to a removed rule.
            scenario = replace(scenario, transports=())
        tools = None if launch.upstream else [name for t in launch.toolsets() for name in t.tools]
        validate(replace(scenario, steps=()), "The rules", tools, ())
        self._put(replace(launch, scenario=scenario), [rule_id for _, rule_id in pairs])

    def _put(self, launch: Launch, ids: list[str], *, steps: bool = False) -> None:
        self._check_open()
        for transport in self._in_use:
            _check_transport(launch, transport)
        self._evidence.expect(launch.scenario, ids, steps=steps)
        if self._thread is not None and (http := self._http) is not None:
            self._thread.call(lambda: http.switch(launch.scenario, ids))
        if self._stdio is not None:
            self._stdio.switch(launch, ids)
        self._launch, self._ids = launch, ids


def _check_transport(launch: Launch, transport: str) -> None:
    reason = launch.scenario.why_not_served_on(transport)
    if transport == "stdio" and launch.access.bearer_tokens:
        reason = "a bearer token needs HTTP"
    if reason:
        used, other = ("url", "command") if transport == "http" else ("command", "url")
        name = launch.scenario.name or "These rules"
        raise InputError(f"{name} cannot be served through `{used}`: {reason}. Use `{other}`.")
