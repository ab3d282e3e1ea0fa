"""A real OpenID Connect provider on loopback."""

from contextlib import contextmanager

from oidc_provider_mock import User, run_server_in_thread

from support.team import write_access

PEOPLE = [
    User(sub="ann", claims={"email": "ann@example.org", "groups": ["staff", "hr", "choir"]}),
    User(sub="bob", claims={"email": "bob@example.org", "realm": {"roles": ["hr"]}, "groups": "staff"}),
    User(sub="eve", claims={"email": "eve@example.org"}),
]


@contextmanager
def provider(port=0, **options):
    """Its issuer. Each has a new key."""
    with run_server_in_thread(port, user_claims=PEOPLE, **options) as server:
        yield f"http://127.0.0.1:{server.server_port}"
    server.server_close()


def trust(issuer, monkeypatch, **fields):
    monkeypatch.setenv("CLIENT_SECRET", "the-secret")
    write_access(oidc={"issuer": issuer, "client_id": "crew", "client_secret_env": "CLIENT_SECRET"} | fields)
