from typing import Any

from mcp import StdioServerParameters, stdio_client
from strands import Agent, tool
from strands.models.openai import OpenAIModel
from strands.tools.mcp import MCPClient


async def main(task: Any) -> None:
    if task.url:
        sign_in = {"auth_provider": auth} if (auth := task.auth()) else {}
        server = MCPClient(url=task.url, **sign_in)
    else:
        program = StdioServerParameters(command=task.command, args=task.args)
        server = MCPClient(lambda: stdio_client(program))
    agent = Agent(
        model=OpenAIModel(model_id="gpt-4.1"),
        system_prompt=task.instructions,
        tools=[server, tool(task.idle)],
        callback_handler=None,
    )
    try:
        async for message in task.messages():
            await agent.invoke_async(message)
    finally:
        agent.cleanup()
