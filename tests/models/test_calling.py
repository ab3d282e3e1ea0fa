"""Names, retries, stepping down and models given as objects."""

import time
from email.utils import formatdate
from pathlib import Path

import pytest
from langchain.chat_models import base, init_chat_model
from langchain_core.messages import HumanMessage
from pydantic import BaseModel

from graphcrew import Agent, GraphcrewError, InputError, Workflow
from graphcrew.models.chat.calling import ChatClient
from graphcrew.models.chat.factory import ENTRA_SCOPE, check_model
from graphcrew.models.chat.providers import INTEGRATIONS, read_name
from graphcrew.models.chat.replies import parse
from graphcrew.models.chat.retrying import Retries
from graphcrew.models.tracing import tracing_notice
from graphcrew.settings import Settings
from support.models import events_of, result_of
from support.providers import KEY, PROVIDERS, Provider, loopback_only, thinking, use_provider  # noqa: F401
from support.scripted import Reply, call

HELLO = [HumanMessage("Hello")]
CLERK = Agent("clerk")


class Count(BaseModel):
    total: int
    notes: list[str] = []


class Pauses(Retries):
    def __init__(self):
        super().__init__(3)
        self.seconds = []

    async def pause(self, seconds):
        self.seconds.append(seconds)


async def ask(model="m", settings=None, **options):
    client = ChatClient(model, Settings.load(**settings or {}))
    try:
        return await client.ask(HELLO, **options)
    finally:
        await client.aclose()


@pytest.mark.parametrize(
    ("name", "provider", "model"),
    [
        ("llama3:8b", "openai", "llama3:8b"),
        ("deepseek:7b", "openai", "deepseek:7b"),
        ("meta:latest", "openai", "meta:latest"),
        ("ft:gpt-4o:firm::a1", "openai", "ft:gpt-4o:firm::a1"),
        ("openai:anthropic:claude", "openai", "anthropic:claude"),
        ("ollama:llama3:8b", "ollama", "llama3:8b"),
        ("bedrock:amazon.nova-pro-v1:0", "bedrock", "amazon.nova-pro-v1:0"),
        ("azure:7b", "azure", "7b"),
    ],
)
def test_a_name_says_who_serves_it(name, provider, model):
    named = read_name(name, Settings.load(openai_base_url="http://127.0.0.1:1/v1"))
    assert (named.provider, named.model) == (provider, model)


def test_our_providers_and_packages_are_langchains():
    theirs = {name: entry[0].partition(".")[0] for name, entry in base._BUILTIN_PROVIDERS.items()}
    assert {
        name: entry[0].replace("-", "_") for name, entry in INTEGRATIONS.items()
    }.items() <= theirs.items()


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("upstage:solar", "pip install langchain-upstage"),
        ("anthropic:", "Write anthropic:MODEL"),
        ("azure:prod", "AZURE_OPENAI_ENDPOINT"),
        ("claude", "OPENAI_API_KEY.*anthropic:NAME"),
    ],
)
def test_what_a_name_lacks_is_said_before_any_work(name, fix):
    with pytest.raises(InputError, match=fix):
        check_model(name, Settings.load())


@pytest.mark.parametrize("name", ["anthropic", "deepseek", "gemini"])
async def test_an_integrations_key_is_asked_for_by_name_and_read_from_dotenv(name, monkeypatch):
    provider = use_provider(name)
    variable = next(each for each in provider.env if each.endswith("_API_KEY"))
    with provider.serving(lambda request: "Hi", monkeypatch):
        monkeypatch.delenv(variable)
        with pytest.raises(GraphcrewError, match=variable):
            await ask(provider.model)
        Path(".env").write_text(f"{variable}={KEY}\n")
        assert (await ask(provider.model)).text == "Hi"


@pytest.mark.parametrize(
    ("address", "limit"),
    [
        ("http://127.0.0.1:11434/v1", 4_096),
        ("http://10.0.0.7:8000/v1", 16_384),
        ("http://vllm:8000/v1", 16_384),
        ("https://api.example.com/v1", None),
    ],
)
def test_only_a_server_of_ones_own_gets_a_limit_that_nobody_set(address, limit):
    assert read_name("m", Settings.load(openai_base_url=address)).default_limit == limit


@pytest.mark.parametrize("form", ["7", "date", "body"])
async def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_says(form, monkeypatch):
    def limited(request):
        if form == "body":
            return Reply("{'retryDelay': '7s'}", status=429, headers={})
        value = formatdate(time.time() + 7.5, usegmt=True) if form == "date" else form
        return Reply("Slow down", status=429, headers={"Retry-After": value})

    pauses = Pauses()
    with (
        Provider("m").serving(limited, monkeypatch) as server,
        pytest.raises(GraphcrewError, match="rate-limited"),
    ):
        await ask(retries=pauses)
    assert len(server.requests) == 4 and all(3 < seconds < 9 for seconds in pauses.seconds)


async def test_a_wait_does_not_count_against_the_timeout(monkeypatch):
    replies = [Reply(status=429, headers={"Retry-After": "1.2"}), "Hi"]
    with Provider("m").serving(lambda request: replies.pop(0), monkeypatch):
        assert (await result_of(CLERK, model="m", model_timeout=1)).answer == "Hi"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("You exceeded your quota", status=429, code="insufficient_quota"), "quota .* is used up"),
        (Reply("Insufficient Balance", status=402), "quota .* is used up"),
        (Reply("Slow down", status=429, headers={"Retry-After": "3600"}), "Try again in 3,600 s"),
        (Reply("The prompt was filtered", status=400, code="content_filter"), "A content filter refused"),
        (Reply("The upstream did not like it", status=400), "did not like it"),
    ],
)
async def test_what_no_retry_can_mend_costs_one_request(reply, cause, monkeypatch):
    with (
        Provider("m").serving(lambda request: reply, monkeypatch) as server,
        pytest.raises(GraphcrewError, match=cause),
    ):
        await ask(on_text=print)
    assert len(server.requests) == 1


async def test_reasoning_that_uses_up_the_limit_names_the_setting(monkeypatch):
    with Provider("m").serving(lambda request: Reply("Both, or", finish_reason="length"), monkeypatch):
        reply = await ask("deepseek-r1", {"output_tokens": 50})
    assert reply.text == "" and "50 tokens, before it had finished reasoning" in reply.unfinished


async def test_a_tool_call_that_was_cut_off_is_not_made(monkeypatch):
    def pay(amount: int):
        raise AssertionError

    cut = Reply(tool_calls=[("pay", {"amount": 6})], finish_reason="length")
    with Provider("m").serving(lambda request: cut, monkeypatch):
        result = await result_of(Agent("clerk", tools=[pay]), model="m")
    assert result.status == "partial" and "tools" not in result.steps[0].metadata


async def test_a_model_of_any_name_is_known_to_think_after_one_reply(monkeypatch):
    with Provider("m", manner=thinking("")).serving(lambda request: "Ada", monkeypatch):
        async with Workflow(CLERK, model="m") as workflow:
            first, second = [[event async for event in workflow.stream("Who?")] for _ in range(2)]
    assert first[-1].result.answer == "Ada" and any(getattr(event, "restart", False) for event in first)
    assert "".join(event.text for event in second if event.type == "text_delta") == "Ada"


async def test_a_refusal_is_remembered_only_if_the_simpler_way_works(monkeypatch):
    replies = [Reply("No", status=400)] * 3 + [{"total": 5}]
    with Provider("m").serving(lambda request: replies.pop(0), monkeypatch) as server:
        client = ChatClient("m", Settings.load())
        with pytest.raises(GraphcrewError):
            await client.ask(HELLO, schema=Count)
        assert (await client.ask(HELLO, schema=Count)).parsed(Count).total == 5
        await client.aclose()
    forms = [request.body.get("response_format", {}).get("type") for request in server.requests]
    assert forms == ["json_schema", "json_object", None, "json_schema"]


async def test_a_schema_with_open_fields_is_not_made_strict(monkeypatch):
    class Tally(BaseModel):
        counts: dict[str, int]

    with Provider("m").serving(lambda request: {"counts": {"a": 1}}, monkeypatch) as server:
        assert (await ask(schema=Tally)).parsed(Tally).counts == {"a": 1}
    assert server.requests[0].body["response_format"]["json_schema"]["strict"] is False


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ('```json\n{"total": 5}\n```', 5),
        ('With {braces} and {"other": 1}: {"total": 5}', 5),
        ('{"notes": [{"total": 5}], "total": ', None),
        ('{"a":' * 5_000, None),
    ],
    ids=["fenced", "after a remark", "cut off", "deep"],
)
def test_json_is_found_in_a_reply(text, total):
    assert getattr(parse(text, Count), "total", None) == total


async def test_a_gateway_with_no_responses_api_is_asked_for_chat_completions(monkeypatch):
    def script(request):
        return Reply("Not Found", status=404) if "/responses" in request.path else "Hi"

    with Provider("m", handler=PROVIDERS["codex"].handler).serving(script, monkeypatch):
        assert (await ask("gpt-5.3-codex")).text == "Hi"


async def test_a_reasoning_model_behind_a_gateway_gets_the_options_that_it_takes(monkeypatch):
    with PROVIDERS["gpt-5.6"].serving(lambda request: "Hi", monkeypatch) as server:
        await ask("gpt-5.6", {"temperature": 0, "output_tokens": 900})
    body = server.requests[-1].body
    assert body["max_completion_tokens"] == 900 and "temperature" not in body


@pytest.mark.parametrize(
    "path", ["/", "/openai/v1", "/openai/deployments/prod/chat/completions?api-version=1"]
)
@pytest.mark.parametrize("given", [True, False], ids=["a token", "a credential"])
async def test_azure_takes_any_form_of_its_endpoint_and_entra_id(path, given, monkeypatch):
    from azure.core.credentials import AccessToken

    class Credential:
        def get_token(self, scope, **options):
            assert scope == ENTRA_SCOPE and not given
            return AccessToken("entra-token", int(time.time()) + 3_600)

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", Credential)
    with PROVIDERS["azure"].serving(lambda request: "Hi", monkeypatch) as server:
        monkeypatch.delenv("AZURE_OPENAI_API_KEY")
        monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
        settings = {"azure_openai_endpoint": server.address + path}
        settings["azure_openai_ad_token"] = "entra-token" if given else None
        assert (await ask("azure:prod", settings)).text == "Hi"
    assert "for-openai-alone" not in str(server.requests[0].headers)


async def test_with_no_sign_in_azure_names_both_ways_in(monkeypatch):
    from azure.core.exceptions import ClientAuthenticationError

    class Credential:
        def get_token(self, scope, **options):
            raise ClientAuthenticationError("No credential in the chain gave a token.")

    monkeypatch.setattr("azure.identity.DefaultAzureCredential", Credential)
    with pytest.raises(GraphcrewError, match=r"az login.*AZURE_OPENAI_API_KEY"):
        await ask("azure:prod", {"azure_openai_endpoint": "http://127.0.0.1:1"})


async def test_azures_filter_on_a_whole_reply_is_no_crash(monkeypatch):
    with PROVIDERS["azure"].serving(lambda request: Reply(finish_reason="content_filter"), monkeypatch):
        assert "content filter" in (await ask("azure:prod")).unfinished


@pytest.mark.parametrize("name", ["gemini-compatible", "deepseek", "anthropic", "gpt-pro", "think-tags"])
async def test_a_model_given_as_an_object_calls_tools_and_gives_json(name, monkeypatch):
    def double(number: int) -> int:
        return 2 * number

    def script(request):
        if request.last.endswith("42"):
            return "42"
        return call("double", number=21) if request.tools == ["double"] else {"total": 5}

    provider = use_provider(name)
    with provider.serving(script, monkeypatch):
        is_own = provider.model.startswith(("deepseek:", "anthropic:", "openai:"))
        options = {"store": False, "include": ["reasoning.encrypted_content"]} if name == "gpt-pro" else {}
        model = init_chat_model(provider.model if is_own else f"openai:{provider.model}", **options)
        events = await events_of(Agent("clerk", tools=[double], model=model))
        assert (await ask(model, schema=Count)).parsed(Count).total == 5
    assert (events[-1].result.answer, events[-1].result.status) == ("42", "completed")


async def test_an_objects_stream_with_no_finish_reason_is_not_completed(monkeypatch):
    with Provider("m").serving(lambda request: Reply("The budget is £6", unended=True), monkeypatch):
        result = await result_of(CLERK, model=init_chat_model("openai:m"), step_retries=0)
    assert result.status == "partial" and "require_finish_signal=False" in result.error


@pytest.mark.parametrize(
    ("variables", "switch"),
    [
        ({"LANGCHAIN_TRACING_V2": "true"}, "LANGCHAIN_TRACING_V2"),
        ({"LANGSMITH_TRACING": "true"}, "LANGSMITH_TRACING"),
        ({"LANGSMITH_TRACING": "true", "LANGCHAIN_TRACING_V2": "false"}, None),
        ({"LANGSMITH_TRACING": "True"}, None),
        ({"LANGSMITH_API_KEY": "a-key"}, None),
    ],
)
def test_the_notice_of_tracing_agrees_with_langsmith(variables, switch, monkeypatch):
    from langsmith import utils

    monkeypatch.setattr(utils, "get_env_var", utils.get_env_var.__wrapped__)  # It is cached for the process.
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    notice = tracing_notice()
    assert bool(notice) == bool(switch) == utils.tracing_is_enabled()
    assert not notice or f"Unset {switch} " in notice


async def test_an_object_that_is_wrapped_is_still_asked_for_its_usage(monkeypatch):
    def double(number: int) -> int:
        return 2 * number

    with Provider("m").serving(lambda request: "Hi", monkeypatch) as server:
        model = init_chat_model("openai:m")
        for wrapped in (model.bind(seed=1), model.with_fallbacks([model])):
            result = await result_of(Agent("clerk", model=wrapped, tools=[double]))
            assert (result.answer, result.usage.input_tokens) == ("Hi", server.requests[-1].prompt_tokens)
