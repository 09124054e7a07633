"""How a maintainer runs the client against `server.py`: a pinned script, or a config and words."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from mcp_spar.clients.base import Client
from mcp_spar.clients.compiled import AdapterBuilder
from mcp_spar.clients.hosts.naming import SERVER
from mcp_spar.host_configs.render import render
from mcp_spar.host_configs.table import HOSTS
from mcp_spar.protocol.jsonrpc import Json, encode
from mcp_spar.protocol.target import HttpTarget, StdioTarget
from mcp_spar.report.markdown import escape
from mcp_spar.runner.operations import operation
from mcp_spar.scenarios.model import Step
from mcp_spar.workflows.repro.literals import literal
from mcp_spar.workflows.repro.standalone import TEMPLATES

PORT = 8765
URL = f"http://127.0.0.1:{PORT}/mcp"
_BEYOND_A_SCRIPT = frozenset(("tasks", "subscriptions"))


class ClientFiles(msgspec.Struct, frozen=True):
    """`install` and `run` are commands, and `words` say what a person then does."""

    files: dict[str, str] = {}
    install: list[str] = []
    words: list[str] = []
    run: list[str] = []
    versions: list[str] = []


def client_files(
    client: Client, steps: Sequence[Step], transport: str, features: Sequence[str] = ()
) -> ClientFiles:
    url = [URL] if transport == "http" else []
    installer = client.installer
    install = [installer.command_for_people()] if installer and not client.path else []
    if isinstance(installer, AdapterBuilder) and install and not any(map(_needs_a_result, steps)):
        return _adapter_files(installer, steps, features, url)
    is_plain = all(map(_fits_a_script, steps)) and not _BEYOND_A_SCRIPT.intersection(features)
    if client.sdk_language and is_plain:
        name, run, source = _SCRIPTS[client.sdk_language](client, steps)
        return ClientFiles({name: source}, install, run=[shlex.join([run, name, *url])])
    words = [sentence for step in steps if (sentence := _in_words(step, client.traits.has_model))]
    server = {"url": URL} if url else {"command": ["python3", "server.py"]}
    if (setup := client.how_to_connect(server)) is not None:
        return ClientFiles(setup.files, install, [*setup.words, *words])
    if host := HOSTS.get(getattr(client, "label", "") or client.name):
        target = HttpTarget(URL) if url else StdioTarget(("python3", "/path/to/server.py"))
        name = f"{host.name}-config.{host.format}"
        first = f"Add the entry in `{name}` to {host.title}'s settings, and start it."
        return ClientFiles({name: render(host, SERVER, target) + "\n"}, install, [first, *words])
    target_words = f"`{URL}`" if url else "`python server.py` over stdio"
    return ClientFiles({}, install, [f"Connect to {target_words}.", *words])


def _fits_a_script(step: Step) -> bool:
    is_plain = step.parallel == 1 and step.cancel_after is None and step.elicit is None
    return is_plain and step.kind != "turn" and not step.as_skill and not _needs_a_result(step)


def _needs_a_result(step: Step) -> bool:
    return "{step" in str(step.arguments)


def _adapter_files(
    builder: AdapterBuilder, steps: Sequence[Step], features: Sequence[str], url: list[str]
) -> ClientFiles:
    """A compiled SDK gets the very adapter that showed the finding, and a script that feeds it."""
    settings = {
        "ops": (["elicit"] if any(s.elicit is not None for s in steps) else []),
        "features": features,
    }
    connect = {"op": "connect", **{key: list(value) for key, value in settings.items() if value}}
    rows: list[Json] = []
    for step in steps:
        if (seconds := _pause(step)) is not None:
            rows.append({"op": "wait", "seconds": seconds})
        elif step.method or step.kind == "connect":
            rows.append(operation(step, {}) if step.method else connect)
    project = builder.project()
    source = (TEMPLATES / "adapter_client.py").read_text(encoding="utf-8")
    source = source.replace("str] = []", f"str] = {literal(project.program)}", 1)
    source = source.replace("]] = []", f"]] = {literal(rows, lead=100)}", 1)
    files = {f"{builder.name}/{name}": text for name, text in project.files.items()}
    run = shlex.join(["python", "client.py", *url])
    return ClientFiles({"client.py": source, **files}, project.build, run=[run])


def _pause(step: Step) -> float | None:
    return {"server-down": 0.5, "server-up": 5}.get(step.action or "", step.wait)


def _python_script(client: Client, steps: Sequence[Step]) -> tuple[str, str, str]:
    def calls(step: Step) -> dict[str, tuple[Any, ...]]:
        return {
            "call": ("call_tool", step.call, step.arguments),
            "list": (f"list_{step.listed}",),
            "read": ("read_resource", step.read),
            "prompt": ("get_prompt", step.prompt, step.arguments),
        }

    table = literal(list(_table(steps, calls)), lead=100)
    source = (TEMPLATES / "python_client.py").read_text(encoding="utf-8")
    return "client.py", "python", source.replace("]] = []", f"]] = {table}", 1)


def _typescript_script(client: Client, steps: Sequence[Step]) -> tuple[str, str, str]:
    def calls(step: Step) -> dict[str, tuple[Any, ...]]:
        return {
            "call": ("callTool", {"name": step.call, "arguments": step.arguments}),
            "list": (f"list{step.listed.title()}",),
            "read": ("readResource", {"uri": step.read}),
            "prompt": ("getPrompt", {"name": step.prompt, "arguments": step.arguments}),
        }

    rows = "".join(f"  {encode(row).decode()},\n" for row in _table(steps, calls))
    package = client.installer.packages[0].rpartition("@")[0] if client.installer else ""
    source = (TEMPLATES / "ts_client.mjs").read_text(encoding="utf-8")
    source = source.replace('PACKAGE = ""', f'PACKAGE = "{package}"', 1)
    source = source.replace("OPTIONS = {}", f"OPTIONS = {encode(client.settings).decode()}", 1)
    return "client.mjs", "node", source.replace("STEPS = []", f"STEPS = [\n{rows}]", 1)


_SCRIPTS = {"python": _python_script, "typescript": _typescript_script}


def _table(steps: Sequence[Step], calls: Any) -> Iterator[tuple[Any, ...]]:
    for step in steps:
        if (seconds := _pause(step)) is not None:
            yield ("wait", seconds)
        elif step.method:
            yield calls(step)[step.kind]


def _in_words(step: Step, has_model: bool) -> str | None:
    if step.wait is not None:
        return f"Wait {step.wait:g} seconds."
    if step.action == "server-up":
        return "Wait until the server is back, which takes a few seconds."
    arguments = f" with {encode(step.arguments).decode()}" if step.arguments else ""
    times = f", {step.parallel} times at once" if step.parallel > 1 else ""
    times += ", each time from a new client" if step.own_clients else ""
    request = {
        "call": f"Call the tool {step.call}{arguments}{times}",
        "list": f"List the {step.listed} of the server {SERVER}",
        "read": f"{'Load the skill' if step.as_skill else 'Read the resource'} {step.read}",
        "prompt": f"Get the prompt {step.prompt}{arguments}",
    }.get(step.kind)
    if request is None:
        return None
    cancel = f" Cancel it after {step.cancel_after:g} s." if step.cancel_after is not None else ""
    request = escape(request)
    quote = f'Type: "{request}, once, and quote exactly what you get."'
    return (quote if has_model else f"{request}.") + cancel
