from typing import Any

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


def connection(server: Any) -> dict[str, Any]:
    if server.url:
        return {"transport": "http", "url": server.url, "auth": server.auth()}
    return {"transport": "stdio", "command": server.command, "args": server.args}


async def main(task: Any) -> None:
    client = MultiServerMCPClient({name: connection(each) for name, each in task.servers.items()})
    tools = [*await client.get_tools(), task.idle]
    agent = create_agent("openai:gpt-4.1", tools, system_prompt=task.instructions)
    async for message in task.messages():
        await agent.ainvoke({"messages": message}, {"recursion_limit": 2 * task.most_steps})
