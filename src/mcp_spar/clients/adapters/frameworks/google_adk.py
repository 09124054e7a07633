from typing import Any

from google.adk.agents import LlmAgent
from google.adk.runners import InMemoryRunner
from google.adk.tools.mcp_tool import McpToolset
from google.adk.tools.mcp_tool.mcp_session_manager import (
    StdioConnectionParams,
    StreamableHTTPConnectionParams,
)
from mcp import StdioServerParameters


async def main(task: Any) -> None:
    if task.url:
        server = StreamableHTTPConnectionParams(url=task.url)
    else:
        program = StdioServerParameters(command=task.command, args=task.args)
        server = StdioConnectionParams(server_params=program)
    agent = LlmAgent(
        name="assistant",
        model="gemini-2.5-flash",
        instruction=task.instructions,
        tools=[McpToolset(connection_params=server), task.idle],
    )
    async with InMemoryRunner(agent=agent) as runner:
        async for message in task.messages():
            await runner.run_debug(message, quiet=True)
