from typing import Any

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.mcp import MCPAdapter


def entry(server: Any) -> dict[str, Any]:
    return {"url": server.url} if server.url else {"command": server.command, "args": server.args}


async def main(task: Any) -> None:
    server = task.url or StdioTransport(task.command, task.args)
    if auth := task.auth():
        server = Client(server, auth=auth)
    if len(task.servers) > 1:
        server = {"mcpServers": {name: entry(each) for name, each in task.servers.items()}}
    async with MCPAdapter(server) as adapter:
        tools = [*await adapter.list_tools(), task.idle]
        agent = create_agent("openai:gpt-4.1", tools, system_prompt=task.instructions)
        async for message in task.messages():
            await agent.ainvoke({"messages": message}, {"recursion_limit": 2 * task.most_steps})
