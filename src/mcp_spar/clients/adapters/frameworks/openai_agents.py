from typing import Any

from agents import Agent, Runner, function_tool
from agents.mcp import MCPServerStdio, MCPServerStreamableHttp


async def main(task: Any) -> None:
    if task.url:
        server = MCPServerStreamableHttp(name="fx", params={"url": task.url, "auth": task.auth()})
    else:
        server = MCPServerStdio(name="fx", params={"command": task.command, "args": task.args})
    async with server:
        agent = Agent(
            name="Assistant",
            instructions=task.instructions,
            mcp_servers=[server],
            tools=[function_tool(task.idle)],
        )
        async for message in task.messages():
            await Runner.run(agent, message, max_turns=task.most_steps)
