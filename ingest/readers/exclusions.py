"""Code and settings that are no reading matter: secrets, lock files, minified code, and what Git ignores."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .decoding import decode

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_SECRET = "It seems to hold keys or credentials, which are never indexed."
_MINIFIED = "It is minified code. Index its source."
_LOCK = "It is a lock file, which a tool wrote."

_KEY_NAME = re.compile(
    r"id_(?:rsa|dsa|ecdsa|ed25519).*|.*\.(?:pem|p8|p12|pfx|ppk|jks|keystore|kdbx|env|tfvars|tfstate)"
    r"|secrets\.\w+|authorized_keys|known_hosts|kubeconfig.*|_?netrc|(?:ht)?passwd|shadow"
    r"|pgpass.*|wp-config\.php|pypirc|npmrc"
)
_SETTINGS_NAME = re.compile(
    r"(?:.*[._-])?(?:secrets?|credentials?|creds|passwords?|tokens?|(?:api|private|secret|access)[_-]?keys?|vault)"
    r"(?:\.[\w.]+)?|(?:.*[._-])?key|client_secret.*|env"
)
_LOCK_NAME = re.compile(r".*[.-]lock(?:\.\w+)?|pylock\..*|go\.sum|shrinkwrap\.yaml")
_MINIFIED_NAME = re.compile(r".*[.-](?:min|bundle)\.(?:[cm]?js|css)|.*\.(?:js|css)\.map")
# A key's first line with its body after it: code that only names the line holds no key.
_PRIVATE_KEY = re.compile(
    rb"PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn])+(?:[A-Za-z0-9+/]{16}|[A-Z][\w-]+: )|PuTTY-User-Key-File-\d:"
    rb"|AGE-SECRET-KEY-1[A-Z0-9]{20}"
)
# The keys of AWS, GitHub, GitLab, Slack, Stripe, Hugging Face and model providers.
_TOKEN = re.compile(
    rb"(?:\b(?:gh[pousr]_|github_pat_|glpat-|xox[abps]-|[sr]k_live_|hf_|sk-)|(?i:aws_secret_access_key)\W{1,5})"
    rb"([\w/+-]{20,200})"
)
_CREDENTIALS = re.compile(
    rb"^kind: *[\"']?Secret[\"']?\s*$|^[ \t]*(?:client-key-data:|aws_secret_access_key *[=:]) *[\w/+]{16}",
    re.M | re.I,
)
_LONGEST_WRITTEN_LINE = 1000


def excluded_by_name(name: str, is_code: bool) -> str | None:
    """`credentials.py` or `tokens.go` is a program about them, but `credentials.yaml` holds them."""
    name = re.sub(r"\.\d+$", "", name.lower())  # A numbered copy holds the same.
    if _KEY_NAME.fullmatch(name) or (not is_code and _SETTINGS_NAME.fullmatch(name)):
        return _SECRET
    if not is_code and _LOCK_NAME.fullmatch(name):
        return _LOCK
    return _MINIFIED if _MINIFIED_NAME.fullmatch(name) else None


def excluded_by_content(data: bytes, is_code: bool) -> str | None:
    if (
        _PRIVATE_KEY.search(data)
        or any(map(_is_random, _TOKEN.findall(data)))
        or (not is_code and _CREDENTIALS.search(data))
    ):
        return _SECRET
    if is_code and sum(n for n in map(len, data.splitlines()) if n > _LONGEST_WRITTEN_LINE) > len(data) * 0.8:
        return _MINIFIED
    return None


def _is_random(token: bytes) -> bool:
    """As a real key is, and a name or a placeholder is not."""
    kinds = (rb"[a-z]", rb"[A-Z]", rb"[0-9]")
    return all(len(re.findall(kind, token)) > 1 for kind in kinds) and b"EXAMPLE" not in token


class Ignored(NamedTuple):
    """The .gitignore files in force in a folder, nearest first, each after its own folder's name."""

    files: tuple[tuple[str, "GitIgnoreSpec"], ...] = ()
    everything: bool = False

    def with_file(self, path: Path, folder: str) -> "Ignored":
        from pathspec import GitIgnoreSpec

        lines = []
        with suppress(OSError):
            for line in decode(path.read_bytes()).split("\n"):
                # Git too passes over a pattern that it can't read.
                with suppress(ValueError, re.error):
                    GitIgnoreSpec.from_lines([line])
                    lines.append(line)
        return self._replace(files=((folder, GitIgnoreSpec.from_lines(lines)), *self.files))

    def inside(self, folder: str) -> "Ignored":
        return self._replace(everything=self.names(folder))

    def names(self, name: str) -> bool:
        verdicts = (spec.check_file(name.removeprefix(folder)).include for folder, spec in self.files)
        return self.everything or next((verdict for verdict in verdicts if verdict is not None), False)
