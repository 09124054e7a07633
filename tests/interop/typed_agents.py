"""Healthy agents whose answer has a type: python typed_agents.py FRAMEWORK URL"""

import asyncio
import sys
from datetime import date

from pydantic import BaseModel, Field


class Booking(BaseModel):
    day: date
    guests: int = Field(gt=2, le=9)
    note: str = Field(min_length=20)


class Refusal(BaseModel):
    reason: str


async def openai_agents(url):
    from agents import Agent, OpenAIConversationsSession, Runner
    from agents.mcp import MCPServerStreamableHttp

    async with MCPServerStreamableHttp(params={"url": url}) as server:
        agent = Agent(name="Clerk", mcp_servers=[server], output_type=Booking)
        return (await Runner.run(agent, "Go.", session=OpenAIConversationsSession())).final_output


async def pydantic_ai(url):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset

    agent = Agent("openai:gpt-5", toolsets=[MCPToolset(url)], output_type=[Booking, Refusal])
    return (await agent.run("Go.")).output


framework = {"openai-agents": openai_agents, "pydantic-ai": pydantic_ai}[sys.argv[1]]
assert isinstance(asyncio.run(framework(sys.argv[2])), Booking)
