"""A LangChain chat model that follows a script, for tests that need no server.

A script takes a `Call` and returns text, a dict (sent as JSON text) or an `AIMessage`. It may be async, and
may raise. This model can neither stream nor, unless it is a `ToolModel`, bind tools.
"""

import asyncio
import inspect
import json
import uuid
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from graphcrew import Agent, Workflow


@dataclass
class Call:
    messages: list
    tools: list

    @property
    def system(self):
        return "\n".join(message.text for message in self.messages if message.type == "system")

    @property
    def last(self):
        return self.messages[-1].text

    @property
    def results(self):
        return [message.text for message in self.messages if message.type == "tool"]


class PlainModel(BaseChatModel):
    script: Any
    calls: list[Call] = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, stop=None, run_manager=None, **options):
        return asyncio.run(self._agenerate(messages, **options))

    async def _agenerate(self, messages, stop=None, run_manager=None, tools=(), **options):
        self.calls.append(call := Call(messages, list(tools)))
        reply = self.script(call)
        if inspect.isawaitable(reply):
            reply = await reply
        if not isinstance(reply, AIMessage):
            reply = AIMessage(reply if isinstance(reply, str) else json.dumps(reply))
        reply.usage_metadata = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return ChatResult(generations=[ChatGeneration(message=reply)])


class ToolModel(PlainModel):
    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool)["function"] for tool in tools])


def replying(*replies):
    """A script that gives these replies in turn, and the last from then on. An exception is raised."""
    left = list(replies)

    def script(call):
        reply = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(reply, Exception):
            raise reply
        return reply(call) if callable(reply) else reply

    return script


def agent(name, *replies, **options):
    """An agent with a model of its own. With no replies, it says "NAME's work"."""
    kind = ToolModel if options.get("tools") else PlainModel
    return Agent(name, model=kind(script=replying(*replies or [f"{name}'s work"])), **options)


def routing(*decisions):
    """A routing model. A name hands off to that agent; anything else is the reply as it stands."""
    replies = [{"next_agent": d, "message": f"Over to {d}."} if isinstance(d, str) else d for d in decisions]
    return PlainModel(script=replying(*replies))


def use(name, /, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid.uuid4().hex}])


def after(seconds, reply):
    async def slowly(call):
        await asyncio.sleep(seconds)
        return reply

    return slowly


async def events_of(crew, task="the task", **options):
    async with Workflow(crew, **options) as workflow:
        return [event async for event in workflow.stream(task)]


async def result_of(crew, task="the task", **options):
    return (await events_of(crew, task, **options))[-1].result


def running_tasks():
    """Without those that the garbage collector starts, to close the HTTP clients of earlier tests."""
    return {task for task in asyncio.all_tasks() if "AsyncClient.aclose" not in repr(task.get_coro())}
