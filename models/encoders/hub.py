"""Finding a small model's files: in a folder, in the Hugging Face cache, or on the hub."""

import io
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...settings import (
    DEFAULT_EMBEDDER,
    DEFAULT_RERANKER,
    MULTILINGUAL_EMBEDDER,
    MULTILINGUAL_RERANKER,
    Settings,
)

NONE = "none"
SERVER_PREFIX = "openai:"
WEIGHTS = "model.safetensors"
POOLING = "1_Pooling/config.json"
_NEEDED = ("config.json", "tokenizer.json", WEIGHTS)
_OPTIONAL = ("modules.json", POOLING, "sentence_bert_config.json", "config_sentence_transformers.json")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_WAIT_SECONDS = 5
_MULTILINGUAL = {DEFAULT_EMBEDDER: MULTILINGUAL_EMBEDDER, DEFAULT_RERANKER: MULTILINGUAL_RERANKER}

Progress = Callable[[str, int, int], None]

_fetching = threading.Lock()
_unreachable: set[str] = set()  # The hub is waited for once in a process, not once for each model.


def model_name(settings: Settings, setting: str, multilingual: bool = False) -> str:
    """For text that is not English, a default gives way to a multilingual model. A user's own stays."""
    name: str = getattr(settings, setting)
    return _MULTILINGUAL.get(name, name) if multilingual and settings.language != "en" else name


def local_models(settings: Settings, multilingual: bool = False) -> dict[str, str]:
    """The settings that name a model to run on this machine, each with that name."""
    named = {setting: model_name(settings, setting, multilingual) for setting in ("embedder", "reranker")}
    return {
        setting: name
        for setting, name in named.items()
        if name.lower() != NONE and not (setting == "embedder" and name.startswith(SERVER_PREFIX))
    }


def notices(settings: Settings, progress: Progress | None = None, multilingual: bool = False) -> list[str]:
    """Download the models that are not here yet. One line names those that are still missing."""
    missing = {
        setting: name
        for setting, name in local_models(settings, multilingual).items()
        if fetch(setting, name, progress) is None
    }
    if not missing:
        return []
    names = " and ".join(f"the {setting} {name}" for setting, name in missing.items())
    variables = " and ".join(f"GRAPHCREW_{setting.upper()}" for setting in missing)
    return [
        f"Could not download {names} from the Hugging Face hub, so search and quotes are weaker. "
        f"Run this again when online, or set {variables} to a model's folder (or to none)."
    ]


def on_disk(setting: str, name: str) -> Path | None:
    """The model's folder, if it needs no download."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if lacking := [file for file in _NEEDED if not (folder / file).is_file()]:
            raise InputError(f"The {setting} folder {name} has no {lacking[0]}. Copy the whole model there.")
        return folder
    if not _HUB_NAME.fullmatch(name):
        raise _no_such(setting, name)
    # Another program may have fetched only an embedder's weights, and not the files that say how to use them.
    return _cached(name, _NEEDED, _OPTIONAL if setting == "embedder" else ())


def _cached(name: str, needed: Sequence[str], if_offered: Sequence[str] = ()) -> Path | None:
    """The cache also records which files a model is known to lack."""
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(name, file) for file in needed]
    is_known = all(try_to_load_from_cache(name, file) is not None for file in if_offered)
    return Path(str(found[0])).parent if is_known and all(isinstance(each, str) for each in found) else None


def fetch(setting: str, name: str, progress: Progress | None = None) -> Path | None:
    """The model's folder, downloaded if need be. None when the hub cannot be reached."""
    with _fetching:
        if folder := on_disk(setting, name):
            return folder
        from huggingface_hub import constants

        if constants.ENDPOINT not in _unreachable:
            try:
                return _download(setting, name, progress)
            except InputError:
                raise
            except Exception:  # A proxy, a firewall, DNS and a full disk each fail in a way of their own.
                _unreachable.add(constants.ENDPOINT)
        return _cached(name, (*_NEEDED, POOLING))


def _download(setting: str, name: str, progress: Progress | None) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError

    try:
        offered = _files_of(name)
        if lacking := [file for file in _NEEDED if file not in offered]:
            raise InputError(f"The {setting} {name} has no {lacking[0]} on the hub. Choose a model that has.")
        # The weights come last, so a download that was cut short is not taken for a whole model.
        for file in (*filter(offered.__contains__, _OPTIONAL), *_NEEDED):
            shown = progress if file == WEIGHTS else _hidden
            path = hf_hub_download(name, file, tqdm_class=shown and _bar(f"Downloading {name}", shown))
    except GatedRepoError:
        raise InputError(
            f"The {setting} {name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then set HF_TOKEN or run: hf auth login"
        ) from None
    except RepositoryNotFoundError:
        if name == Settings.model_fields[setting].default or name in _MULTILINGUAL.values():
            raise  # A mirror that lacks it is no mistake of the user's.
        raise _no_such(setting, name) from None
    folder = Path(path).parent
    for file in set(_OPTIONAL) - offered:
        # As the hub's client notes a file that it asked for in vain.
        note = folder.parents[1] / ".no_exist" / folder.name / file
        with suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.touch()
    return folder


def _files_of(name: str) -> set[str]:
    """Asked in a thread, since a request's timeout does not cover a name look-up that hangs."""
    from huggingface_hub import model_info

    reply: Future[set[str]] = Future()

    def ask() -> None:
        try:
            siblings = model_info(name, timeout=_WAIT_SECONDS).siblings
            reply.set_result({file.rfilename for file in siblings or ()})
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return reply.result(_WAIT_SECONDS)


def _hidden(stage: str, done: int, total: int) -> None:
    pass


def _bar(stage: str, progress: Progress) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            progress(stage, int(self.n), int(self.total or 0))

    return Bar


def _no_such(setting: str, name: str) -> InputError:
    return InputError(
        f"The {setting} {name!r} is neither a folder nor a model on the Hugging Face hub (a private one "
        f"needs HF_TOKEN). "
        f"Set GRAPHCREW_{setting.upper()} to a name such as OWNER/MODEL, a folder, or none."
    )
