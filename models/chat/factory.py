"""LangChain chat models by name. None of them retries by itself: `calling.ChatClient` does."""

import asyncio
import re
from collections.abc import Callable
from importlib import import_module
from math import ceil
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr, ValidationError

from ...errors import InputError
from ...settings import Settings
from .providers import Named, check_name, export_variables, read_name

ENTRA_SCOPE = "https://cognitiveservices.azure.com/.default"
_AZURE_ENDPOINT = re.compile(r"(?P<resource>.+?//.+?)(/openai(?P<v1>/v1)?([/?].*)?)?/*", re.DOTALL)


def check_model(name: str, settings: Settings) -> None:
    """Refuse a model whose package, key or address is missing, before any work is done."""
    check_name(read_name(name, settings), settings)


def connect(named: Named, settings: Settings) -> BaseChatModel:
    """It imports and reads files, so call it off the event loop. Use the model on one loop only."""
    check_name(named, settings)
    if named.is_integration:
        return _integration(named, settings)
    if named.provider == "azure":
        return _azure(named, settings)
    from langchain_openai import ChatOpenAI  # Slow to import, and unused with no model.

    key = settings.openai_api_key or SecretStr("unused")
    return ChatOpenAI(model=named.model, base_url=named.address, api_key=key, **_openai_options(settings))


async def disconnect(model: BaseChatModel) -> None:
    """Left to the garbage collector, its connections may be closed on a later loop, which logs an error."""
    if client := getattr(model, "http_async_client", None):
        await client.aclose()
    elif close := getattr(model, "aclose", None):
        await close()


def _openai_options(settings: Settings) -> dict[str, Any]:
    from .wire import MendingClient

    return {
        "timeout": settings.model_timeout,
        "stream_chunk_timeout": None,  # It starts a task for each chunk, and the call path keeps the time.
        "max_retries": 0,
        "http_async_client": MendingClient(),
    }


def _azure(named: Named, settings: Settings) -> BaseChatModel:
    from langchain_openai import AzureChatOpenAI, ChatOpenAI

    # The portal shows the resource's address, its v1 route, and a deployment's whole address.
    endpoint = _AZURE_ENDPOINT.fullmatch(named.address.strip())
    assert endpoint
    key, token = settings.azure_openai_api_key, settings.azure_openai_ad_token
    fetch = None if key or token else _entra_tokens(named)
    options = {"model": named.model, **_openai_options(settings)}
    if endpoint["v1"]:
        headers = {"api-key": key.get_secret_value()} if key and not token else None
        address = f"{endpoint['resource']}/openai/v1/"
        return ChatOpenAI(base_url=address, api_key=token or key or fetch, default_headers=headers, **options)
    if fetch:
        options["azure_ad_token_provider"] = fetch
        options["azure_ad_async_token_provider"] = lambda: asyncio.to_thread(fetch)
    return AzureChatOpenAI(
        azure_deployment=named.model,
        azure_endpoint=endpoint["resource"],
        api_key=key,
        azure_ad_token=token,
        api_version=settings.azure_openai_api_version,
        **options,
    )


def _entra_tokens(named: Named) -> Callable[[], str]:
    from azure import identity

    export_variables(named)
    return identity.get_bearer_token_provider(identity.DefaultAzureCredential(), ENTRA_SCOPE)


def _integration(named: Named, settings: Settings) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    export_variables(named)
    options: dict[str, Any] = {"max_retries": 0}
    match named.provider:
        case "anthropic":
            # Each request has a copy of the model, which would otherwise open connections of its own.
            options["http_async_client"] = import_module("anthropic").DefaultAsyncHttpxClient()
        case "deepseek":
            options = _openai_options(settings)
        case "ollama":
            # Its window is small unless a request asks for more, and it cuts a long prompt without a word.
            reply = settings.output_tokens or named.default_limit or 0
            options = {"num_ctx": settings.context_tokens + reply}
        case "google_genai":
            options = {"max_retries": 1}  # It counts attempts, and takes 0 for its default.
        case "bedrock" | "bedrock_converse":
            options["timeout"] = ceil(settings.model_timeout)
        case "huggingface":
            options = {}
    try:
        model: BaseChatModel = init_chat_model(named.model, model_provider=named.provider, **options)
    except Exception as error:
        # A validation error would quote all of its input, keys included.
        cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        cause = " ".join(cause.removeprefix("Value error, ").split())[:300].rstrip(".")
        raise InputError(
            f"Cannot set up the model {named.name}: {cause}. Check {named.key_variable}."
        ) from None
    return model
