"""Folders and files behind an fsspec URL. Whatever goes wrong with one is an `OSError`."""

import errno
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..errors import InputError, install_command
from .readers.credentials import mask

# These list all that is under a prefix in one go. In others `find` passes over a folder that fails.
_OBJECT_STORES = ("s3://", "s3a://", "gs://", "gcs://", "az://", "abfs://")
# Back ends have their own names for what changes with a file's content. The surest come first.
_TAGS = ("ETag", "etag", "generation", "md5Hash", "blob_id", "sha", "CRC")
_TIMES = ("LastModified", "last_modified", "Last-Modified", "mtime", "modify", "modificationTime", "created")


class Entry(NamedTuple):
    """As much of an `os.DirEntry` as a walk needs. `path` is its URL."""

    name: str
    path: str
    info: dict[str, Any]

    def is_dir(self) -> bool:
        return bool(self.info["type"] == "directory")

    def is_symlink(self) -> bool:
        return bool(self.info["type"] == "link" or self.info.get("islink"))

    @property
    def size(self) -> int:
        return int(self.info.get("size") or 0)

    @property
    def tag(self) -> str:
        """With nothing to go by it is new each time, so the file is read again."""
        known = (self.info[key] for key in (*_TAGS, *_TIMES) if self.info.get(key))
        return f"{self.size}:{next(known, None) or uuid.uuid4()}"


class Tree:
    """What is at a URL now."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._folders: dict[str, dict[str, Any]] | None = None
        with _as_os_error():
            self._system, self._root = _open(url)
            self._system.invalidate_cache()
            self.top = Entry(name_in(url), url, self._system.info(self._root))

    def entries(self, folder: str) -> list[Entry]:
        """Those of a folder, which is named from the top, as in "" or "hr/"."""
        with _as_os_error():
            found = self._at_once()[folder] if self._url.startswith(_OBJECT_STORES) else self._one(folder)
        return [Entry(name, join(self._url, folder + name), info) for name, info in found.items() if name]

    def _one(self, folder: str) -> dict[str, Any]:
        path = f"{self._root.rstrip('/')}/{folder}".rstrip("/") if self._root else folder.rstrip("/")
        found = {info["name"].rstrip("/"): info for info in self._system.ls(path or self._root, detail=True)}
        return {name.rpartition("/")[2]: info for name, info in found.items() if name != path}

    def _at_once(self) -> dict[str, dict[str, Any]]:
        if self._folders is None:
            folders: dict[str, dict[str, Any]] = defaultdict(dict)
            for path, info in self._system.find(self._root, detail=True).items():
                *above, name = path[len(self._root) + 1 :].split("/")
                prefix = ""
                for part in above:
                    folders[prefix][part] = {"type": "directory"}
                    prefix += f"{part}/"
                folders[prefix].setdefault(name, info)
            self._folders = folders
        return self._folders


def name_in(url: str) -> str:
    return parts_of(url)[-1]


def parts_of(url: str) -> list[str]:
    """Its host and folders. In a chain such as zip://docs::s3://bucket/a.zip, the outermost come first."""
    links = (link.rpartition("://")[2] for link in reversed(url.split("::")) if "://" in link)
    return [part for link in links for part in link.split("/") if part] or ["root"]


def join(url: str, name: str) -> str:
    links = url.split("::")
    at = next(place for place, link in enumerate(links) if "://" in link)
    links[at] += name if links[at].endswith("://") else f"/{name}"
    return "::".join(links)


def read(url: str) -> bytes:
    with _as_os_error():
        system, path = _open(url)
        return bytes(system.cat_file(path))


def _open(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    try:
        system, path = url_to_fs(url)
    except ImportError as error:
        fix = f"Install it: {install_command('s3')}" if "s3://" in url else f"{error}."
        raise InputError(f"Reading {url} needs another package. {fix}") from None
    except ValueError as error:
        raise InputError(f"{url} is no address that fsspec opens ({_cause(error)}). Check it.") from None
    return system, path


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Each back end raises its own client's errors."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        codes: dict[type, int] = {FileNotFoundError: errno.ENOENT, PermissionError: errno.EACCES}
        raise OSError(codes.get(type(error), errno.EIO), _cause(error)) from None


def _cause(error: Exception) -> str:
    return mask(" ".join(f"{type(error).__name__}: {error}".split()))[:200]
