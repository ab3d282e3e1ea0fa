"""Secrets are masked, and ordinary text is not."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphcrew.ingest.readers.credentials import MASK, mask, mask_column

RANDOM = "a1Bc" * 9
KEY_BODY = "\n".join(["MIIEvQIBADANBgkq" + "hk3G" * 12] * 3) + "\nQx9z=="


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("password: {}", "swordfish"),
        ("Host: db; Password: {}; Port: 5432", "Tr0ub4dor&3"),
        ("**Password:** {}", "SuperSecret123"),
        ("The password for the guest network is {}. Ask Ann.", "harbour-2031"),
        ("The password is `{}`.", "swordfish"),
        ('connect(user="ann", password="{}")', "correct horse"),
        ('{{"apiKey": "{}", "region": "north"}}', "swordfish"),
        ("export DB_PASSWORD={}\nrun", "swordfish"),
        ("Server=db;Pwd={};Database=fleet", "Tr0ub4dor"),
        ("<password>{}</password>", "Tr0ub4dor"),
        ("Open postgresql://ann:{}@db/fleet today", "p@ss!word"),
        ("Authorization: Bearer {}", RANDOM),
        ("İİİ token = {}", RANDOM),
        ("Use {} for the build.", "ghp_" + RANDOM),
        ("Use {} for the build.", "sk-ant-api03-" + RANDOM),
        ("Use {} for the build.", "AKIA" + "Q3EG" * 4),
        ("Use {} for the build.", "xoxb-1234567890-1234567890-" + RANDOM),
        ("| Password | {} |\n| Host | db |", "Tr0ub4dor"),
        ("| user | password |\n|---|---|\n| ann | {} |", "swordfish"),
        ("Ours:\n-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\nKeep it.", KEY_BODY),
        ('"-----BEGIN PRIVATE KEY-----\\n{}\\n-----END PRIVATE KEY-----"', KEY_BODY.replace("\n", "\\n")),
    ],
)
def test_a_secret_is_masked_and_the_rest_is_kept(text, secret):
    assert mask(text.format(secret)) == text.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "Password: must be at least 12 characters.",
        "A good password is 12-character or longer. The password is changed monthly.",
        "Password: required",
        "The secret: patience",
        "Secretary: Ann2",
        "password_min_length: 1200",
        "def log_in(password: str, api_key=None): password = read(api_key)",
        "password: ${DB_PASSWORD}\napi_key: <your key>\nOPENAI_API_KEY=sk-...",
        "export KEY=sk-your-key-goes-right-here-1",
        'if line == "-----BEGIN PRIVATE KEY-----": pass',
        "postgresql://user:password@host/db and https://example.org:8080/a@b",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, token: ERC20, the risk-adjusted-return-2031-Q1",
        "| Password | Required |\n| Email | Optional |",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_a_table_loses_its_passwords_and_tokens_but_no_figure():
    assert mask_column("DB Password", ["swordfish", "", "1234"]) == [MASK, "", MASK]
    assert mask_column("Token", ["12", RANDOM]) == ["12", MASK]
    assert mask_column("Notes", ["password:", "late", f"use ghp_{RANDOM}"]) == [
        "password:",
        "late",
        f"use {MASK}",
    ]


PIECES = [
    "password",
    ": ",
    "=",
    '"',
    "\n",
    "|",
    " ",
    "x9!y",
    "://a:",
    "@",
    "PRIVATE KEY-----",
    RANDOM,
    "ghp_",
]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=5))
def test_masking_never_moves_text_from_one_cell_to_another(cells):
    for cell, safe in zip(cells, mask_column("notes", cells), strict=True):
        assert all(part in cell for part in safe.split(MASK))
        assert cell.startswith(safe.split(MASK)[0]) and cell.endswith(safe.split(MASK)[-1])
