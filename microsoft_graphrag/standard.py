"""`--method standard`: a graph that a model extracts, with GraphRAG's own extractors and prompts."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ..errors import InputError
from ..index.records import Document, Progress, no_progress
from ..models.chat.factory import check_model
from ..models.chat.providers import check_embedding_name, read_name
from ..settings import Settings
from .cache import PaidCache
from .costs import BuildReport, Estimate
from .tables import Tables


def estimate(documents: Sequence[Document], settings: Settings, cache_folder: Path) -> Estimate:
    """What `build_standard` would spend. Calls no model and writes nothing."""
    _check_models(settings)
    from .upstream.pipeline import rehearse

    with closing(PaidCache(cache_folder, writable=False)) as cache:
        return rehearse(documents, settings, cache)


def build_standard(
    documents: Sequence[Document],
    settings: Settings,
    cache_folder: Path,
    max_tokens: int | None = None,
    progress: Progress = no_progress,
) -> tuple[Tables, BuildReport]:
    """Build the tables, paying only for replies that the cache lacks. Call it off any event loop."""
    _check_models(settings)
    from .upstream.pipeline import build

    with closing(PaidCache(cache_folder, writable=True)) as cache:
        built = build(documents, settings, cache, max_tokens, progress)
        cache.drop_unused()
        return built


def _check_models(settings: Settings) -> None:
    if not settings.model:
        raise InputError("The standard method needs a model. Name one with --model or GRAPHCREW_MODEL.")
    for name in filter(None, (settings.model, settings.embedding_model)):
        check_model(name, settings)
    if settings.embedding_model:
        check_embedding_name(read_name(settings.embedding_model, settings))
