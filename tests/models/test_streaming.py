"""A named model's reply comes in pieces, and one that stalls is given up."""

import asyncio

import pytest
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

from graphcrew import Agent
from support.models import events_of, result_of
from support.scripted import Reply, ScriptedServer
from support.serving import hosting

POET = Agent("poet", "Write.")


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
