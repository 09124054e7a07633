from typing import Any

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.mcp import MCPToolset


async def main(task: Any) -> None:
    if task.url:
        server = MCPToolset(task.url, auth=task.auth())
    else:
        server = MCPToolset(StdioTransport(task.command, task.args))
    agent = Agent(
        "openai:gpt-5", instructions=task.instructions, toolsets=[server], tools=[task.idle]
    )
    async for message in task.messages():
        await agent.run(message, usage_limits=UsageLimits(request_limit=task.most_steps))
