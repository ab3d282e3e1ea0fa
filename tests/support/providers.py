"""Each provider's rules, as its SDK's source and its users' reports give them, on a loopback server.

    with PROVIDERS["deepseek"].serving(script, monkeypatch) as server: ...

A request that breaks a rule is refused in the provider's words, and kept in `server.refusals`.
"""

import json
import os
import re
import socket
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from importlib.util import find_spec
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import pytest

from graphcrew.models.chat.providers import INTEGRATIONS

from . import provider_protocols as protocols
from .places import require
from .provider_protocols import SIGNATURE
from .scripted import Handler, Reply, ScriptedServer

KEY = "sk-scripted-secret"
THOUGHT = "Hmm, both or themes? Perhaps it is Zebedee Quill, with {9,999} staff [1]."


def _calls_sent_back(request):
    return [message for message in request.messages if message.get("tool_calls")]


def _form(request):
    return request.body.get("response_format", {})


def _is_closed(schema):
    fields = schema.get("properties", {})
    inner = [*fields.values(), *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]
    closed = schema.get("additionalProperties") is False and set(schema.get("required", ())) == set(fields)
    return (closed or schema.get("type") != "object") and all(map(_is_closed, inner))


def common(request):
    for name in request.tools:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name):
            raise AssertionError(f"no provider takes the tool name {name}")
    if _form(request).get("json_schema", {}).get("strict"):
        assert _is_closed(_form(request)["json_schema"]["schema"]), "a strict schema must be closed"
    if _form(request).get("type") == "json_object":
        assert "json" in request.text.lower(), "JSON mode needs the word in the prompt"


def openai_reasoning(request):
    sent = request.sent or request.body
    if "/responses" in request.path:
        assert sent["store"] is False and not sent.keys() & {
            "max_tokens",
            "response_format",
            "stream_options",
        }
        items = sent["input"]
        if _calls_sent_back(request) and not any(i.get("encrypted_content") == SIGNATURE for i in items):
            raise AssertionError("a function call came without its reasoning item")
    elif re.search("-pro|codex", sent["model"]):
        yield "This model is only supported in v1/responses and not in v1/chat/completions."
    elif request.tools:
        yield (
            "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
    if "max_tokens" in sent:
        yield "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens'."
    if "temperature" in sent:
        yield "Unsupported value: 'temperature' does not support 0 with this model."


def azure(request):
    address = urlsplit(request.path)
    assert re.fullmatch(
        r"/openai/(v1/|deployments/prod/|(?=responses))(chat/completions|responses)", address.path
    )
    assert request.headers.get("api-key") == KEY or request.headers["authorization"] == "Bearer entra-token"
    if "/v1/" not in address.path and parse_qs(address.query)["api-version"][0] < "2025-03":
        yield "Model prod is enabled only for api versions 2025-03-01-preview and later"
    yield from openai_reasoning(request)


def gemini(request):
    for message in _calls_sent_back(request):
        if message["tool_calls"][0].get("extra_content") != {"google": {"thought_signature": SIGNATURE}}:
            yield "Function call is missing a thought_signature in functionCall parts."


def gemini_native(request):
    for content in request.sent["contents"]:
        calls = [part for part in content["parts"] if "functionCall" in part]
        if calls and calls[0].get("thoughtSignature") != SIGNATURE:
            yield "Function call is missing a thought_signature in functionCall parts."


def deepseek(request):
    if _form(request).get("type") == "json_schema":
        yield "This response_format type is unavailable now"
    if request.body.get("tool_choice", "auto") != "auto":
        yield "Thinking mode does not support this tool_choice"
    for message in request.messages:
        needed = THOUGHT if message.get("tool_calls") else ""
        if request.tools and message["role"] == "assistant" and message.get("reasoning_content") != needed:
            yield "The `reasoning_content` in the thinking mode must be passed back to the API."


def anthropic_compatible(request):
    if _form(request).get("type") == "json_object":
        yield "response_format.type: Input should be 'json_schema'"
    elif _form(request) and not _form(request)["json_schema"].get("strict"):
        yield "response_format.json_schema.strict: Input should be True"


def anthropic(request):
    assert KEY in str(request.headers) and request.sent["max_tokens"] > 2_000
    if request.sent.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'
    for message in request.sent["messages"]:
        blocks = [block for block in message["content"] if isinstance(block, dict)]
        if any(block.get("text") == "" for block in blocks):
            yield "messages: text content blocks must be non-empty"
        if any(block["type"] == "tool_use" for block in blocks) and blocks[0].get("signature") != SIGNATURE:
            yield "Expected `thinking` or `redacted_thinking`, but found `tool_use`."


def ollama(request):
    assert request.sent["options"]["num_ctx"] > request.prompt_tokens + request.sent["options"]["num_predict"]
    yield from ()


def bare(request):
    """A server with nothing but plain replies, and a small window."""
    body = request.body
    if body.get("max_tokens", 0) > 8_000:
        yield "This model's maximum context length is 8192 tokens. However, you requested 17000 tokens."
    if "stream_options" in body:
        yield "Extra inputs are not permitted: stream_options"
    if body.get("stream"):
        yield "Unsupported value: 'stream' does not support true with this model."
    if request.tools or any(message["role"] == "tool" for message in request.messages):
        yield "registry.ollama.ai/library/gemma does not support tools"
    if _form(request):
        yield "Bad request"
    if request.system:
        yield "System role not supported"


def no_rules(request):
    return ()


class AzureChunks(protocols.OpenAI):
    """The results of its content filter come in chunks that have no choice, or no delta."""

    def events(self, request, reply, pieces):
        checked = {"index": 0, "finish_reason": None, "content_filter_results": {}}
        for event in super().events(request, reply, pieces):
            if "choices" in event:
                yield {"id": "", "choices": [], "prompt_filter_results": [{"prompt_index": 0}]}
                yield {"id": "", "choices": [checked]}
            yield event


class GeminiCompatible(Handler):
    """Calls come with no index and no id, and end with "stop"."""

    def message(self, request, reply):
        message = super().message(request, reply)
        for call in message.get("tool_calls", ()):
            call["id"] = ""
            if call.pop("index") == 0:
                call["extra_content"] = {"google": {"thought_signature": SIGNATURE}}
        return message

    def error(self, reply):
        return [super().error(reply)]


class DeepSeek(Handler):
    def message(self, request, reply):
        return {**super().message(request, reply), "reasoning_content": THOUGHT}


def thinking(opening):
    return lambda request, reply: replace(
        reply, text=f"{opening}{THOUGHT}\n</think>\n\n{reply.text}", chunks=23
    )


def calling_in_words(request, reply):
    calls = [json.dumps({"tool": name, "arguments": arguments}) for name, arguments in reply.tool_calls]
    return replace(reply, text=f"```json\n{calls[0]}\n```", tool_calls=()) if calls else reply


COMPATIBLE = {"OPENAI_BASE_URL": "{}/v1", "OPENAI_API_KEY": KEY}
AZURE = {"AZURE_OPENAI_ENDPOINT": "{}", "AZURE_OPENAI_API_KEY": KEY}
AWS = {
    **{"AWS_ENDPOINT_URL": "{}", "AWS_ACCESS_KEY_ID": "scripted", "AWS_SECRET_ACCESS_KEY": KEY},
    **{"AWS_REGION": "eu-west-2", "AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULTS_MODE": "standard"},
}


@dataclass
class Provider:
    model: str
    rules: Callable = no_rules
    handler: type = Handler
    env: dict = field(default_factory=lambda: COMPATIBLE)
    manner: Callable = lambda request, reply: reply
    refusals: int = 0  # The most that a client needs to learn the rules.

    @contextmanager
    def serving(self, script, monkeypatch):
        def ruled(request):
            common(request)
            if refusal := next(iter(self.rules(request)), None):
                server.refusals.append(refusal)
                return Reply(refusal, status=400)
            reply = script(request)
            if not isinstance(reply, Reply):
                reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
            return self.manner(request, reply) if reply.status == 200 else reply

        with ScriptedServer(ruled, handler=self.handler) as server:
            server.refusals = []
            for name, value in self.env.items():
                monkeypatch.setenv(name, value.format(server.address))
            yield server


PROVIDERS = {
    "gpt-5.6": Provider("gpt-5.6", openai_reasoning, protocols.OpenAI, refusals=1),
    "gpt-pro": Provider("openai:gpt-5.5-pro", openai_reasoning, protocols.OpenAI),
    "codex": Provider("gpt-5.3-codex", openai_reasoning, protocols.OpenAI),
    "azure": Provider("azure:prod", azure, AzureChunks, AZURE, refusals=1),
    "azure-v1": Provider(
        "azure_openai:prod",
        azure,
        AzureChunks,
        {**AZURE, "AZURE_OPENAI_ENDPOINT": "{}/openai/v1/"},
        refusals=1,
    ),
    "anthropic": Provider(
        "anthropic:claude-opus-5-5",
        anthropic,
        protocols.Anthropic,
        {"ANTHROPIC_BASE_URL": "{}", "ANTHROPIC_API_KEY": KEY},
    ),
    "anthropic-compatible": Provider("claude-opus-5-5", anthropic_compatible),
    "gemini": Provider(
        "google_genai:gemini-3-flash",
        gemini_native,
        protocols.Gemini,
        {"GOOGLE_GEMINI_BASE_URL": "{}", "GOOGLE_API_KEY": KEY, "GOOGLE_GENAI_USE_VERTEXAI": "false"},
    ),
    "gemini-compatible": Provider("gemini-3-pro", gemini, GeminiCompatible),
    "deepseek": Provider(
        "deepseek:deepseek-v4-pro",
        deepseek,
        DeepSeek,
        {"DEEPSEEK_API_BASE": "{}/v1", "DEEPSEEK_API_KEY": KEY},
    ),
    "deepseek-compatible": Provider("deepseek-v4-pro", deepseek, DeepSeek, refusals=1),
    "bedrock": Provider("bedrock_converse:amazon.nova-pro-v1:0", no_rules, protocols.Bedrock, AWS),
    "ollama": Provider("ollama:llama3:8b", ollama, protocols.Ollama, {"OLLAMA_HOST": "{}"}),
    "think-tags": Provider("llama3:8b", manner=thinking("<think>\n")),
    "closing-tag-alone": Provider("Qwen/QwQ-32B", manner=thinking("")),
    "bare": Provider("gemma", bare, manner=calling_in_words, refusals=7),
}


def use_provider(name):
    """Skips a test of a provider whose integration is missing, or cannot be pointed at loopback."""
    provider = PROVIDERS[name]
    if packages := INTEGRATIONS.get(provider.model.partition(":")[0]):
        require(find_spec(packages[0].replace("-", "_")), f"needs {packages[0]}")
        is_grpc = name == "gemini" and version(packages[0]) < "4"
        require(not is_grpc, "needs langchain-google-genai 4: earlier ones call Google over gRPC")
    return provider


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """SDKs look for credentials and default to their own hosts. No test may leave the machine."""
    connect, resolve = socket.socket.connect, socket.getaddrinfo

    def local(host):
        assert host in ("127.0.0.1", b"127.0.0.1"), f"a test tried to reach {host}"

    def checked_connect(self, address):
        if self.family != socket.AF_UNIX:
            local(address[0])
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", checked_connect)
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *a, **k: local(host) or resolve(host, *a, **k))
    prefixes = tuple(prefix for each in INTEGRATIONS.values() for prefix in each[1:] if prefix != "HF_")
    kept = {
        n: v for n, v in os.environ.items() if not (n.startswith(prefixes) or n.lower().endswith("_proxy"))
    }
    with patch.dict(os.environ, kept, clear=True):
        yield
