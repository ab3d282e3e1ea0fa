"""The folders that hold the text of a user's documents."""

import os
import shutil
import subprocess

from graphcrew.homes import make_private
from support.places import require


def test_a_new_home_is_its_owner_s_alone_and_git_does_not_add_it(tmp_path):
    require(shutil.which("git") and os.name == "posix", "needs Git and POSIX modes")
    home = tmp_path / "project" / ".graphcrew"
    make_private(home)
    (home / "runs.sqlite").touch()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""
    assert home.stat().st_mode & 0o077 == 0


def test_a_folder_that_holds_the_user_s_files_is_left_as_it_is(tmp_path):
    (tmp_path / "notes.md").touch()
    make_private(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.md"]
