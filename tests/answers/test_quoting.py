import json

from hypothesis import given
from hypothesis import strategies as st

from graphcrew import Workflow
from graphcrew.answers.citations import supported_share
from graphcrew.answers.markers import MARKER, blank_code
from graphcrew.answers.quoting import quote_answer
from graphcrew.evidence import Passage, SearchContext, SearchResult, Theme
from graphcrew.language.terms import terms
from support.places import EXAMPLE_DOCS

EXAMPLES = [json.loads(line) for line in (EXAMPLE_DOCS.parent / "questions.jsonl").read_bytes().splitlines()]


def found(question, *texts, title="", themes=()):
    sources = [
        Passage(passage_id=f"p{n}", document=f"{n}.md", location="line 1", title=title, text=text, score=1)
        for n, text in enumerate(texts)
    ]
    context = SearchContext(term_weights=dict.fromkeys(terms(question), 2.0), themes=list(themes))
    return [SearchResult(query=question, search_type="local", sources=sources, context=context)]


def quoted(question, *texts, **options):
    return quote_answer(question, found(question, *texts, **options)).text


async def test_the_example_questions_are_answered_briefly_from_the_files(example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        for example in EXAMPLES:
            result = await workflow.run(example["question"])
            assert example["answers"][0].lower() in result.answer.lower(), example["question"]
            assert len(result.answer) < 1000 or example["expected_route"] != "entity"
            for citation in result.citations:
                assert citation.quote in (EXAMPLE_DOCS / citation.document).read_text(encoding="utf-8")


async def test_a_two_step_answer_gives_the_first_step_first(example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        result = await workflow.run("Where did the leader of Project Undertow study?")
    first, second = result.answer.split("\n\n")[:2]
    assert first == "Maren Okafor leads Project Undertow. [1]"
    assert "Maren Okafor:** She studied electrical engineering at the University of Aldermouth" in second


async def test_a_simple_question_on_one_name_quotes_nothing_about_its_siblings(example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        result = await workflow.run("What does Project Undertow cost?")
    assert "£6.4 million" in result.answer
    assert "Tangle" not in result.answer and "Petrel" not in result.answer


async def test_a_report_gives_the_answer_then_what_stands_around_it(example_index):
    async with Workflow("sequential", index=example_index) as workflow:
        result = await workflow.run("Who leads Project Undertow?")
    summary, section = result.answer.split("## Who leads Project Undertow?")
    assert summary == "## Executive Summary\n\nMaren Okafor leads Project Undertow. [1]\n\n"
    assert section.count("[1]") > 1
    assert len(result.answer) < 1000


def test_a_table_row_has_its_column_names_and_heading():
    table = "| Ship | Captain |\n|---|---|\n| Heron | Ada Okoro |\n| **Tern** | Bo Lindgren |"
    assert quoted("Who is the captain of the Tern?", table, title="Fleet") == (
        "**Fleet:** Ship: Tern; Captain: Bo Lindgren [1]"
    )


def test_a_nested_item_has_its_parent():
    items = "1. **Heron**\n   - Speed: 9 knots\n2. **Tern**\n   - Speed: 14 knots"
    assert quoted("What is the speed of the Tern?", items) == "Tern: Speed: 14 knots [1]"


def test_a_list_comes_whole_and_in_order():
    steps = "To launch the lifeboat:\n\n1. Sound the horn\n2. Pull the red pin\n3. Lower away"
    assert quoted("What are the steps to launch the lifeboat?", steps) == (
        "- To launch the lifeboat:\n  - Sound the horn [1]\n  - Pull the red pin [1]\n  - Lower away [1]"
    )


def test_a_pronoun_comes_with_the_sentence_that_names_it():
    prose = "Bo Lindgren is the cook. Ada Okoro is the mate. She keeps the night watch."
    assert "Ada Okoro is the mate. [1] She keeps the night watch. [1]" in quoted(
        "Who keeps the night watch?", prose
    )


def test_code_is_quoted_as_code():
    text = "Install the tide tables with:\n\n```sh\npip install tides[7]\n```"
    assert (
        quoted("How do I install the tide tables?", text)
        == "Install the tide tables with: `pip install tides[7]` [1]"
    )


def test_a_documents_markup_and_footnotes_do_not_reach_the_answer():
    text = "The **tide** turns at [*noon*](http://x.test/a_(b)) ![chart](http://x.test/c.png).[2]"
    assert quoted("When does the tide turn?", text) == "The tide turns at noon chart.⟦2⟧ [1]"


def test_a_broad_answer_is_grouped_by_theme():
    themes = [
        Theme(name="Storms", documents=3, passage_ids=["p0"]),
        Theme(name="Homes", documents=1, passage_ids=["p1"]),
    ]
    assert quoted("What are the main themes?", "Gales stop the ferry.", "Rents are high.", themes=themes) == (
        "**Storms** (3 documents)\n- Gales stop the ferry. [1]\n\n"
        "**Homes** (1 document)\n- Rents are high. [2]"
    )


def test_a_sentence_longer_than_the_limit_is_cut():
    question = "When does the tide turn?"
    cited = quote_answer(question, found(question, "The tide turns at noon" + ", or so" * 200), limit=100)
    assert cited.text.startswith("The tide turns at noon") and cited.text.endswith("… [1]")
    assert len(cited.text) <= 100


def test_each_sentence_of_a_quoted_answer_counts_as_cited():
    question = "List the tide rules"
    text = "Tide rules:\n\n- Mind the tide. It is fast.\n- Tie up well\n\nThe tide rules date from May."
    assert supported_share(quote_answer(question, found(question, text, title="Harbour"))) == 1.0


PIECES = [
    "tide ",
    "The tide turns. ",
    "She ",
    "[3]",
    "[1, 2]",
    "\n",
    "\n\n",
    "- ",
    "  - ",
    "# ",
    "| ",
    "|---|\n",
    "**",
]
PIECES += ["`", "```\n", ":", "Ada Okoro", " - ", "潮汐。", "1. ", "\r\n", "[", "]", "(x)"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@given(
    st.lists(TEXTS, min_size=1, max_size=3),
    st.integers(60, 400),
    st.sampled_from(["tide?", "List the tides"]),
)
def test_any_passages_give_a_short_answer_whose_numbers_lead_to_verbatim_quotes(texts, limit, question):
    results = found(question, "The tide is high.", *texts)
    cited = quote_answer(question, results, limit)
    assert len(cited.text) <= limit
    numbers = [citation.number for citation in cited.citations]
    assert numbers == list(range(1, len(numbers) + 1))
    assert {int(number) for number in MARKER.findall(blank_code(cited.text))} == set(numbers)
    assert all(citation.quote and citation.quote in citation.text for citation in cited.citations)
