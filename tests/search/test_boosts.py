"""A question that names a file, a company, a date or an identifier."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.search.local import local_search
from graphcrew.search.themes.overview import global_search


def report(company, staff):
    sections = [f"## Part {n}\n\n{company} sold {n} thousand crates in region {n}." for n in range(24)]
    return "\n\n".join(
        [f"# Annual report\n\n{company}", *sections, f"## People\n\nWe employ {staff} people."]
    )


FILES = {
    "minutes/2031-03-04.md": "# Council meeting\n\nThe council agreed to dredge the channel.",
    "minutes/2031-04-09.md": "# Council meeting\n\nThe council agreed to paint the bandstand.",
    "minutes/2030-11-20.md": "# Council meeting\n\nThe council agreed to sell the tractor.",
    "Puffin/cover.md": "# Insurance\n\nThe premium is 310 a year.",
    "Gannet/cover.md": "# Insurance\n\nThe premium is 870 a year.",
    "slip way notes.txt": "Three rollers are seized.",
    "BRASKNORDIC_2030.md": report("The firm", 410),
    "0042.md": report("Tromvik Marine", 95),
    "orders.csv": "order,buyer\n" + "".join(f"{20000 + n},Buyer {n % 7}\n" for n in range(400)),
    "server.log": "".join(f"10:{n % 60:02} request req-7f{n:04x}c took {n % 9} ms\n" for n in range(600)),
    "tickets.jsonl": "\n".join(
        json.dumps({"id": f"T-{n}", "text": "The pump leaks."}) for n in range(500, 520)
    ),
    "bylaws-2025.md": "# Park bylaws\n\n## Section 4: Dogs\n\nDogs may run free on the meadow till 9 am.\n\n"
    "## Section 5: Fires\n\nBarbecues are allowed on the shingle.",
    "change-2029.md": '# Amendment to the park bylaws\n\nIn Section 4, "9 am" becomes "7 am".',
    "terms.md": "# Terms\n\n## Goods\n\n3.1 Returns follow clause 5.2.\n\n## Fees\n\n5.2 Refunds are slow.",
    "lease.md": "# Lease\n\n## Section 4: Keys\n\nThe tenant holds two keys.",
}


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(FILES)


@pytest.mark.parametrize(
    ("question", "document", "text"),
    [
        ("What did the council agree on March 4, 2031?", "minutes/2031-03-04.md", "dredge"),
        ("What was agreed at the 9 April meeting?", "minutes/2031-04-09.md", "paint"),
        ("what did the council agree in november 2030", "minutes/2030-11-20.md", "tractor"),
        ("What did the council agree at the latest meeting?", "minutes/2031-04-09.md", "paint"),
        ("What is the premium for the Gannet?", "Gannet/cover.md", "870"),
        ("puffin premium", "Puffin/cover.md", "310"),
        ("What is in Puffin/cover.md?", "Puffin/cover.md", "310"),
        ("Summarize slip way notes.txt", "slip way notes.txt", "rollers"),
        ("How many people does Brask Nordic employ?", "BRASKNORDIC_2030.md", "410"),
        ("How many people did Brask employ in FY2030?", "BRASKNORDIC_2030.md", "410"),
        ("How many people does Tromvik Marine employ?", "0042.md", "95"),
        ("Who placed order 20217?", "orders.csv", "20217"),
        ("How long did req-7f01a3c take?", "server.log", "req-7f01a3c"),
        ("What does clause 5.2 say?", "terms.md", "Refunds"),
        ("What is T-511 about?", "tickets.jsonl#T-511", "pump"),
    ],
)
def test_the_passage_that_is_meant_comes_first_and_nothing_is_unknown(index, question, document, text):
    result = local_search(index, question)
    assert result.sources[0].document == document and text in result.sources[0].text
    assert result.context.unknown_names == {}


def test_the_last_meeting_is_one_document_whatever_older_ones_say_of_theirs(index_of):
    older = "# Council meeting\n\nThe weir was discussed at the last meeting."
    sections = ["The council discussed the bandstand.", "The meeting closed at nine.", "Paint was bought."]
    newer = "# Council meeting\n\n" + "\n\n".join(f"## Item {n}\n\n{s}" for n, s in enumerate(sections))
    index = index_of({"2031-03-04.md": older, "2031-04-09.md": newer})
    found = local_search(index, "What was discussed at the last council meeting?", 3).sources
    assert [passage.document for passage in found] == ["2031-04-09.md"] * 3


def test_an_identifier_that_no_passage_holds_is_unknown(index):
    assert list(local_search(index, "Who placed order 20999?").context.unknown_names) == ["20999"]


@pytest.mark.parametrize(
    "question",
    [
        "Summarize 2031-04-09.md",
        "Summarize the minutes of April 2031",
        "Summarize the latest council meeting",
    ],
)
def test_a_broad_question_about_one_document_draws_on_no_other(index, question):
    assert {passage.document for passage in global_search(index, question).sources} == {
        "minutes/2031-04-09.md"
    }


def test_an_amendment_follows_the_rule_that_it_changes_and_no_other(index):
    rule, amendment = local_search(index, "When may dogs run free on the meadow?", 2).sources
    assert (amendment.document, amendment.amends) == ("change-2029.md", rule.passage_id)
    for question, word in [("Where are barbecues allowed?", "shingle"), ("Who holds the keys?", "tenant")]:
        best, *others = local_search(index, question).sources
        assert word in best.text and best.passage_id not in [passage.amends for passage in others]


PIECES = [
    "cover.md",
    "Puffin",
    "/",
    "\\",
    " ",
    "(",
    "March",
    "31",
    "FY30",
    "latest",
    "#",
    "order",
    "_",
    "İ",
    "'s",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_question_gets_distinct_passages_best_first(index, question):
    sources = local_search(index, f"{question}?").sources
    assert len({passage.passage_id for passage in sources}) == 8
    assert all(0 <= passage.score <= 1 for passage in sources)
