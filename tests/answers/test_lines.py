"""The line in a citation is true of the file, however its reader has reshaped the text."""

import re
import textwrap

import pytest

from graphcrew import Workflow

PROSE = " ".join(f"The crew check valve number {n} before they leave the quay each day." for n in range(9))
ROWS = "\n".join(f"| Boat {n} | berth {n} on the long quay |" for n in range(90))


@pytest.mark.parametrize(
    ("name", "text", "is_exact"),
    [
        ("a.md", "# Keys\n\nLock up.\n\nGo home.\n\nThe zebra sleeps.", True),
        ("a.txt", f"{textwrap.fill(PROSE, 70)}\n\nThe zebra sleeps.", False),
        ("a.md", f"| Boat | Place |\n|---|---|\n{ROWS}\n| zebra | sleeps |", False),
    ],
    ids=["plain", "wrapped", "long table"],
)
async def test_a_citation_gives_the_quotes_line_or_a_range_that_holds_it(name, text, is_exact, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (docs / name).write_text(text)
    async with Workflow("single", docs=docs, store=False) as workflow:
        [citation] = (await workflow.run("Where does the zebra sleep?")).citations
    numbers = list(map(int, re.findall(r"\d+", citation.location)))
    assert (numbers[-1], len(numbers) == 1) == (len(text.splitlines()), is_exact)


async def test_a_plain_texts_heading_labels_the_quotation_and_is_not_quoted(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    clauses = "ARTICLE I\nRENT\n\nThe rent is nine crowns for each week.\n\nARTICLE II\nUSE\n\n"
    (docs / "lease.txt").write_text(f"{clauses}The tenant may store only dry goods.")
    async with Workflow("single", docs=docs, store=False) as workflow:
        result = await workflow.run("What does Article 2 of the lease say?")
    assert result.citations[0].parts == ["The tenant may store only dry goods."]
