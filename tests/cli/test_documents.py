"""`graphcrew documents`"""

import json
from pathlib import Path

from click.testing import CliRunner

from graphcrew.cli.documents import command
from support.files import write_files


def documents(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


def test_documents_are_listed_with_their_details_and_what_was_skipped():
    plan = "---\ntitle: The plan\ndate: 2031-05-01\nowner: Ann\n---\nBuild a pier."
    write_files(Path("docs"), {"plan.md": plan, "2031-04-09.md": "We met.", "a.zip": "PK"})
    listed = json.loads(documents("--docs", "docs", "--json").stdout)
    assert [(each["name"], each["date"], each["date_source"]) for each in listed["documents"]] == [
        ("2031-04-09.md", "2031-04-09", "name"),
        ("plan.md", "2031-05-01", "document"),
    ]
    assert [each["path"] for each in listed["skipped"]] == ["a.zip"]

    shown = documents("--where", "owner=ann").stdout
    assert shown.splitlines()[1].split() == ["plan.md", "md", "2031-05-01", "1", "The", "plan"]
    assert "1 document of 2." in shown
    assert "a.zip: This kind of file is not read." in shown
    assert "No document matches the filter (since 2040)" in documents("--since", "2040").stderr
