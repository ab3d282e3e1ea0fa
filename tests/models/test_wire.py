"""A named model's reply comes in pieces, and one that stalls is given up."""

import asyncio
import json
from functools import partial

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from graphcrew import Agent
from graphcrew.models.chat import wire
from support.models import events_of, result_of
from support.scripted import Reply, ScriptedServer
from support.serving import hosting

POET = Agent("poet", "Write.")
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}


def served(reply):
    return hosting(Starlette(routes=[Route("/chat/completions", reply, methods=["POST"])]))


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

    async with served(reply) as url:
        result = await result_of(POET, model="m", openai_base_url=url, model_timeout=0.3, model_retries=0)

    assert result.status == "failed" and "did not reply within 0.3 s" in result.error


def whole(message):
    return JSONResponse({"choices": [{"message": message, "finish_reason": "stop"}], "usage": USAGE})


def streamed(message, media_type="text/event-stream"):
    """With the usage so far in each chunk."""
    choices = [{"delta": message}, {"finish_reason": "stop"}]
    chunks = [{"choices": [choice], "usage": USAGE} for choice in choices]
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

    async with served(reply) as url:
        result = await result_of(Agent("clerk", tools=[double]), model="m", openai_base_url=url)

    assert (result.answer, result.usage.input_tokens) == ("2 and 4", 2 * USAGE["prompt_tokens"])


async def test_a_busy_model_sends_the_same_text_in_fewer_pieces(monkeypatch):
    monkeypatch.setattr(wire, "BUSY_STREAMS", 0)
    monkeypatch.setattr(wire, "_BUSY_SECONDS", 600)
    poem = " ".join(map(str, range(100)))
    with ScriptedServer(lambda request: Reply(poem, chunks=50)) as server:
        events = await events_of(POET, model="m", openai_base_url=f"{server.address}/v1")

    pieces = [event.text for event in events if event.type == "text_delta"]
    assert len(pieces) <= 3 and "".join(pieces) == poem == events[-1].result.answer
    assert events[-1].result.usage.input_tokens == server.requests[0].prompt_tokens


def events(*deltas):
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
    lines = [json.dumps({"choices": [choice]}, ensure_ascii=False) for choice in choices]
    return Response("".join(f"data:{line}\r\n\r\n" for line in lines), media_type="text/event-stream")


def piece(index, arguments, **more):
    return {"tool_calls": [{"index": index, "function": {"arguments": arguments, **more}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [piece(0, '{"number": 1}', name="double"), piece(0, '{"number": 2}', name="double")],
        [
            piece(0, "", name="double"),
            piece(1, "", name="double"),
            piece(0, '{"number": 1}'),
            piece(1, '{"number": 2}'),
        ],
        [
            {"tool_calls": [{"index": at, "id": f"c{at}", "function": {"name": "double", "arguments": part}}]}
            for at in (1, 2)
            for part in ('{"number"', f": {at}}}")
        ],
    ],
    ids=["one index for all", "interleaved", "the name in every piece"],
)
async def test_tool_calls_are_told_apart_and_signed_reasoning_goes_back_whole(deltas):
    def double(number: int) -> int:
        return 2 * number

    thought = [
        {"type": "reasoning.text", "index": 0, **part}
        for part in ({"text": "Hm"}, {"text": "m."}, {"signature": "s"})
    ]

    async def reply(request):
        messages = (await request.json())["messages"]
        if results := [message["content"] for message in messages if message["role"] == "tool"]:
            assert messages[1]["reasoning_details"] == [{**thought[2], "text": "Hmm."}]
            return events({"content": " and ".join(results)})
        return events(*({"reasoning_details": [part]} for part in thought), *deltas)

    async with served(reply) as url:
        result = await result_of(Agent("clerk", tools=[double]), model="m", openai_base_url=url)

    assert (result.answer, result.status) == ("2 and 4", "completed")


async def test_text_in_blocks_or_with_a_line_separator_arrives_whole():
    async def reply(request):
        blocks = [
            {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]},
            {"type": "text", "text": "a"},
        ]
        return events({"content": blocks}, {"content": "\u2028b"})

    async with served(reply) as url:
        assert (await result_of(POET, model="m", openai_base_url=url)).answer == "a\u2028b"


@pytest.mark.parametrize("streaming", [True, False])
async def test_a_web_page_in_place_of_the_api_names_the_address(streaming):
    async def page(request):
        return Response("<!doctype html>\n<p>Welcome", media_type="text/html")

    async with served(page) as url:
        result = await result_of(POET, model="m", openai_base_url=url, model_streaming=streaming)

    assert result.status == "failed" and "Check OPENAI_BASE_URL: most end in /v1" in result.error


async def test_a_proxys_error_page_is_reduced_to_its_title():
    async def page(request):
        return Response("<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>", 502)

    async with served(page) as url:
        result = await result_of(POET, model="m", openai_base_url=url, model_retries=0)

    assert "web page, titled 502 Bad Gateway" in result.error and "<" not in result.error
