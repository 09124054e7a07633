"""The user's own agent: `run --agent-command`."""

import os
from collections.abc import Sequence
from pathlib import Path

from mcp_spar.clients.agents.blame import Tolerated
from mcp_spar.clients.answer import Answer
from mcp_spar.clients.base import ConversationSetup, Driver
from mcp_spar.clients.hosts.session import HostSetup
from mcp_spar.clients.lines import CommandClient
from mcp_spar.process.child import trusting
from mcp_spar.protocol.jsonrpc import encode
from mcp_spar.scripted_model.environment import model_variables

_SERVER_VARIABLES = ("MCP_SPAR_URL", "MCP_SPAR_COMMAND")


class CommandAgent(CommandClient):
    """It runs in the user's folder and environment, but with the scripted model and dummy keys."""

    oauth_fields = ()
    kind = "agent"
    option = "--agent-command"
    start_seconds = 60.0

    def __init__(self, line: str, name: str | None = None, transports: Sequence[str] = ()) -> None:
        super().__init__(line, name)
        # Most agent programs take a URL and nothing else.
        self.transports = transports or ("http",)
        self._tolerated = Tolerated()

    @property
    def needs_trial(self) -> bool:
        return True

    def trial_problem(self, problem: str | None, answers: Sequence[Answer]) -> str | None:
        """Why it cannot be graded, given its trial. A poor result there gets a verdict."""
        if problem is not None:
            advice = (
                "It gets the server as {url} or MCP_SPAR_URL. On stdio {url} is empty, and the "
                "server's command is a JSON list in MCP_SPAR_COMMAND."
            )
            return f"{problem}\n{advice}" if "never contacted" in problem else problem
        if answers[0].asked_model is False:
            return (
                f"{self.name} never asked the scripted model anything, even with a healthy server. "
                "Its model's address must come from a variable that `mcp-spar model` prints, such "
                f"as OPENAI_BASE_URL. {answers[0].told_user or ''}".strip()
            )
        return None

    async def start(self, conversation: ConversationSetup) -> Driver:
        from mcp_spar.clients.agents.driver import AgentDriver
        from mcp_spar.clients.agents.session import AgentSession
        from mcp_spar.scripted_model.agent_model import AgentModel

        await (model := AgentModel()).start()
        env = {name: value for name, value in os.environ.items() if name not in _SERVER_VARIABLES}
        env |= model_variables(model.url) | trusting(conversation.connect.get("ca_file"))
        env.pop("AWS_BEARER_TOKEN_BEDROCK", None)  # With one, boto3 refuses a plain HTTP address.
        if url := conversation.connect.get("url", ""):
            env["MCP_SPAR_URL"] = url
        else:
            env["MCP_SPAR_COMMAND"] = encode(conversation.connect["command"]).decode()
        command = [word.replace("{url}", url) for word in self.command]
        setup = HostSetup(conversation, command, env, conversation.folder, Path.cwd(), model.url)
        return AgentDriver(model, AgentSession(setup), self._tolerated)
