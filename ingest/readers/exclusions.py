"""Code and settings that are no reading matter: credentials, lock files and minified code."""

import re

from .credentials import LEFT_OUT, is_credential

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
_LONGEST_WRITTEN_LINE = 1000


def excluded_by_name(name: str, is_code: bool) -> str | None:
    """`credentials.py` or `tokens.go` is a program about them, but `credentials.yaml` holds them."""
    name = re.sub(r"\.\d+$", "", name.lower())  # A numbered copy holds the same.
    if _KEY_NAME.fullmatch(name) or (not is_code and _SETTINGS_NAME.fullmatch(name)):
        return LEFT_OUT
    if not is_code and _LOCK_NAME.fullmatch(name):
        return _LOCK
    return _MINIFIED if _MINIFIED_NAME.fullmatch(name) else None


def excluded_by_content(data: bytes, is_code: bool) -> str | None:
    if is_credential(data, is_settings=not is_code):
        return LEFT_OUT
    if is_code and sum(n for n in map(len, data.splitlines()) if n > _LONGEST_WRITTEN_LINE) > len(data) * 0.8:
        return _MINIFIED
    return None
