"""Which files of a folder are read."""

import os
import sys

import pytest

from graphcrew.ingest.listing import list_files
from graphcrew.ingest.readers.formats import MAX_FILE_BYTES
from support.files import write_files

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names of any bytes")


def listed(folder, include=(), exclude=()):
    listing = list_files(folder, include, exclude, lambda path: False)
    return [file.name for file in listing.files], listing.skipped


def test_hidden_folders_and_lock_files_are_left_out_and_other_kinds_are_named(tmp_path):
    names = ["a/Café menu.MD", ".git/x.md", "~$plan.docx", "node_modules/x.md", "old.doc", "huge.txt"]
    write_files(tmp_path, dict.fromkeys(names, "Words"))
    os.truncate(tmp_path / "huge.txt", MAX_FILE_BYTES + 1)
    files, skipped = listed(tmp_path)
    assert files == ["a/Café menu.MD"]
    assert list(skipped) == ["huge.txt", "old.doc"]
    assert "200 MB" in skipped["huge.txt"]
    assert "Save it as .docx" in skipped["old.doc"]


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["*.pdf"], [], ["drafts/c.PDF"]),
        (["drafts"], ["*.pdf"], ["drafts/b.md"]),
        ([], ["drafts/"], ["a.md"]),
        (["**/*.md"], ["./drafts/**"], ["a.md"]),
        ([], ["*.md", "!a.md"], ["a.md", "drafts/c.PDF"]),
    ],
)
def test_patterns_work_as_in_gitignore(tmp_path, include, exclude, expected):
    write_files(tmp_path, dict.fromkeys(["a.md", "drafts/b.md", "drafts/c.PDF"], "Words"))
    assert listed(tmp_path, include, exclude) == (expected, {})


@posix
def test_links_are_followed_but_never_round_a_loop(tmp_path):
    write_files(tmp_path, dict.fromkeys(["docs/real/a.md", "elsewhere/b.md", "private.md"], "Words"))
    docs = tmp_path / "docs"
    links = {"alias": "real", "real/up": "..", "above": "..", "self": "self", "more": "../elsewhere"}
    for link, target in {**links, "gone.md": "nowhere"}.items():
        (docs / link).symlink_to(target)
    files, skipped = listed(docs)
    assert files == ["more/b.md", "real/a.md"]
    assert list(skipped) == ["gone.md"]


@posix
def test_a_pipe_is_not_opened_and_a_name_in_a_legacy_encoding_is_kept(tmp_path):
    os.mkfifo(tmp_path / "pipe.txt")
    write_files(tmp_path, {os.fsdecode(b"caf\xe9.md"): "Words"})
    assert listed(tmp_path) == (["caf\\xe9.md"], {"pipe.txt": "It is not a regular file."})


def test_keys_lock_files_and_minified_code_are_named_and_documents_of_like_names_stay(tmp_path):
    left_out = ["id_rsa", "server.pem", "credentials", "db-secrets.yaml", "prod.env", "secrets.py"]
    left_out += ["pnpm-lock.yaml", "uv.lock", "app.min.js"]
    kept = [
        "LICENSE",
        "credentials.json",
        "credentials.py",
        "file_lock.go",
        "package-lock.json",
        "secrets.md",
    ]
    files, skipped = listed(write_files(tmp_path, dict.fromkeys(left_out + kept, "Words")))
    assert (files, sorted(skipped)) == (kept, sorted(left_out))
    assert "credentials" in skipped["id_rsa"]
    assert "lock file" in skipped["uv.lock"]


def test_gitignore_files_leave_out_code_but_no_documents(tmp_path):
    names = ["build/out.py", "build/keep.py", "build/notes.md", "a.gen.py", "a.py", "local.yaml"]
    names += ["app/b.gen.py", "app/c.gen.py", "app/local.yaml", "app/deep/local.yaml"]
    rules = {".gitignore": "build/\r\n*.gen.py\r\n\\\r\n", "app/.gitignore": "!b.gen.py\n/local.yaml\n"}
    write_files(tmp_path, dict.fromkeys(names, "Words") | rules | {"build/.gitignore": "!keep.py"})
    kept = ["a.py", "app/b.gen.py", "app/deep/local.yaml", "build/notes.md", "local.yaml"]
    assert listed(tmp_path) == (kept, {})
