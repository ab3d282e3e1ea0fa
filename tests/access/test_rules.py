"""The access file: what it grants, what is wrong with it, and `graphcrew users`."""

import json
from pathlib import Path

import pytest

from graphcrew import InputError
from graphcrew.access.rules import Rules, digest_of
from support.forked import finished
from support.team import ACCESS, write_team

FILES = [
    "hr/a.md",
    "HR/a.md",
    "old/hr/a.md",
    "hr-2/a.md",
    "a.md",
    "hr/x [1]/a.md",
    "hr/x 1/a.md",
    "é/\n/a.md",
]
HASH = digest_of("a token")


def reader(*lists):
    text = "".join(f"[groups.g{at}]\nread = {json.dumps(each)}\n" for at, each in enumerate(lists))
    rules = Rules.parse(text.encode(), ACCESS)
    return rules.member("ann", "ann", rules.groups)


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ([], []),
        ([[]], []),
        ([["!/hr/"]], []),
        ([["hr/"]], ["hr/a.md", "hr/x [1]/a.md", "hr/x 1/a.md"]),
        ([["/hr"]], ["hr/a.md", "hr/x [1]/a.md", "hr/x 1/a.md"]),
        ([["*.md"]], ["a.md"]),
        ([["/hr/", "!/hr/x [1]/"]], ["hr/a.md", "hr/x 1/a.md"]),
        ([["/hr/", "!/hr/x*/"], ["/hr/x 1/"]], ["hr/a.md", "hr/x 1/a.md"]),
        ([["/", "!**/a.md"]], []),
        ([["/e\u0301/"]], ["é/\n/a.md"]),
        ([["/"]], FILES),
    ],
)
def test_patterns_begin_at_the_root_and_match_case(lists, expected):
    assert [name for name, may in zip(FILES, reader(*lists).may_read(FILES), strict=True) if may] == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[users", "TOML"),
        ('[groups.a]\nreed = ["/"]', "groups.a.reed"),
        ('[groups.a]\nread = "/hr/"', "groups.a.read"),
        ('[groups.a]\nadmin = "false"', "groups.a.admin"),
        ('[groups.a]\nread = [""]', "not a pattern"),
        ("[groups.a]\nread = ['/', '!hr\\old']", "forward slashes"),
        ('[users.ann]\ntoken_sha256 = "plain"', "SHA-256"),
        (f'[users.ann]\ntoken_sha256 = "{digest_of("")}"', "SHA-256"),
        (f'[users.ann]\ntoken_sha256 = "{HASH}"\ngroups = ["stuff"]', "stuff"),
        (f'[users.ann]\ntoken_sha256 = "{HASH}"\n[users.bob]\ntoken_sha256 = "{HASH}"', "same token"),
        (f'[users."oidc:1"]\ntoken_sha256 = "{HASH}"', "name"),
        ('[oidc]\nissuer = "http://example.com"\nclient_id = "a"', "https"),
    ],
)
def test_a_wrong_file_names_its_fault(text, named):
    with pytest.raises(InputError, match=named):
        Rules.parse(text.encode(), ACCESS)


async def test_users_are_added_shown_and_revoked():
    ACCESS.write_bytes(
        b'\xef\xbb\xbf# Our rules.\r\n[groups.staff]\r\nread = ["/handbook/", "/Minutes/"]\r\n'
    )
    _, token, said = await finished("users", "add", "bob", "--group", "staff", "--group", "new")
    stored = ACCESS.read_text(encoding="utf-8")
    assert digest_of(token.strip()) in stored and token.strip() not in stored and "# Our rules." in stored
    assert "new" in said

    _, printed, said = await finished("users", "show", "bob", "--docs", write_team(), "--json")
    assert json.loads(printed)["documents"] == ["handbook/leave.md"]
    assert "/Minutes/" in said and "/handbook/" not in said

    assert (await finished("users", "add", "bob"))[0] == 2
    assert (await finished("users", "list"))[1] == "bob: in staff, new; reads /Minutes/, /handbook/\n"
    assert (await finished("users", "revoke", "bob"))[0] == 0
    assert json.loads((await finished("users", "list", "--json"))[1]) == []


@pytest.mark.parametrize("command", ["serve", "mcp"])
async def test_a_wrong_file_stops_a_server_from_starting(command):
    Path("wrong.toml").write_text("[group.staff]\n")
    code, _, said = await finished(command, "--docs", write_team(), "--port", "0", "--access", "wrong.toml")
    assert code == 2 and "wrong.toml is wrong at group" in said
