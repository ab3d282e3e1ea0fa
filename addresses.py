"""Where documents are: a path on this machine, or any URL that fsspec opens."""

import os
import re
from pathlib import Path

from .errors import InputError

Source = Path | str

_URL = re.compile(r"(?:\w+::)*([A-Za-z][\w+.-]+)://")
# GitHub's form is github://owner:repository@commit, and a web address may have a token as its user.
_CREDENTIAL = re.compile(r"(?<!github)://[^/@]*:.*@|https?://[^/]*@|\?", re.I | re.S)


def as_source(given: str | os.PathLike[str]) -> Source:
    """A URL stays a string. One with a credential is refused, since addresses are stored and shown."""
    text = os.fspath(given).removeprefix("file://")
    if not (url := _URL.match(text)):
        return Path(text).expanduser()
    if _CREDENTIAL.search(text):
        raise InputError(
            f"A source's {url[1]}:// address can't hold a password, a token or a query, because it is stored "
            f"and shown. Give those in variables such as FSSPEC_{url[1].upper()}_PASSWORD, "
            "or in the service's usual ones"
        )
    return url[0] + text[url.end() :].rstrip("/")


def address(source: Source) -> str:
    """The same whichever folder one works in."""
    return source if isinstance(source, str) else str(source.resolve())
