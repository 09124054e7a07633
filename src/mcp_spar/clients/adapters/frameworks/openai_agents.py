from typing import Any

from agents import Agent, Runner, function_tool
from agents.mcp import MCPServerStdio, MCPServerStreamableHttp


def connection(name: str, server: Any) -> Any:
    if server.url:
        return MCPServerStreamableHttp(name=name, params={"url": server.url, "auth": server.auth()})
    return MCPServerStdio(name=name, params={"command": server.command, "args": server.args})


def manager(servers: list[Any]) -> Any:
    """The documented way to connect to several. Older releases lack it, so it is imported late."""
    from agents.mcp import MCPServerManager

    return MCPServerManager(servers)


async def main(task: Any) -> None:
    servers = [connection(name, server) for name, server in task.servers.items()]
    async with servers[0] if len(servers) == 1 else manager(servers) as opened:
        agent = Agent(
            name="Assistant",
            instructions=task.instructions,
            mcp_servers=servers if len(servers) == 1 else opened.active_servers,
            tools=[function_tool(task.idle)],
        )
        async for message in task.messages():
            await Runner.run(agent, message, max_turns=task.most_steps)
