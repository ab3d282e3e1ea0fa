"""What a model's name says of who serves it, and what that provider needs before the first call."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from ipaddress import ip_address
from urllib.parse import urlsplit

from dotenv import dotenv_values

from ...errors import InputError
from ...settings import Settings

OPENAI_ADDRESS = "https://api.openai.com/v1"
# A small model on a machine of one's own may never stop by itself. Reasoning counts against these limits.
LOCAL_OUTPUT_TOKENS = 16_384
OLLAMA_OUTPUT_TOKENS = 4_096

# The providers of LangChain's `init_chat_model`: the package of each, and how its variables begin.
INTEGRATIONS: dict[str, tuple[str, ...]] = {
    "anthropic": ("langchain-anthropic", "ANTHROPIC_"),
    "anthropic_bedrock": ("langchain-aws", "AWS_"),
    "azure_ai": ("langchain-azure-ai", "AZURE_"),
    "baseten": ("langchain-baseten", "BASETEN_"),
    "bedrock": ("langchain-aws", "AWS_"),
    "bedrock_converse": ("langchain-aws", "AWS_"),
    "bedrock_mantle_anthropic": ("langchain-aws", "AWS_"),
    "bedrock_mantle_openai": ("langchain-aws", "AWS_"),
    "cohere": ("langchain-cohere", "COHERE_"),
    "deepseek": ("langchain-deepseek", "DEEPSEEK_"),
    "fireworks": ("langchain-fireworks", "FIREWORKS_"),
    "google_anthropic_vertex": ("langchain-google-vertexai", "GOOGLE_"),
    "google_genai": ("langchain-google-genai", "GOOGLE_", "GEMINI_"),
    "google_vertexai": ("langchain-google-vertexai", "GOOGLE_"),
    "groq": ("langchain-groq", "GROQ_"),
    "huggingface": ("langchain-huggingface", "HF_", "HUGGINGFACEHUB_"),
    "ibm": ("langchain-ibm", "WATSONX_"),
    "langsmith": ("langchain-openai", "LANGSMITH_"),
    "litellm": ("langchain-litellm", "LITELLM_"),
    "meta": ("langchain-meta", "META_"),
    "mistralai": ("langchain-mistralai", "MISTRAL_"),
    "nvidia": ("langchain-nvidia-ai-endpoints", "NVIDIA_"),
    "ollama": ("langchain-ollama", "OLLAMA_"),
    "openrouter": ("langchain-openrouter", "OPENROUTER_"),
    "perplexity": ("langchain-perplexity", "PPLX_", "PERPLEXITY_"),
    "together": ("langchain-together", "TOGETHER_"),
    "upstage": ("langchain-upstage", "UPSTAGE_"),
    "xai": ("langchain-xai", "XAI_"),
}
_OWN = {"openai": "openai", "azure": "azure", "azure_openai": "azure"}
_ENTRA_VARIABLES = ("AZURE_CLIENT_", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST", "AZURE_TOKEN_CREDENTIALS")
_OLLAMA_TAG = re.compile(r"latest|[\d.x]+[bm](-.*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Named:
    """`provider` is "openai" for every server that OPENAI_BASE_URL reaches."""

    name: str
    provider: str
    model: str
    address: str  # Empty where the integration knows it and we do not.

    @property
    def is_integration(self) -> bool:
        return self.provider in INTEGRATIONS

    @property
    def at_openai_or_azure(self) -> bool:
        return self.provider == "azure" or self._host.endswith((".openai.com", ".azure.com"))

    @property
    def server(self) -> str:
        return urlsplit(self.address).netloc.rpartition("@")[2] or self.provider

    @property
    def address_variable(self) -> str:
        own = {"openai": "OPENAI_BASE_URL", "azure": "AZURE_OPENAI_ENDPOINT", "ollama": "OLLAMA_HOST"}
        return own.get(self.provider) or f"the {INTEGRATIONS[self.provider][1]} variables"

    @property
    def key_variable(self) -> str:
        if not self.is_integration:
            return "AZURE_OPENAI_API_KEY" if self.provider == "azure" else "OPENAI_API_KEY"
        prefix = INTEGRATIONS[self.provider][1]
        return "the AWS credentials and AWS_REGION" if prefix == "AWS_" else f"{prefix}API_KEY"

    @property
    def default_limit(self) -> int | None:
        """The most tokens of a reply unless a setting says otherwise. Hosted services have their own."""
        if self.provider == "ollama" or (self.provider == "openai" and ":11434" in self.address):
            return OLLAMA_OUTPUT_TOKENS
        if self.provider != "openai":
            return None
        try:
            nearby = not ip_address(self._host).is_global
        except ValueError:
            nearby = "." not in self._host or self._host.endswith((".local", ".internal", ".lan"))
        return LOCAL_OUTPUT_TOKENS if nearby else None

    @property
    def _host(self) -> str:
        return urlsplit(self.address).hostname or ""


def read_name(name: str, settings: Settings) -> Named:
    prefix, colon, model = name.partition(":")
    provider = _OWN.get(prefix) or (prefix if prefix in INTEGRATIONS else None)
    # A model in Ollama may be named after a provider, as in deepseek:7b.
    is_tag = prefix != "azure" and settings.openai_base_url and _OLLAMA_TAG.fullmatch(model)
    if not (colon and provider) or is_tag:
        provider, model = "openai", name
    addresses = {
        "openai": settings.openai_base_url or OPENAI_ADDRESS,
        "azure": settings.azure_openai_endpoint,
    }
    return Named(name, provider, model, addresses.get(provider) or "")


def check_name(named: Named, settings: Settings) -> None:
    """Refuse a model whose package, key or address is missing."""
    name = named.name
    if not named.model:
        what = "deployment" if named.provider == "azure" else "model"
        raise InputError(f"The model '{name}' names no {what}. Write {name}{what.upper()}.")
    if named.is_integration:
        package = INTEGRATIONS[named.provider][0]
        if find_spec(package.replace("-", "_")) is None:
            raise InputError(f"The model {name} needs a package. Install it with: pip install {package}")
        return
    if named.provider == "azure" and not named.address:
        raise InputError(
            f"The model {name} needs AZURE_OPENAI_ENDPOINT. Set it, and either set AZURE_OPENAI_API_KEY "
            "or sign in to Entra ID."
        )
    if named.provider == "openai" and not (settings.openai_api_key or settings.openai_base_url):
        raise InputError(
            f"The model {name} needs a key or a server. Set OPENAI_API_KEY, or OPENAI_BASE_URL "
            "for a compatible server (Ollama's is http://127.0.0.1:11434/v1), or name its provider, "
            "as in anthropic:NAME."
        )
    try:
        parts = urlsplit(named.address)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not is_address:
        raise InputError(
            f"{named.address_variable} is not a web address. Start it with http:// or https://, "
            "and check its host and port."
        )


def check_embedding_name(named: Named) -> None:
    if named.is_integration:
        raise InputError(
            f"The embedding model {named.name} must be at OpenAI, Azure or OPENAI_BASE_URL. "
            "Name it with no provider, or as azure:DEPLOYMENT."
        )


def export_variables(named: Named) -> None:
    """Pass the provider's variables from `.env` to its SDK, which reads only the environment."""
    prefixes = INTEGRATIONS[named.provider][1:] if named.is_integration else _ENTRA_VARIABLES
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if name.startswith(prefixes) and value:
            os.environ.setdefault(name, value)
