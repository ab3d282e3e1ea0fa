"""Why a call to a model failed, in the same terms for every provider's SDK, and what to do about it."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from langchain_core import exceptions
from langchain_core.runnables import Runnable
from pydantic import SecretStr

from ...errors import GraphcrewError, root_cause
from ...settings import Settings
from .providers import Named

Kind = Literal[
    "key", "missing", "quota", "rate_limit", "timeout", "unreachable", "broken", "server", "too_long",
    "filtered", "refused", "protocol", "other",
]  # fmt: skip

# Local servers take placeholder keys such as "x", which would mask ordinary words.
SHORTEST_KEY = 8
ABOUT_FILTERS = "Reword the question, change the provider's filter, or name another --model."
_TRANSIENT = ("rate_limit", "timeout", "unreachable", "broken", "server")
_QUOTA = re.compile(r"insufficient[_ ](quota|balance|credit)|credit balance is too low|PerDay", re.IGNORECASE)
_TOO_LONG = re.compile(r"context (size|length|window)|(prompt|input) is too long", re.IGNORECASE)
_NO_KEY = re.compile(r"API key not valid|API_KEY_INVALID|authentication failed|resolve authentication")
# llama.cpp refuses what it cannot do with a 500.
_UNSUPPORTED = re.compile(r"not support|unsupported|requires --jinja|cannot use", re.IGNORECASE)
_BY_STATUS: dict[int, Kind] = {401: "key", 402: "quota", 403: "key", 404: "missing", 408: "timeout"}
# By the names of the classes, since the SDKs stand on httpx, its forks, aiohttp and botocore.
# The first that fits counts.
_BY_CLASS: list[tuple[Kind, set[str]]] = [
    ("protocol", {"UnsupportedProtocol"}),
    ("key", {"ModelAuthenticationError", "ClientAuthenticationError", "NoCredentialsError"}),
    ("unreachable", {"ConnectError", "ConnectTimeout", "ConnectionRefusedError"}),
    ("unreachable", {"EndpointConnectionError", "ClientConnectorError"}),
    ("timeout", {"TimeoutError", "TimeoutException", "ModelTimeoutError", "ReadTimeoutError"}),
    ("rate_limit", {"ModelRateLimitError"}),
    ("refused", {"ModelInvalidRequestError"}),
    ("broken", {"TransportError", "ConnectionError", "ModelConnectionError", "ProtocolError"}),
    ("broken", {"IncompleteStreamError", "ConnectionClosedError", "EventStreamError"}),
    ("broken", {"ClientPayloadError", "ClientConnectionError"}),
    ("server", {"ModelAPIError"}),
]


@dataclass(frozen=True)
class Failure:
    kind: Kind
    detail: str  # In the server's words, which may quote a key.
    status: int | None = None
    wait: float | None = None  # The seconds that the server asks for before another try.

    @property
    def is_transient(self) -> bool:
        return self.kind in _TRANSIENT


class ModelFailure(GraphcrewError):
    """A call that has had all its retries."""

    def __init__(self, message: str, kind: Kind = "other") -> None:
        super().__init__(message)
        self.kind = kind


def read_failure(error: BaseException) -> Failure:
    chain = list(_causes(root_cause(error)))
    status = next(filter(None, map(_status, chain)), None)
    said = " ".join(f"{each} {getattr(each, 'body', '')}" for each in chain)
    return Failure(_kind(chain, status, said), _detail(chain[0]), status, _wait(chain, said))


def explain(failure: Failure, named: Named, settings: Settings, model: object = None) -> str:
    """One line that names the cause of a failed call and its fix, with no key in it."""
    name, server, address = named.name, named.server, named.address_variable
    detail = without_own_keys(model, without_secrets(failure.detail, settings))
    detail = " ".join(detail.split())[:300].rstrip(".")
    match failure.kind:
        case "key" if named.provider == "azure" and not settings.azure_openai_api_key:
            return (
                f"Entra ID gave no access to the model {name} ({detail[:120]}). Sign in with `az login` "
                "as a Cognitive Services OpenAI User, or set AZURE_OPENAI_API_KEY."
            )
        case "key":
            why = f" ({detail})" if failure.status == 403 else ""
            what = "refused the key" if failure.status else "needs a key"
            other = ", or unset it to use Entra ID" if named.provider == "azure" else ""
            return f"{server} {what} for the model {name}{why}. Check {named.key_variable}{other}."
        case "missing":
            return f"{server} has no model named {name}. Check --model or GRAPHCREW_MODEL, and {address}."
        case "quota":
            return (
                f"The quota for the model {name} is used up ({detail}). Check the account's plan and billing."
            )
        case "rate_limit":
            when = f"in {failure.wait:,.0f} s" if failure.wait and failure.wait >= 1 else "later"
            return (
                f"The model {name} is rate-limited ({detail}). Try again {when}, "
                "or raise GRAPHCREW_MODEL_RETRIES."
            )
        case "timeout":
            seconds = settings.model_timeout
            return f"The model {name} did not reply within {seconds:g} s. Raise GRAPHCREW_MODEL_TIMEOUT."
        case "unreachable":
            return f"Cannot reach the model {name} at {server}. Start its server, or check {address}."
        case "broken":
            return (
                f"The reply of the model {name} broke off ({detail}). Check {server} and any proxy, "
                "or raise GRAPHCREW_MODEL_RETRIES."
            )
        case "too_long":
            return (
                f"The prompt is too long for the model {name}. "
                f"Set GRAPHCREW_CONTEXT_TOKENS below its window (it is now {settings.context_tokens})."
            )
        case "filtered":
            return f"A content filter refused the prompt for the model {name} ({detail}). {ABOUT_FILTERS}"
        case "protocol":
            return f"{server} did not answer as a model's API does. Check {address}: most end in /v1."
    if named.provider == "azure" and re.search("api.version", detail, re.IGNORECASE):
        return f"The model {name} failed: {detail}. Set a later AZURE_OPENAI_API_VERSION."
    return f"The model {name} failed: {detail}. Run `graphcrew doctor` to check it."


def without_secrets(text: str, settings: Settings) -> str:
    """The text with every configured key masked: servers quote keys in their errors."""
    for _, value in settings:
        text = _masked(text, value)
    return text


def without_own_keys(model: object, text: str) -> str:
    """An integration's model, or one given as an object, has keys that the settings know nothing of."""
    for value in getattr(model, "__dict__", {}).values():
        text = _masked(text, value)
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Runnable):  # What `bind` or `with_fallbacks` wraps.
                text = without_own_keys(inner, text)
    return text


def _masked(text: str, value: object) -> str:
    if isinstance(value, SecretStr) and len(secret := value.get_secret_value()) >= SHORTEST_KEY:
        return text.replace(secret, "***")
    return text


def _kind(chain: list[BaseException], status: int | None, said: str) -> Kind:
    if _QUOTA.search(said):
        return "quota"
    if status == 429 or "ThrottlingException" in said or "rate_limit_e" in said:
        return "rate_limit"
    if isinstance(chain[0], exceptions.ContextOverflowError) or _TOO_LONG.search(said):
        return "too_long"
    if re.search("content[_ ]filter", said):
        return "filtered"
    if _NO_KEY.search(said):
        return "key"
    if status:
        is_refusal = status < 500 or status == 501 or (status == 500 and _UNSUPPORTED.search(said))
        return _BY_STATUS.get(status) or ("refused" if is_refusal else "server")
    classes = {kind.__name__ for each in chain for kind in type(each).__mro__}
    for kind, names in _BY_CLASS:
        if classes & names:
            return kind
    # An error event in a stream that began well has no status of its own.
    in_stream = "APIError" in classes or getattr(chain[0], "is_retryable", False)
    return "server" if in_stream else "other"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error:
            yield error
            error = error.__cause__


def _status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    body = getattr(error, "body", None)
    candidates = [getattr(error, "status_code", None), getattr(response, "status_code", None)]
    if type(error).__module__.startswith("google"):
        candidates.append(getattr(error, "code", None))
    if isinstance(response, dict):
        candidates.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    if isinstance(body, dict):
        candidates.append(body.get("code"))
    return next((int(each) for each in candidates if isinstance(each, int) and 400 <= each < 600), None)


def _detail(error: BaseException) -> str:
    body: Any = getattr(error, "body", None)
    body = body[0] if isinstance(body, list) and body else body  # Gemini's is in a list.
    if isinstance(body, dict):
        body = body["error"] if isinstance(body.get("error"), dict) else body
        message = str(body.get("message", body))
        param = body.get("param")
        return f"{message} ({param})" if param and str(param) not in message else message
    text = str(error) or type(error).__name__
    if re.search(r"<(!doctype|html|head|body)\b", text[:1_000], re.IGNORECASE):  # From a proxy.
        title = re.search(r"<title>([^<]{1,200})", text, re.IGNORECASE)
        return f"its server sent a web page{f', titled {title[1].strip()}' if title else ''}"
    return text


def _wait(chain: list[BaseException], said: str) -> float | None:
    for error in chain:
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        with suppress(KeyError, ValueError):
            return _seconds(float(headers["retry-after-ms"]) / 1000)
        with suppress(KeyError, ValueError):
            return _seconds(float(headers["retry-after"]))
        with suppress(KeyError, ValueError):
            return _seconds(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    in_body = re.search(r"retry_?delay\D{1,20}(\d+(\.\d+)?)", said, re.IGNORECASE)  # Gemini's.
    return float(in_body[1]) if in_body else None


def _seconds(value: float) -> float:
    return value if value > 0 else 0.0
