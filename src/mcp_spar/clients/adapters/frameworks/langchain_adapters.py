from typing import Any

from langchain.agents import create_agent
from langchain_mcp_adapters.client import MultiServerMCPClient


async def main(task: Any) -> None:
    if task.url:
        server = {"transport": "http", "url": task.url, "auth": task.auth()}
    else:
        server = {"transport": "stdio", "command": task.command, "args": task.args}
    tools = [*await MultiServerMCPClient({"fx": server}).get_tools(), task.idle]
    agent = create_agent("openai:gpt-4.1", tools, system_prompt=task.instructions)
    async for message in task.messages():
        await agent.ainvoke({"messages": message}, {"recursion_limit": 2 * task.most_steps})
