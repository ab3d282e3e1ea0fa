"""The certificates that our HTTP clients trust."""

import ssl
from functools import cache

import httpx


@cache
def certificates() -> ssl.SSLContext:
    """Loading them costs more than a call on loopback, so all clients share them. It reads the disk."""
    return httpx.create_ssl_context()
