"""The manual and the packaging keep step with the code."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from graphcrew.settings import Settings
from support.places import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def test_generated_parts_of_the_manual_are_current(tmp_path):
    # In a process of its own: click keeps the help option from a command's first use, in whichever test.
    copy = shutil.copytree(ROOT / "docs", tmp_path / "docs")
    subprocess.run([sys.executable, copy / "generate.py"], check=True)
    pages = [page.relative_to(copy) for page in copy.rglob("*.md")]
    stale = [page for page in pages if read(copy / page) != read(ROOT / "docs" / page)]
    assert not stale, "run `python docs/generate.py`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_setting_is_in_the_manual():
    page = read(ROOT / "docs" / "settings.md").lower()
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads(read(ROOT / "pyproject.toml"))["tool"]["setuptools"]["packages"]

    def packages(folder, name):
        yield name
        for marker in folder.glob("*/__init__.py"):
            yield from packages(marker.parent, f"{name}.{marker.parent.name}")

    assert sorted(listed) == sorted(packages(ROOT, "graphcrew"))
