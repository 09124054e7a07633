from typing import Any

from mcp import StdioServerParameters, stdio_client
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.tools.mcp import MCPClient


def client(server: Any) -> MCPClient:
    if server.url:
        sign_in = {"auth_provider": auth} if (auth := server.auth()) else {}
        return MCPClient(url=server.url, **sign_in)
    program = StdioServerParameters(command=server.command, args=server.args)
    return MCPClient(lambda: stdio_client(program))


async def main(task: Any) -> None:
    agent = Agent(
        model=OpenAIModel(model_id="gpt-4.1"),
        system_prompt=task.instructions,
        tools=[*map(client, task.servers.values()), tool(task.idle)],
        callback_handler=None,
    )
    try:
        async for message in task.messages():
            await agent.invoke_async(message)
    finally:
        agent.cleanup()
