from typing import Any

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.mcp import MCPToolset


def toolset(server: Any) -> MCPToolset:
    if server.url:
        return MCPToolset(server.url, auth=server.auth())
    return MCPToolset(StdioTransport(server.command, server.args))


async def main(task: Any) -> None:
    toolsets = list(map(toolset, task.servers.values()))
    agent = Agent(
        "openai:gpt-5", instructions=task.instructions, toolsets=toolsets, tools=[task.idle]
    )
    async for message in task.messages():
        await agent.run(message, usage_limits=UsageLimits(request_limit=task.most_steps))
