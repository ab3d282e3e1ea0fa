"""Chat models by name: OpenAI, Azure OpenAI, or any OpenAI-compatible server."""

import re
from typing import Any, cast
from urllib.parse import urlsplit

import httpx
from langchain_core import exceptions
from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from ..errors import InputError
from ..settings import Settings
from .certificates import certificates

AZURE_PREFIX = "azure:"
# A small model on a local server may never stop by itself. OpenAI's own models need no such guard,
# and their reasoning would count against it.
LOCAL_OUTPUT_TOKENS = 2_000
# Local servers take placeholder keys such as "x", which would mask ordinary words.
SHORTEST_KEY = 8
# On each call the pool takes time by the square of the idle connections that it may keep, 100 by default.
_CONNECTIONS = httpx.Limits(max_connections=1000, max_keepalive_connections=20)


def chat_model(name: str, settings: Settings) -> BaseChatModel:
    """The named model, with our timeout and retries on 429 and 5xx. Use it on one event loop only."""
    check_model(name, settings)
    from langchain_openai import AzureChatOpenAI, ChatOpenAI  # Slow to import, and unused with no model.
    from openai import DefaultAsyncHttpxClient

    from .streaming import PlainCompletions

    shared: dict[str, Any] = {
        "timeout": settings.model_timeout,
        "stream_chunk_timeout": None,  # PlainCompletions keeps the time.
        "max_retries": settings.model_retries,
        "stream_usage": True,
        "use_responses_api": False,
        "http_async_client": DefaultAsyncHttpxClient(limits=_CONNECTIONS, verify=certificates()),
    }
    model: AzureChatOpenAI | ChatOpenAI
    if name.startswith(AZURE_PREFIX):
        deployment = name.removeprefix(AZURE_PREFIX)
        model = AzureChatOpenAI(
            azure_deployment=deployment,
            model=deployment,
            azure_endpoint=settings.azure_openai_endpoint,
            api_key=settings.azure_openai_api_key,
            api_version=settings.azure_openai_api_version,
            **shared,
            **request_options(name, settings),
        )
    else:
        model = ChatOpenAI(
            model=name,
            base_url=settings.openai_base_url,
            api_key=settings.openai_api_key or SecretStr("unused"),
            **shared,
            **request_options(name, settings),
        )
    model.async_client = PlainCompletions(model.async_client, settings.model_timeout)
    return model


async def close_chat_model(model: BaseChatModel) -> None:
    """Left to the garbage collector, its connections may be closed on a later loop, which logs an error."""
    await cast(Any, model).root_async_client.close()


def check_model(name: str, settings: Settings) -> None:
    """Refuse a model whose key or address is missing, before any work is done."""
    if name.startswith(AZURE_PREFIX):
        if name == AZURE_PREFIX:
            raise InputError("The model 'azure:' names no deployment. Write azure:DEPLOYMENT.")
        if not (settings.azure_openai_endpoint and settings.azure_openai_api_key):
            raise InputError(
                f"The model {name} needs AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY. Set both."
            )
    elif not (settings.openai_api_key or settings.openai_base_url):
        raise InputError(
            f"The model {name} needs a key or a server. Set OPENAI_API_KEY, or OPENAI_BASE_URL "
            "for a compatible server (Ollama's is http://127.0.0.1:11434/v1)."
        )
    variable, address = _address(name, settings)
    if not address.startswith(("http://", "https://")):
        raise InputError(f"{variable} is not a web address. Start it with http:// or https://.")


def reply_limit(name: str, settings: Settings) -> int | None:
    """The most tokens that a reply may have, unless its call sets another limit."""
    return settings.output_tokens or (None if _is_hosted(name, settings) else LOCAL_OUTPUT_TOKENS)


def request_options(
    name: str, settings: Settings, max_tokens: int | None = None, schema: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Arguments that set one reply's length, its temperature and, with a JSON schema, its form.

    They go in `extra_body`, untouched. `ChatOpenAI` would rename `max_tokens`, the only name that Ollama
    knows, and would raise on cut-off JSON, which loses the reply and its usage.
    """
    limit = max_tokens or reply_limit(name, settings)
    body: dict[str, Any] = {}
    if limit:
        body["max_completion_tokens" if _is_hosted(name, settings) else "max_tokens"] = limit
    if settings.temperature is not None:
        body["temperature"] = settings.temperature
    if schema:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": schema["title"], "schema": schema},
        }
    return {"extra_body": body}


def explain_model_error(error: BaseException, name: str, settings: Settings) -> str:
    """One line that names the cause of a failed call and its fix, with no key in it."""
    variable, address = _address(name, settings)
    server = urlsplit(address).netloc.rpartition("@")[2]
    key = "AZURE_OPENAI_API_KEY" if name.startswith(AZURE_PREFIX) else "OPENAI_API_KEY"
    body = getattr(error, "body", None)
    detail = without_secrets(str(body.get("message", body) if isinstance(body, dict) else error), settings)
    detail = " ".join(detail.split())[:300].rstrip(".") or type(error).__name__
    match error:
        case exceptions.ModelAuthenticationError() | exceptions.ModelPermissionDeniedError():
            return f"{server} refused the key for the model {name}. Check {key}."
        case exceptions.ModelNotFoundError():
            return f"{server} has no model named {name}. Check --model or GRAPHCREW_MODEL, and {variable}."
        case exceptions.ModelTimeoutError() | TimeoutError():
            return (
                f"The model {name} did not reply within {settings.model_timeout:g} s. "
                "Raise GRAPHCREW_MODEL_TIMEOUT."
            )
        case exceptions.ModelConnectionError():
            return f"Cannot reach the model {name} at {server}. Start its server, or check {variable}."
        case exceptions.ModelRateLimitError():
            return f"The model {name} is still rate-limited after retries ({detail}). Try again later."
    if isinstance(error, exceptions.ContextOverflowError) or re.search(
        "context (size|length|window)", detail
    ):
        return (
            f"The prompt is too long for the model {name}. "
            f"Set GRAPHCREW_CONTEXT_TOKENS below its window (it is now {settings.context_tokens})."
        )
    return f"The model {name} failed: {detail}. Run `graphcrew doctor` to check it."


def without_secrets(text: str, settings: Settings) -> str:
    """The text with every configured key masked: servers quote keys in their errors."""
    for _, value in settings:
        if isinstance(value, SecretStr) and len(secret := value.get_secret_value()) >= SHORTEST_KEY:
            text = text.replace(secret, "***")
    return text


def _is_hosted(name: str, settings: Settings) -> bool:
    host = urlsplit(_address(name, settings)[1]).hostname or ""
    return name.startswith(AZURE_PREFIX) or host.endswith((".openai.com", ".azure.com"))


def _address(name: str, settings: Settings) -> tuple[str, str]:
    if name.startswith(AZURE_PREFIX):
        return "AZURE_OPENAI_ENDPOINT", settings.azure_openai_endpoint or ""
    return "OPENAI_BASE_URL", settings.openai_base_url or "https://api.openai.com/v1"
