"""Secrets are masked, and ordinary text is not."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphcrew.ingest.readers.credentials import MASK, mask, mask_column
from graphcrew.ingest.readers.formats import read_contents, refusal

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
        ("Authorization: Basic {}", "YW5uOnN3b3JkZmlzaA=="),
        ("- name: DB_PASSWORD\n  value: {}\n- name: HOST", "swordfish"),
        ("password: >-\n  {}\nhost: db", "swordfish"),
        ("PASSWORD_PROD={}", "Tr0ub4dor"),
        ("secret_key_base: {}", RANDOM),
        ("Password for the wifi: {}.", "Tr0ub4dor"),
        ("Password:\n{}\nUser:\nann", "Tr0ub4dor"),
        ("mysql -u ann --password {} fleet", "Tr0ub4dor"),
        ("curl -s -u ann:{} https://example.org", "swordfish"),
        ("CREATE USER ann WITH PASSWORD '{}';", "swordfish"),
        ("CREATE USER ann IDENTIFIED BY '{}';", "swordfish"),
        ("密码：{}，请保管。", "Tr0ub4dor"),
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
        "password_encryption = scram-sha-256\npassword_file: /run/Secrets/db1",
        "Hash the password with Argon2id, and use a private key Curve25519 accepts.",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: db",
        "curl -u ann:$PASSWORD https://example.org",
        "密码：至少八位",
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


PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{KEY_BODY}\n-----END PRIVATE KEY-----\n"


def test_a_file_that_is_a_credential_is_left_out():
    robot = json.dumps({"type": "service_account", "private_key": PRIVATE_KEY}, indent=2)
    for name, content in {"robot.json": robot, "deploy.txt": PRIVATE_KEY}.items():
        found = read_contents(name, content.encode())
        assert found.bodies == []
        assert "credentials" in found.problems[0]
    assert "credentials" in refusal("app/credentials.json", 10)
    assert refusal("tokens.json", 10) is refusal("secrets.md", 10) is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.yaml", "db:\n  host: harbour\n  password: correct swordfish # changed in May\n"),
        ("app.ini", "[db]\nhost = harbour\npassword = swordfish\n"),
        ("app.toml", "[db]\nhost = 'harbour'\nsecret = 'swordfish'\n"),
        ("app.json", '{"db": {"password": "a swordfish!", "host": "harbour"}}'),
        ("app.json", '{"dbPassword": "swordfish", "host": "harbour"}'),
        ("app.xml", "<db><host>harbour</host><password>swordfish</password></db>"),
        ("app.xml", '<db host="harbour" password="swordfish"/>'),
        ("web.xml", '<settings host="harbour"><add key="DbPassword" value="swordfish"/></settings>'),
        ("task.json", '[{"name": "DB_PASSWORD", "value": "swordfish"}, {"name": "harbour"}]'),
        ("app.yaml", "host: harbour\npass: A9swordfish\n"),
        ("app.py", 'HOST = "harbour"\nPASSWORD = "swordfish"\n'),
        ("users.csv", "host,password\nharbour,swordfish\nquay,swordfish\n"),
        ("users.csv", "host,password,port\nharbour,swordfish,22\nquay,swordfish,23\n"),
        ("rows.jsonl", '{"text": "harbour", "password": "swordfish"}'),
        ("notes.md", "---\npassword: swordfish\n---\n# Wi-Fi password: swordfish9\n\nAt the harbour."),
        ("notes.html", "<p>At the harbour, the password is <b>swordfish9</b>.</p>"),
        ("mail.eml", "Subject: harbour\n\nPassword: swordfish\n"),
        ("notes.md", "harbour\n\n" + PRIVATE_KEY.replace(KEY_BODY, "\n".join(["swordfish" * 7] * 200))),
    ],
    ids=lambda value: value[:12],
)
def test_any_other_file_keeps_all_but_its_secret(name, content):
    found = read_contents(name, content.encode())
    assert "harbour" in repr(found.bodies)
    assert "swordfish" not in repr(found)
    assert MASK in found.problems[-1]
