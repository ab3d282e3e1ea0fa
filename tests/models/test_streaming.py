"""A named model's reply comes in pieces, and one that stalls is given up."""

import asyncio
import json
from functools import partial

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from graphcrew import Agent
from graphcrew.models import streaming
from support.models import events_of, result_of
from support.scripted import Reply, ScriptedServer
from support.serving import hosting

POET = Agent("poet", "Write.")
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}


@pytest.mark.parametrize("model", ["plain", "azure:deployed"])
async def test_each_chunk_and_the_usage_arrive(model):
    with ScriptedServer(lambda request: Reply("abcdefgh", chunks=4)) as server:
        events = await events_of(
            POET,
            model=model,
            openai_base_url=f"{server.address}/v1",
            azure_openai_endpoint=server.address,
            azure_openai_api_key="a-key",
        )

    assert [event.text for event in events if event.type == "text_delta"] == ["ab", "cd", "ef", "gh"]
    assert events[-1].result.usage.input_tokens == server.requests[0].prompt_tokens


async def test_a_server_that_sends_only_comments_runs_out_of_time():
    async def comments():
        while True:
            yield ": still here\n\n"
            await asyncio.sleep(0.01)

    async def reply(request):
        return StreamingResponse(comments(), media_type="text/event-stream")

    async with hosting(Starlette(routes=[Route("/chat/completions", reply, methods=["POST"])])) as url:
        result = await result_of(POET, model="m", openai_base_url=url, model_timeout=0.3)

    assert result.status == "failed" and "did not reply within 0.3 s" in result.error


def whole(message):
    return JSONResponse({"choices": [{"message": message, "finish_reason": "stop"}], "usage": USAGE})


def streamed(message, media_type="text/event-stream"):
    """With the usage so far in each chunk."""
    chunks = [{"choices": [{"delta": delta}], "usage": USAGE} for delta in (message, {})]
    return Response("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), media_type=media_type)


@pytest.mark.parametrize("send", [whole, streamed, partial(streamed, media_type="application/json")])
async def test_a_servers_own_dialect_loses_no_tool_call_and_counts_no_token_twice(send):
    def double(number: int) -> int:
        return 2 * number

    async def reply(request):
        messages = (await request.json())["messages"]
        if results := [message["content"] for message in messages if message["role"] == "tool"]:
            return send({"content": " and ".join(results)})
        calls = [{"function": {"name": "double", "arguments": a}} for a in ({"number": 1}, '{"number": 2}')]
        return send({"content": None, "tool_calls": calls})

    async with hosting(Starlette(routes=[Route("/chat/completions", reply, methods=["POST"])])) as url:
        result = await result_of(Agent("clerk", tools=[double]), model="m", openai_base_url=url)

    assert (result.answer, result.usage.input_tokens) == ("2 and 4", 2 * USAGE["prompt_tokens"])


async def test_a_busy_model_sends_the_same_text_in_fewer_pieces(monkeypatch):
    monkeypatch.setattr(streaming, "BUSY_STREAMS", 0)
    monkeypatch.setattr(streaming, "_GATHERING_SECONDS", 600)
    poem = " ".join(map(str, range(100)))
    with ScriptedServer(lambda request: Reply(poem, chunks=50)) as server:
        events = await events_of(POET, model="m", openai_base_url=f"{server.address}/v1")

    pieces = [event.text for event in events if event.type == "text_delta"]
    assert len(pieces) <= 3 and "".join(pieces) == poem == events[-1].result.answer
    assert events[-1].result.usage.input_tokens == server.requests[0].prompt_tokens
