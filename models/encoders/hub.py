"""Finding a small model's files: in a folder, in the Hugging Face cache, or on the hub."""

import io
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...settings import Settings

NONE = "none"
SERVER_PREFIX = "openai:"
WEIGHTS = "model.safetensors"
_NEEDED = ("config.json", "tokenizer.json", WEIGHTS)
_OPTIONAL = (
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_WAIT_SECONDS = 5

Progress = Callable[[str, int, int], None]

_fetching = threading.Lock()
_unreachable: set[str] = set()  # The hub is waited for once in a process, not once for each model.


def local_models(settings: Settings) -> dict[str, str]:
    """The settings that name a model to run on this machine, each with that name."""
    named = {"embedder": settings.embedder, "reranker": settings.reranker}
    return {
        setting: name
        for setting, name in named.items()
        if name.lower() != NONE and not (setting == "embedder" and name.startswith(SERVER_PREFIX))
    }


def notices(settings: Settings, progress: Progress | None = None) -> list[str]:
    """Download the models that are not here yet. One line names those that are still missing."""
    missing = {
        setting: name
        for setting, name in local_models(settings).items()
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
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(name, file) for file in _NEEDED]
    return Path(str(found[0])).parent if all(isinstance(each, str) for each in found) else None


def fetch(setting: str, name: str, progress: Progress | None = None) -> Path | None:
    """The model's folder, downloaded if need be. None when the hub cannot be reached."""
    with _fetching:
        if folder := on_disk(setting, name):
            return folder
        from huggingface_hub import constants

        if constants.ENDPOINT in _unreachable:
            return None
        try:
            _download(setting, name, progress)
        except InputError:
            raise
        except Exception:  # A proxy, a firewall, DNS and a full disk each fail in a way of their own.
            _unreachable.add(constants.ENDPOINT)
        return on_disk(setting, name)


def _download(setting: str, name: str, progress: Progress | None) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        offered = _files_of(name)
    except RepositoryNotFoundError:
        if name == Settings.model_fields[setting].default:
            raise  # A mirror that lacks it is no mistake of the user's.
        raise _no_such(setting, name) from None
    if lacking := [file for file in _NEEDED if file not in offered]:
        raise InputError(f"The {setting} {name} has no {lacking[0]} on the hub. Choose a model that has.")
    # The weights come last, so a download that was cut short is not taken for a whole model.
    for file in (*filter(offered.__contains__, _OPTIONAL), *_NEEDED):
        shown = progress if file == WEIGHTS else _hidden
        hf_hub_download(name, file, tqdm_class=shown and _bar(f"Downloading {name}", shown))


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
        f"The {setting} {name!r} is neither a folder nor a model on the Hugging Face hub. "
        f"Set GRAPHCREW_{setting.upper()} to a name such as OWNER/MODEL, a folder, or none."
    )
