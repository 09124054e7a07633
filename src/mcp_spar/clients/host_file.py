"""A host that the user describes in one TOML file, as docs/reference/custom-hosts.md explains."""

import os
import re
import shutil
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mcp_spar.base.errors import InputError, WorkError, unknown_name
from mcp_spar.base.files import read_text
from mcp_spar.base.shell import filled_command
from mcp_spar.clients import install
from mcp_spar.clients.agents.driver import AgentDriver
from mcp_spar.clients.agents.offers import AgentAnswerReader
from mcp_spar.clients.agents.session import AgentSession
from mcp_spar.clients.base import Client, ConversationSetup, Driver
from mcp_spar.clients.hosts.acp import AcpSession
from mcp_spar.clients.hosts.driver import HostDriver
from mcp_spar.clients.hosts.host import Host, fresh_folders
from mcp_spar.clients.hosts.session import FIRST_MESSAGE, HostSetup, Unsupported
from mcp_spar.clients.hosts.tool_access import ToolAccess
from mcp_spar.protocol.jsonrpc import Json
from mcp_spar.protocol.values import at
from mcp_spar.scripted_model.agent_model import AgentModel
from mcp_spar.scripted_model.environment import model_variables
from mcp_spar.scripted_model.parts import ModelRequest, OfferedTool, ToolCall, as_json

_PLACEHOLDER = re.compile(r"\{(model|home|here|message|server|url|program|arguments)\}")


class HostFile(msgspec.Struct, frozen=True, kw_only=True):
    command: Annotated[list[str], msgspec.Meta(min_length=1)]
    name: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]*$")] = ""
    version: Annotated[str, msgspec.Meta(pattern=r"^[\w.+-]*$")] = ""
    protocol: Literal["acp", "prompt"] = "acp"
    transports: Annotated[tuple[Literal["http", "stdio"], ...], msgspec.Meta(min_length=1)] = (
        "stdio",
        "http",
    )
    env: dict[str, str] = {}
    files: dict[str, str] = {}


def load_host_file(path: Path) -> HostFile:
    try:
        table = tomllib.loads(read_text(path))
        for key in set(table) - set(HostFile.__struct_fields__):
            raise InputError(f"{path}: {unknown_name('key', key, HostFile.__struct_fields__)}")
        described = msgspec.convert(table, HostFile)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not a valid host file: {error}.") from None
    for name in described.files:
        if Path(name).anchor or ".." in Path(name).parts or name.startswith("~") or not name:
            raise InputError(f"{path}: name the file {name!r} relative to the host's fresh home.")
    return described


class FileHost(Client):
    """Over ACP it reports its own calls, as a host does. With one prompt it is an agent."""

    start_seconds = Host.start_seconds

    def __init__(self, path: str) -> None:
        self._file = Path(os.path.abspath(os.path.expanduser(path)))
        self._described = described = load_host_file(self._file)
        super().__init__(described.name or self._file.stem, described.version)
        self.kind = "host" if described.protocol == "acp" else "agent"
        self.transports = described.transports
        self._program = ""

    @property
    def arguments(self) -> list[str]:
        return ["--client", str(self._file)]

    @property
    def needs_trial(self) -> bool:
        return True

    @property
    def trial_advice(self) -> str:
        return f"Check its `command`, `env` and `files` in {self._file.name}."

    async def prepare(self) -> None:
        named = self._described.command[0].replace("{here}", str(self._file.parent))
        place = str(self._file.parent / named) if os.path.dirname(named) else named
        if (program := shutil.which(place)) is None:
            raise WorkError(f"{self._file}: {named} is not a program. Check `command`.")
        self._program = os.path.abspath(program)

    async def start(self, conversation: ConversationSetup) -> Driver:
        if self._described.protocol == "acp":
            return _AcpDriver(
                self,
                conversation,
                _AnyTools(conversation.server),
                lambda url: _DescribedAcp(self._setup(conversation, url), (), {}),
            )
        await (model := AgentModel()).start()
        return AgentDriver(model, AgentSession(self._setup(conversation, model.url)))

    def _setup(self, conversation: ConversationSetup, model: str) -> HostSetup:
        home, work, env = fresh_folders(conversation, install.node_program())
        program, *arguments = conversation.connect.get("command", [""])
        values = {
            "model": model,
            "home": home.as_posix(),
            "here": self._file.parent.as_posix(),
            "message": FIRST_MESSAGE,
            "server": conversation.server,
            "url": conversation.connect.get("url", ""),
            "program": Path(program).as_posix() if program else "",
            "arguments": as_json(arguments),
        }

        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(lambda found: values[found[1]], text)

        env["PATH"] += os.pathsep + os.path.dirname(self._program)
        env |= model_variables(model, {})
        env |= {name: filled(value) for name, value in self._described.env.items()}
        placeholders = {f"{{{name}}}": value for name, value in values.items()}
        command = [self._program, *filled_command(self._described.command, placeholders)[1:]]
        setup = HostSetup(conversation, command, env, home, work, model)
        for name, text in self._described.files.items():
            setup.write(name, filled(text))
        return setup


class _DescribedAcp(AcpSession):
    opens_browser = True
    shows_approval = False  # The file may have changed the host's permissions.

    def servers(self, capabilities: Json) -> list[Json]:
        if not self.setup.url:
            launch = self.setup.launch
            env = [{"name": name, "value": value} for name, value in launch["env"].items()]
            return [{"name": self.setup.server, **launch, "env": env}]
        if not at(capabilities, "mcpCapabilities", "http"):
            raise Unsupported("it does not take an HTTP server over the Agent Client Protocol")
        return [{"name": self.setup.server, "type": "http", "url": self.setup.url, "headers": []}]


class _AnyTools(ToolAccess):
    """Nothing is known of its prefix or its own tools, so the harmless call names no tool."""

    harmless_call = ToolCall("no_such_tool", {})

    def known(self, request: ModelRequest) -> list[OfferedTool]:
        return request.tools


class _AcpDriver(HostDriver):
    answer_reader = AgentAnswerReader  # It picks out the server's tools, and no other is called.
