"""A team's folder and access file, and a server of them with a client for each user."""

from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import tomlkit

from graphcrew.access.rules import digest_of
from support.files import write_files
from support.serving import PATIENCE, serving

SALARY = "Odile Varnhagen earns a salary of 918,273 euros."
LEAVE = "Staff get 27 days of leave each year."
ASK_SALARY, ASK_LEAVE = "What salary does Odile Varnhagen earn?", "How many days of leave do staff get?"
FILES = {"handbook/leave.md": f"# Leave\n\n{LEAVE}\n", "hr/pay.md": f"# Pay\n\n{SALARY}\n"}
USERS = {"ann": ["staff", "hr"], "bob": ["staff"], "root": ["admins"]}
GROUPS = {
    "staff": {"read": ["/handbook/"], "write": ["/uploads/staff/"]},
    "hr": {"read": ["/hr/"], "write": ["/uploads/hr/"]},
    "admins": {"admin": True},
}
ACCESS = Path("access.toml")


def write_access(users=(), groups=(), **tables):
    """These in place of the usual ones. A user's token is `token-of-NAME`, and None takes a user away."""
    accounts = {
        name: {"token_sha256": digest_of(f"token-of-{name}"), "groups": own}
        for name, own in (USERS | dict(users)).items()
        if own is not None
    }
    text = tomlkit.dumps({"users": accounts, "groups": GROUPS | dict(groups), **tables})
    ACCESS.write_text(text, encoding="utf-8")
    return ACCESS


def write_team():
    write_files(Path("docs"), FILES)
    return Path("docs")


def client_of(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.AsyncClient(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False)


@asynccontextmanager
async def team(*crews, **options):
    """Has a client for each of `USERS`, and `nobody`, who sends no token."""
    if not ACCESS.exists():
        write_access()
    if not {"docs", "mcp_url"} & options.keys():
        options["docs"] = write_team()
    async with serving(*crews, access=ACCESS, **options) as nobody, AsyncExitStack() as stack:
        clients = {
            name: await stack.enter_async_context(client_of(nobody.url, f"token-of-{name}")) for name in USERS
        }
        yield SimpleNamespace(nobody=nobody, url=nobody.url, **clients)


async def ask(client, query, **fields):
    return (await client.post("/api/runs", json={"query": query, **fields})).json()


async def mcp(client, method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return await client.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"})
