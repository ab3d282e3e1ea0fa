"""Settings from a flag, the environment, `.env` or `graphcrew.toml`, in that order."""

import hashlib
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv import dotenv_values
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    SkipValidation,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from .addresses import Source, as_source
from .errors import InputError

CONFIG_FILE = "graphcrew.toml"
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
# They take the place of those two for documents or a question in another language than English.
MULTILINGUAL_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
DEFAULT_ENTITY_MODEL = "dslim/distilbert-NER"
SOURCE_FIELDS = ("docs", "index", "mcp_url")


class DatabaseUrl(SecretStr):
    """An index in PostgreSQL. As text it has no password, which PGPASSWORD or ~/.pgpass can then give."""

    _SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?:/+", re.IGNORECASE)
    _PASSWORD = re.compile(r"^(postgresql://[^:@/]*):(.*)(?=@)|([?&])(?:ssl)?password=([^&]*)&?", re.DOTALL)

    def __init__(self, url: str) -> None:
        super().__init__(self._SCHEME.sub("postgresql://", url.strip(), count=1))

    @classmethod
    def is_one(cls, text: str) -> bool:
        return cls._SCHEME.match(text.strip()) is not None

    def without_password(self, message: str) -> str:
        for found in self._PASSWORD.finditer(self.get_secret_value()):
            # With a stray @ or / in it, libpq takes its parts for a host's name.
            for part in filter(None, re.split("[@/:?]", found[2] or found[4] or "")):
                message = re.sub(rf"(?<![^\W_]){re.escape(part)}(?![^\W_])", "***", message)
        return message

    def _display(self) -> str:
        return self._PASSWORD.sub(lambda found: found[1] or found[3], self.get_secret_value()).rstrip("?&")


class AgentSettings(BaseModel):
    """An `[agents.NAME]` table: a built-in agent's own model or instructions."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    instructions: str | None = None


def _usual(variable: str, default: Any = None) -> Any:
    """A field read from a variable that other tools use too, so without our prefix."""
    return Field(default, validation_alias=variable)


def _default_home() -> Path:
    """In the working folder, unless that is a Microsoft GraphRAG index, which is never written to."""
    home, project = Path(".graphcrew"), Path("settings.yaml")
    is_foreign = any(Path(folder, "entities.parquet").is_file() for folder in (".", "output")) or (
        project.is_file() and b"extract_graph" in project.read_bytes()
    )
    if home.exists() or not is_foreign:
        return home
    here = Path.cwd()
    return Path.home() / home / "projects" / f"{here.name}-{hashlib.sha256(bytes(here)).hexdigest()[:10]}"


class Settings(BaseSettings):
    """Every setting. Use `Settings.load`, which turns mistakes into one-line errors."""

    model_config = SettingsConfigDict(
        env_prefix="GRAPHCREW_",
        env_file=".env",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        frozen=True,
        validate_by_name=True,
    )

    home: Path = Field(default_factory=_default_home)
    docs: Annotated[SkipValidation[Source | tuple[Source, ...] | None], NoDecode] = None
    index: SkipValidation[Path | DatabaseUrl | None] = None
    mcp_url: str | None = None
    default_docs: Path | None = Field(None, description="The docs of a bare graph that is given no source.")
    include: list[str] = []
    exclude: list[str] = []
    ignore: bool | None = Field(
        None, description="Whether to obey .gitignore. Unset: as the index did, or yes."
    )
    language: str | None = Field(
        None, description="Of all the documents, such as de, or auto. Unset: as the index did, or auto."
    )
    engine: Literal["graphcrew", "graphrag"] = "graphcrew"

    model: str | None = None
    embedding_model: str | None = None
    embedder: str = Field(DEFAULT_EMBEDDER, description="A hub name, a folder, openai:NAME or none.")
    reranker: str = Field(DEFAULT_RERANKER, description="A hub name, a folder or none.")
    entity_model: str = Field(DEFAULT_ENTITY_MODEL, description="A hub name, a folder or none.")
    agents: dict[str, AgentSettings] = {}
    context_tokens: int = Field(12_000, ge=500)
    survey_tokens: int = Field(250_000, ge=0, description="The most that a survey may cost unasked.")
    output_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    model_timeout: float = Field(120, gt=0)
    model_streaming: bool = True
    model_retries: int = Field(3, ge=0)
    model_concurrency: int = Field(8, ge=1)
    step_retries: int = Field(1, ge=0)
    mcp_timeout: float = Field(60, gt=0)

    database_url: SecretStr | None = None
    temporal: str | None = None
    temporal_queue: str = "graphcrew"
    token: SecretStr | None = None
    allowed_hosts: list[str] = []
    allow_uploads: bool = False
    max_upload_mb: int = Field(100, ge=1)
    watch: bool = False
    max_runs: int = Field(128, ge=1, description="The most runs that one server has in flight.")

    openai_api_key: SecretStr | None = _usual("OPENAI_API_KEY")
    openai_base_url: str | None = _usual("OPENAI_BASE_URL")
    azure_openai_api_key: SecretStr | None = _usual("AZURE_OPENAI_API_KEY")
    azure_openai_ad_token: SecretStr | None = _usual("AZURE_OPENAI_AD_TOKEN")
    azure_openai_endpoint: str | None = _usual("AZURE_OPENAI_ENDPOINT")
    azure_openai_api_version: str = _usual("AZURE_OPENAI_API_VERSION", "2025-04-01-preview")

    @property
    def sources(self) -> list[Source]:
        """The folders, files and URLs of `docs`, which holds one or several."""
        return [self.docs] if isinstance(self.docs, Path | str) else list(self.docs or ())

    @field_validator("docs", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if isinstance(given, str) and given.startswith('["'):
            given = json.loads(given)
        each = given if isinstance(given, list | tuple) else [] if given is None else [given]
        if not all(isinstance(path, str | os.PathLike) for path in each):
            raise ValueError("give a path or a list of paths. Documents in memory go to add_documents")
        paths = tuple(dict.fromkeys(as_source(cls._refuse_blank(path)) for path in each))
        return paths[0] if len(paths) == 1 else paths or None

    @field_validator("index", mode="before")
    @classmethod
    def _folder_or_database(cls, given: Any) -> Any:
        if given is None or isinstance(given, DatabaseUrl):
            return given
        if not isinstance(given, str | os.PathLike):
            raise ValueError("give a folder or a postgresql:// URL")
        if DatabaseUrl.is_one(text := os.fspath(cls._refuse_blank(given))):
            return DatabaseUrl(text)
        if "://" in text:
            raise ValueError(
                "an index is a folder or a postgresql:// URL. Other URLs can be sources, in docs"
            )
        return Path(text).expanduser()

    @field_validator("home", mode="before")
    @classmethod
    def _refuse_blank(cls, path: Any) -> Any:
        # It would mean the working folder, so a variable left unset in a script would index all of that.
        if isinstance(path, str) and not path.strip():
            raise ValueError("the path is empty")
        return path

    @field_validator("language")
    @classmethod
    def _language_code(cls, given: str | None) -> str | None:
        if given is None:
            return None
        if not (code := re.fullmatch(r"(auto|[a-z]{2})(?:[-_][\w.-]+)?", given.strip().lower())):
            raise ValueError("give a two-letter ISO 639-1 code, such as en or de, or auto")
        return code[1]

    @field_validator("home")
    @classmethod
    def _expand_user(cls, path: Path) -> Path:
        return path.expanduser()

    @model_validator(mode="before")
    @classmethod
    def _fit_ollama(cls, values: dict[str, Any]) -> dict[str, Any]:
        # Ollama's window is 4,096 tokens unless raised, and it cuts a longer prompt without saying so.
        address = values.get("openai_base_url") or values.get("OPENAI_BASE_URL") or ""
        return {"context_tokens": 3_000, **values} if ":11434" in address else values

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        layers = [init_settings(), env_settings(), dotenv_settings(), _read_config_file()]
        # The source is one choice: `--index` must not be mixed with a GRAPHCREW_DOCS set for other work.
        chosen = False
        for layer in layers:
            if chosen:
                for name in SOURCE_FIELDS:
                    layer.pop(name, None)
            chosen = chosen or any(name in layer for name in SOURCE_FIELDS)
        return tuple(InitSettingsSource(settings_cls, layer) for layer in layers)

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        """Read all settings. A flag that is None or empty counts as not given."""
        given = {name: value for name, value in flags.items() if value not in (None, (), [])}
        _refuse_unknown(given, "the arguments")
        try:
            return cls(**given)
        except InputError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(map(str, first["loc"]))
            raise InputError(
                f"The setting {name} is wrong: {first['msg'].removeprefix('Value error, ')}. "
                f"Correct it in the flag, the environment, .env or {CONFIG_FILE}."
            ) from None
        except UnicodeError:
            raise InputError("The file .env is not UTF-8. Save it as UTF-8.") from None
        except ValueError as error:
            raise InputError(f'A setting is wrong: {error}. Write a list as JSON: ["a", "b"].') from None


def export_tracing_variables() -> None:
    """Pass LangSmith's variables from `.env` to its SDK, which reads only the environment."""
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if name.startswith("LANGSMITH_") and value:
            os.environ.setdefault(name, value)


def _read_config_file() -> dict[str, Any]:
    path = Path(CONFIG_FILE)
    if not path.is_file():
        return {}
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{CONFIG_FILE} is not valid UTF-8 TOML: {error}. Correct the file.") from None
    _refuse_unknown(values, CONFIG_FILE)
    return values


def _refuse_unknown(values: dict[str, Any], place: str) -> None:
    for name in values.keys() - Settings.model_fields.keys():
        raise InputError(f"Unknown setting '{name}' in {place}. Use: {', '.join(Settings.model_fields)}.")
