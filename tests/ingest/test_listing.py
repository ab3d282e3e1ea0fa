"""Which files of a folder are read."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from graphcrew.ingest.listing import Choice, list_files
from graphcrew.ingest.readers.formats import MAX_FILE_BYTES
from graphcrew.ingest.roots import list_sources, read_source
from support.files import write_files

posix = pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes and names of any bytes")


def listed(folder, include=(), exclude=(), ignore=True):
    listing = list_files(folder, Choice(include, exclude, ignore=ignore))
    return [file.name for file in listing.files], listing.skipped


def test_hidden_folders_and_lock_files_are_left_out_and_other_kinds_are_named(tmp_path):
    names = ["a/Café menu.MD", ".git/x.md", "~$plan.docx", "node_modules/x.md", "old.pages", "huge.txt"]
    write_files(tmp_path, dict.fromkeys(names, "Words"))
    os.truncate(tmp_path / "huge.txt", MAX_FILE_BYTES + 1)
    files, skipped = listed(tmp_path)
    assert files == ["a/Café menu.MD"]
    assert list(skipped) == ["huge.txt", "old.pages"]
    assert "200 MB" in skipped["huge.txt"]
    assert "Save it as .docx" in skipped["old.pages"]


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
def test_links_are_followed_only_to_what_the_sources_would_give(tmp_path):
    names = ["docs/real/a.md", "docs/hr/pay.md", "docs/draft.md", "docs/.store/c.md", "elsewhere/b.md"]
    write_files(tmp_path, dict.fromkeys([*names, "private.md"], "Words") | {"docs/.gitignore": "draft.md"})
    docs = tmp_path / "docs"
    inner = {"alias": "real", "real/up": "..", "self": "self", "c.md": ".store/c.md", "gone.md": "nowhere"}
    left_out = {"staff": "hr", "pay.md": "hr/pay.md", "final.md": "draft.md"}
    outer = {"above": "..", "more": "../elsewhere", "note.md": "../private.md", "via.md": "more/b.md"}
    for link, target in (inner | left_out | outer).items():
        (docs / link).symlink_to(target)
    files, skipped = listed(docs, exclude=["hr/"])
    assert files == ["c.md", "real/a.md"]
    assert list(skipped) == ["above/", "gone.md", "more/", "note.md", "via.md"]
    assert "name that as a source" in skipped["more/"]

    both = list_sources([docs, docs / "more"], [], ["hr/"], lambda path: False)
    assert [file.name for file in both.files] == ["docs/c.md", "docs/real/a.md", "elsewhere/b.md"]
    assert "docs/more/" not in both.skipped


@posix
def test_a_link_does_not_let_in_what_its_own_name_would_leave_out(tmp_path):
    targets = [".env.local", "passwords.txt", ".private/diary.md", ".hr/pay.md"]
    write_files(tmp_path, dict.fromkeys(targets, "Words") | {".gitignore": ".private/"})
    for number, target in enumerate(targets):
        (tmp_path / f"{number}.txt").symlink_to(target)
    files, skipped = listed(tmp_path, exclude=[".hr/"])
    assert (files, list(skipped)) == ([], ["1.txt", "passwords.txt"])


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
        "credentials.py",
        "file_lock.go",
        "secrets.md",
    ]
    files, skipped = listed(write_files(tmp_path, dict.fromkeys(left_out + kept, "Words")))
    assert (files, sorted(skipped)) == (kept, sorted(left_out))
    assert "credentials" in skipped["id_rsa"]
    assert "lock file" in skipped["uv.lock"]


def test_gitignore_files_leave_out_every_kind_and_are_counted(tmp_path):
    names = ["build/out.py", "build/keep.py", "build/notes.md", "a.gen.pdf", "a.py", "local.json"]
    names += ["app/b.gen.pdf", "app/c.gen.pdf", "app/local.json", "app/deep/local.json"]
    rules = {".gitignore": "build/\r\n*.gen.pdf\r\n\\\r\n", "app/.gitignore": "!b.gen.pdf\n/local.json\n"}
    write_files(tmp_path, dict.fromkeys(names, "Words") | rules | {"build/.gitignore": "!keep.py"})
    assert listed(tmp_path) == (["a.py", "app/b.gen.pdf", "app/deep/local.json", "local.json"], {})
    assert list_files(tmp_path, Choice()).notices(0) == [
        "Left out 6 files that .gitignore names. --no-ignore reads all."
    ]
    assert listed(tmp_path, ignore=False) == (sorted(names), {})


def test_a_repository_s_rules_reach_a_folder_in_it_unless_they_name_that_folder(tmp_path):
    names = [".git/HEAD", "docs/a.md", "docs/a.local.md", "docs/hr/b.md", "data/raw/a.local.md"]
    write_files(tmp_path, dict.fromkeys(names, "Words") | {".gitignore": "*.local.md\n/docs/hr\ndata/"})
    assert listed(tmp_path / "docs")[0] == ["a.md"]
    assert listed(tmp_path / "data/raw")[0] == ["a.local.md"]


@pytest.mark.parametrize("failing", ["scandir", "read_bytes"])
def test_the_files_of_a_folder_that_cannot_be_read_are_not_taken_for_deleted(tmp_path, monkeypatch, failing):
    write_files(tmp_path, dict.fromkeys(["a.md", "hr/b.md", "hr/.gitignore"], "Words"))
    owner = os if failing == "scandir" else Path
    real = getattr(owner, failing)

    def refusing(path):
        if "hr" in Path(path).parts:
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(owner, failing, refusing)
    listing = list_files(tmp_path, Choice())
    assert [file.name for file in listing.files] == ["a.md"]
    assert "Permission denied" in listing.skipped["hr/"]
    assert [listing.keeps(name, "") for name in ("hr/deep/b.md", "hr.md", "gone.md")] == [True, False, False]


@pytest.mark.parametrize("left", [[], ["docs/share/.gitkeep", "drive/.DS_Store"]])
def test_an_unmounted_share_keeps_its_files_and_an_emptied_folder_does_not(tmp_path, monkeypatch, left):
    names = ["docs/a.md", "docs/old/b.md", "docs/share/c.md", "drive/d.md"]
    write_files(tmp_path, dict.fromkeys(names, "Words"))
    sources, real = [tmp_path / "docs", tmp_path / "drive"], Path.stat
    with monkeypatch.context() as mounted:
        share = SimpleNamespace(st_dev=-1)
        mounted.setattr(
            Path, "stat", lambda path, **how: share if path.name == "share" else real(path, **how)
        )
        before = list_sources(sources, [], [], lambda path: False)
    for name in names[1:]:
        (tmp_path / name).unlink()
    write_files(tmp_path, dict.fromkeys(left, ""))
    after = list_sources(sources, [], [], lambda path: False)
    assert [file.name for file in before.files if after.keeps(file.name, file.tag)] == names[2:]


def test_a_file_is_read_by_its_name_in_the_index(tmp_path):
    write_files(tmp_path, {"a/docs/x.md": "A", "b/docs/x.md": "B", "x.md": "C"})
    sources = [tmp_path / "a/docs", tmp_path / "b/docs", tmp_path / "x.md"]
    for some in (sources, sources[:1], sources[2:]):
        files = list_sources(some, [], [], lambda path: False).files
        assert len(files) == len(some)
        assert [read_source(file.name, some) for file in files] == [file.read() for file in files]
