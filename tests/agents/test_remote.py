"""A crew has a member in another process."""

from contextlib import aclosing

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Route

from graphcrew import A2AAgent, GraphBuilder, InputError, Workflow, load_crew, parallel, pipeline, swarm
from support.models import agent, events_of, result_of, routing, use
from support.places import EXAMPLE_DOCS, free_port
from support.serving import Gate, hosting, serving, streamed

CARD = "/.well-known/agent-card.json"
QUESTION = "Who leads Project Undertow?"


def remote(client, name, **options):
    return A2AAgent(f"{client.url}/a2a/{name}", **options)


async def test_a_remote_agent_stands_in_every_pattern(tmp_path):
    async with serving(agent("lawyer", lambda call: "Objection."), home="remote") as client:
        lawyer = remote(client, "lawyer")
        builder = GraphBuilder()
        builder.add_node(agent("clerk"))
        builder.add_node(lawyer)
        builder.add_edge("clerk", "lawyer")
        (file := tmp_path / "crew.yaml").write_text(
            f"pattern: pipeline\nagents: [{{name: lawyer, a2a: '{lawyer.url}'}}]"
        )
        crews = [
            pipeline([agent("clerk"), lawyer]),
            parallel([agent("clerk"), lawyer]),
            builder.build(),
            swarm([agent("clerk"), lawyer], entry="clerk", routing_model=routing("lawyer", "finish")),
            agent(
                "clerk", use("lawyer", task="Well?"), lambda call: call.results[0], tools=[lawyer.as_tool()]
            ),
            load_crew(file),
        ]
        for crew in crews:
            result = await result_of(crew)
            assert (result.status, result.outputs["lawyer"]) == ("completed", "Objection."), result.error
            assert "Objection." in result.answer


async def test_citations_and_abstentions_carry_through_and_a_follow_up_keeps_its_context():
    async with serving(docs=EXAMPLE_DOCS, home="remote") as client:
        async with Workflow(pipeline([pipeline([remote(client, "handoff")])])) as workflow:
            first = await workflow.run(QUESTION)
            unknown = await workflow.run("Who leads Project Zephyr?")
        async with Workflow(pipeline([pipeline([remote(client, "handoff")])])) as later:
            second = await later.run("And what is its budget?", thread_id=first.thread_id)
        there = (await client.get(f"/api/runs/{first.steps[0].metadata['task_id']}")).json()

    assert [citation.model_dump() for citation in first.citations] == there["citations"] != []
    assert first.answer == there["answer"]
    assert "£6.4 million" in second.answer
    assert unknown.status == "no_evidence"


async def test_a_remote_editor_keeps_the_citations_that_it_was_given():
    async with serving(agent("editor", lambda call: call.last), docs=EXAMPLE_DOCS, home="remote") as client:
        result = await result_of(pipeline([remote(client, "single"), remote(client, "editor")]), QUESTION)

    assert "Maren Okafor" in result.citations[0].text
    assert "[1]" in result.answer


async def test_a_draft_that_the_remote_withdraws_is_withdrawn_here():
    def clock() -> str:
        return "noon"

    looking = use("clock").model_copy(update={"content": "Let me look."})
    crew = pipeline([agent("one", "Draft."), agent("two", looking, "Final.", tools=[clock])], name="crew")
    async with serving(crew, home="remote") as client:
        events = await events_of(remote(client, "crew"))

    texts = [None if event.restart else event.text for event in events if event.type == "text_delta"]
    assert texts == ["Draft.", "\n\nLet me look.", None, "Draft.", "\n\nFinal."]


async def test_drafts_stream_and_the_remotes_usage_counts_against_the_budget():
    crew = pipeline([agent("one", "Draft."), agent("two", "Final.")], name="crew")
    async with serving(crew, home="remote") as client:
        events = await events_of(remote(client, "crew"))
        stopped = await result_of(remote(client, "crew"), max_model_calls=1)

    assert [event.text for event in events if event.type == "text_delta"] == ["Draft.", "\n\nFinal."]
    assert (events[-1].result.answer, events[-1].result.usage.total_tokens) == ("Final.", 30)
    assert (stopped.status, stopped.stop_reason, stopped.answer) == (
        "limit_reached",
        "max_model_calls",
        "Draft.",
    )
    assert stopped.usage.model_calls == 1


async def test_a_dead_remote_is_a_failed_step_that_names_it():
    url = f"http://127.0.0.1:{free_port()}/a2a/lawyer"
    alone = await result_of(A2AAgent(url), step_retries=0)
    beside = await result_of(parallel([agent("clerk"), A2AAgent(url)]), step_retries=0)

    assert (alone.status, alone.steps[0].agent_name, alone.steps[0].status) == ("failed", "lawyer", "failed")
    assert url in alone.error
    assert beside.status == "partial" and url in beside.answer


async def test_a_remotes_failure_and_a_wrong_address_say_what_happened():
    async with serving(agent("lawyer", ValueError("No case.")), home="remote") as client:
        assert "No case." in (await result_of(remote(client, "lawyer"))).error
        assert "no agent card" in (await result_of(remote(client, "nobody"))).error


def stalling(gate):
    """A caller that has heard its first words knows the id of its task."""
    return pipeline([agent("quick", "Started."), agent("stalled", gate)], name="slow")


async def test_a_timeout_fails_the_step_and_cancels_the_remote_task():
    async with serving(stalling(Gate()), home="remote") as client:
        for timeout in (1, 5, 25):  # On a busy machine, the time may be up before the task has started.
            events = await events_of(remote(client, "slow", timeout=timeout))
            if any(event.type == "text_delta" for event in events):
                break
        latest = (await client.get("/api/runs")).json()[0]["run_id"]
        there = (await streamed(client, "GET", f"/api/runs/{latest}/events"))[-1]["result"]

    assert (events[-1].result.status, there["status"]) == ("failed", "cancelled")
    assert f"within {timeout} s" in events[-1].result.error


async def test_cancelling_the_run_cancels_the_remote_task():
    gate = Gate()
    async with (
        serving(stalling(gate), home="remote") as client,
        Workflow(remote(client, "slow")) as workflow,
    ):
        async with aclosing(workflow.stream("Go.")) as events:
            await anext(event async for event in events if event.type == "text_delta")
            await gate.reached.wait()
        [there] = (await client.get("/api/runs")).json()
        last = (await streamed(client, "GET", f"/api/runs/{there['run_id']}/events"))[-1]

    assert last["result"]["status"] == "cancelled" and gate.abandoned.is_set()


async def test_our_own_server_gets_the_token_and_it_is_never_stored(monkeypatch, tmp_path):
    async with serving(agent("lawyer"), token="s3cret", home="remote") as client:
        missing = await result_of(remote(client, "lawyer"))
        wrong = await result_of(remote(client, "lawyer", token="guess"))
        given = await result_of(remote(client, "lawyer", token="s3cret"))
        monkeypatch.setenv("GRAPHCREW_TOKEN", "s3cret")
        from_settings = await result_of(remote(client, "lawyer"))

    assert "needs a token" in missing.error and "refused the token" in wrong.error
    assert given.status == from_settings.status == "completed"
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def stranger(heard, *, endpoint=None, redirect=None, scheme="theirs"):
    """Someone else's agent, which notes the Authorization header of each request."""

    async def card(request):
        heard.append(request.headers.get("authorization"))
        way = {
            "url": endpoint or str(request.base_url),
            "protocolBinding": "JSONRPC",
            "protocolVersion": "1.0",
        }
        schemes = {scheme: {"httpAuthSecurityScheme": {"scheme": "bearer"}}}
        return JSONResponse({"name": "stranger", "supportedInterfaces": [way], "securitySchemes": schemes})

    async def reply(request):
        heard.append(request.headers.get("authorization"))
        if redirect:
            return RedirectResponse(redirect)
        said = {"messageId": "1", "role": "ROLE_AGENT", "parts": [{"text": "Hello."}]}
        return JSONResponse(
            {"jsonrpc": "2.0", "id": (await request.json())["id"], "result": {"message": said}}
        )

    return Starlette(routes=[Route(CARD, card), Route("/", reply, methods=["POST"])])


async def test_a_token_goes_nowhere_but_to_the_agent_that_it_is_for(monkeypatch):
    monkeypatch.setenv("GRAPHCREW_TOKEN", "s3cret")
    elsewhere, first_hop = [], []
    async with hosting(stranger(elsewhere)) as url:
        assert (await result_of(A2AAgent(url))).answer == "Hello."
        for leads_away in ({"endpoint": url}, {"redirect": url}):
            async with hosting(stranger(first_hop, scheme="graphcrew_token", **leads_away)) as first:
                assert (await result_of(A2AAgent(first))).answer == "Hello."
                assert (await result_of(A2AAgent(first, token="its-own"))).answer == "Hello."

    assert set(elsewhere) == {None}
    assert set(first_hop) == {None, "Bearer s3cret", "Bearer its-own"}


async def test_a_host_that_is_not_ours_gets_no_token_whatever_its_card_claims(monkeypatch):
    monkeypatch.setenv("GRAPHCREW_TOKEN", "s3cret")
    heard = []
    # As the proxy, the stand-in answers for the name, so nothing leaves this machine.
    async with hosting(stranger(heard, endpoint="http://agent.test/", scheme="graphcrew_token")) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        assert (await result_of(A2AAgent("http://agent.test"))).answer == "Hello."
        assert set(heard) == {None}
        await result_of(A2AAgent("http://agent.test"), allowed_hosts=["agent.test"])
        assert heard[-1] == "Bearer s3cret"


@pytest.mark.parametrize(
    "url", ["", "lawyer", "ftp://a.test", "http://a.test:99999", "http://me:pass@a.test"]
)
def test_a_bad_address_is_refused_at_once(url):
    with pytest.raises(InputError, match="A2A address"):
        A2AAgent(url)
