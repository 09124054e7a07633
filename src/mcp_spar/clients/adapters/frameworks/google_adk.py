from typing import Any

from google.adk.agents import LlmAgent
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool import McpToolset
from google.adk.tools.mcp_tool.mcp_session_manager import (
    StdioConnectionParams,
    StreamableHTTPConnectionParams,
)
from mcp import StdioServerParameters


def toolset(server: Any) -> McpToolset:
    if server.url:
        return McpToolset(connection_params=StreamableHTTPConnectionParams(url=server.url))
    program = StdioServerParameters(command=server.command, args=server.args)
    return McpToolset(connection_params=StdioConnectionParams(server_params=program))


async def main(task: Any) -> None:
    agent = LlmAgent(
        name="assistant",
        model="gemini-2.5-flash",
        instruction=task.instructions,
        tools=[*map(toolset, task.servers.values()), task.idle],
    )
    async with InMemoryRunner(agent=agent) as runner:
        async for message in task.messages():
            await runner.run_debug(message, quiet=True)
