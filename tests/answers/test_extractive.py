import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew import Workflow
from graphcrew.answers.citations import supported_share
from graphcrew.answers.confidence import Signals, is_confident
from graphcrew.answers.extractive import extractive_answer
from graphcrew.answers.markers import MARKER, blank_code
from graphcrew.answers.numbering import Numbering
from graphcrew.answers.scoring import ranked, second_steps
from graphcrew.evidence import Link, Passage, SearchContext, SearchResult, Theme
from graphcrew.models.encoders.reranker import WordOverlap


def answer(question, *passages, limit=None, title="", **context):
    """Each passage is a text, or a dict of its fields."""
    fields = [each if isinstance(each, dict) else {"text": each} for each in passages]
    sources = [
        Passage(**{"passage_id": f"p{n}", "document": f"{n}.md", "location": "", "title": title, **own})
        for n, own in enumerate(fields)
    ]
    result = SearchResult(
        query=question, search_type="local", sources=sources, context=SearchContext(**context)
    )
    quotations = extractive_answer(question, [result], WordOverlap(), limit)
    return quotations and quotations.cited


@pytest.mark.parametrize(
    ("written", "quoted"),
    [
        ("The dose is 10<sup>3</sup> ml of H<sub>2</sub>O.", "The dose is 10^3 ml of H_2O."),
        ("The dose costs ~~£50~~ £65.", "The dose costs ~~£50~~ £65."),
        ("The dose costs <del>£50</del> £65.", "The dose costs ~~£50~~ £65."),
        ("~~Ask Bo. The dose is free. Or not.~~", "~~Ask Bo. The dose is free. Or not.~~"),
        ("Dose logs are *.tmp and *.bak files.", "Dose logs are *.tmp and *.bak files."),
        ("The dose is 2*3*4 in `a**b[1]` of __init__.", "The dose is 2*3*4 in `a**b[1]` of __init__."),
        ("Run dose <name> when a < b &amp; c.", "Run dose `<name>` when a < b & c."),
        ("The **dose** is [low](http://x.test/a_(b)) ![here](c.png).[2]", "The dose is low here.⟦2⟧"),
        ("Set the dose with:\n\n```sh\ndose *.md[7]\n```", "Set the dose with: `dose *.md[7]`"),
    ],
)
def test_a_quotation_keeps_its_meaning(written, quoted):
    assert answer("What dose?", written).text == f"{quoted} [1]"


def test_a_row_with_no_label_is_set_apart_from_one_that_was_not_above_it():
    rows = ["| North | oars | 4 |", "| | sails | 5 |", "| South | masts | 6 |", "| | oars | 7 |"]
    text = answer("How many oars?", "\n".join(["| Yard | Item | Count |", *rows])).text
    assert text.endswith("| North | oars | 4 [1] |\n| … | … | … |\n| | oars | 7 [1] |")


def test_the_rows_that_a_question_names_come_without_their_neighbours():
    sheet = "| | Sales | Trading profit |\n| Oars | 41 | 4 |\n| Sails | 52 | 5 |\n| Masts | 63 | 6 |"
    text = answer("What were the sales of Masts and Oars?", sheet).text
    assert text.endswith("| Oars | 41 | 4 [1] |\n| Masts | 63 | 6 [1] |")


def test_a_row_has_its_heading_and_its_column_names():
    table = "| Ship | Captain |\n|---|---|\n| Heron | Ada Okoro |\n| **Tern** | Bo Lindgren |"
    cited = answer("Who is the captain of the Tern?", table, title="Fleet")
    assert cited.text == "**Fleet:** Ship: Tern; Captain: Bo Lindgren [1]"


def test_rows_with_no_marked_header_stay_whole_under_the_lines_above_them():
    rows = ["| Cash | $93 | $74 |", "| Stock | 51 | 40 |", "| Petty cash | 3 | 2 |"]
    cited = answer("How much cash?", "\n".join(["$ in millions\n\n| | 2031 | 2030 |", *rows]))
    assert cited.text.splitlines() == [
        *("$ in millions", "", "| | | |", "|---|---|---|", "| | 2031 | 2030 |"),
        *("| Cash | $93 | $74 [1] |", "| Petty cash | 3 | 2 [1] |"),
    ]
    assert (cited.citations[0].parts, cited.citations[0].quote) == (rows[::2], "\n".join(rows))


def test_a_top_row_is_not_quoted_without_the_rows_under_it():
    text = answer("Which shops opened?", "| | Shops opened | Shops shut |\n| North | 4 | 1 |").text
    assert text.endswith("| | Shops opened | Shops shut |\n| North | 4 | 1 [1] |")


def test_rows_keep_their_head_when_a_footnote_follows_them():
    assert "| | Sales |" in answer("Oars?", "| | Sales |\n| Oars | 4,100 |\n(a) Unaudited.").text


def test_a_value_is_never_put_under_a_name_that_may_be_anothers():
    ragged = {"text": "| Month | Closures |\n| July | 11 | 9 | 212 |", "document": "report.pdf"}
    text = answer("How many closures in July?", ragged).text
    assert text == "Month · Closures\n\n| | | | |\n|---|---|---|---|\n| July | 11 | 9 | 212 [1] |"
    too_wide = "| Month | Closures |\n|---|---|\n| July | 11 | 9 | 212 |"
    assert answer("What happened in July?", too_wide).text.endswith("|---|\n| July | 11 | 9 | 212 [1] |")


def test_a_row_of_another_year_does_not_get_its_files_date():
    sheet = {"text": "| | Half-year 2030 |\n| Oars | 4,100 |", "date": "2031"}
    assert "2031" not in answer("Oars?", sheet, title="Sales").text


@pytest.mark.parametrize(
    "text",
    [
        "Staff are prohibited from:\n\n- Fishing off the quay.\n- Lending keys to visitors.",
        "Staff are prohibited from:\n• Fishing off the quay.\n• Lending keys to visitors.",
        "Staff are prohibited from:\n\n(a) Fishing off the quay.\n\n(b) Lending keys to visitors.",
        "Staff are prohibited from:\n\nfishing off the quay;\n\nlending keys to visitors.",
        "Staff are prohibited from:\n\n- At night\n  - Fishing off the quay.\n  - Lending keys to visitors.",
        "Staff are prohibited from" + ", at any hour" * 20 + ":\n\n- Fishing.\n- Lending keys to visitors.",
    ],
)
def test_an_item_is_quoted_with_the_line_that_forbids_it(text):
    cited = answer("Lending keys?", text)
    assert cited.text.startswith("Staff are prohibited from") and "keys" in cited.text
    assert cited.citations[0].quote.startswith("Staff are prohibited from")


def test_a_forms_question_keeps_its_ticked_box():
    text = answer("Is gas carried?", "Is gas carried? [ ] Yes [x] No\n\nIs oil carried? ☒ Yes ☐ No").text
    assert "Is gas carried? [ ] Yes [x] No [1]" in text
    text = answer("Is gas carried?", "Is gas carried?\n☐ Yes\n☒ No").text
    assert text == "Is gas carried?\n- ☐ Yes [1]\n- ☒ No [1]"


def test_a_question_is_quoted_with_its_reply():
    assert "9 May" in answer("When is the tug due?", "Ann: When is the tug due?\n\nBo: On 9 May.").text


@pytest.mark.parametrize(
    ("document", "text", "line"),
    [
        ("a.md", "## Keys\n\nLock up.\n\nThe tide turns.", 14),
        ("a.xml", "name: x\ntide: turns", 10),
    ],
)
def test_a_citation_has_the_line_of_its_quote(document, text, line):
    cited = answer("Tide?", {"text": text, "document": document, "location": "Keys, line 10"})
    for again in (cited, Numbering().adopt(Numbering().adopt(cited))):
        assert again.citations[0].location == f"Keys, line {line}"
        assert again.citations[0].passage().location == "Keys, line 10"


def test_a_second_hop_is_quoted_when_its_name_is_spelt_another_way():
    passages = (
        "Dr. Mira K. Solberg heads the dredging board.",
        "Tom Reed lives in Fennick.",
        "Mira Solberg lives in Oxcombe.",
    )
    text = answer("Where does the head of the dredging board live?", *passages).text
    assert "Oxcombe" in text


def test_the_nearest_heading_stays_when_the_sentence_names_only_the_title():
    text = answer("Which version?", "The config pins one version.", title="config > pin-exact").text
    assert text == "**pin-exact:** The config pins one version. [1]"


def test_a_passage_has_its_heading_and_date_once_and_front_matter_has_no_heading():
    fields = {"text": "Lock the gate.\n\nTo lock up:\n\n- Lock the shed. Twice.", "date": "2031-05"}
    assert answer("What do I lock?", fields, title="Keys").text.count("**Keys (2031-05):**") == 1
    text = answer("Who is the owner?", "---\nowner: Ann\n---\n\n## Fees\n\nNone.", title="Hall > Fees").text
    assert text == "**Hall:** owner: Ann [1]"


def test_a_nested_item_has_its_parent():
    items = "1. **Heron**\n   - Speed: 9 knots\n2. **Tern**\n   - Speed: 14 knots"
    assert answer("What is the speed of the Tern?", items).text == "Tern: Speed: 14 knots [1]"


def test_a_list_comes_whole_and_in_order_and_counts_as_cited():
    steps = [f"Pull pin {letter}" for letter in "ABCDEFGH"]
    cited = answer("How do I launch?", "To launch:\n\n" + "\n".join(f"- {step}" for step in steps))
    assert cited.text.splitlines() == ["To launch:", *(f"- {step} [1]" for step in steps)]
    assert supported_share(cited) == 1


def test_a_pronoun_comes_with_the_sentence_that_names_it():
    prose = "Bo Lindgren is the cook. Ada Okoro is the mate. She keeps the night watch."
    text = answer("Who keeps the night watch?", prose).text
    assert text == "- Ada Okoro is the mate. [1]\n- She keeps the night watch. [1]"


def test_two_steps_are_quoted_in_order_and_one_step_alone():
    via = Link(passage_id="p0", entity="Ilse Varga")
    passages = "Ilse Varga directed Salt Road.", {"text": "Ilse Varga was born in Tarnwick.", "via": via}
    first = "Ilse Varga directed Salt Road. [1]"
    two = answer("Where was the one who directed Salt Road born?", *passages)
    assert two.text == f"{first}\n\nIlse Varga was born in Tarnwick. [2]"
    assert answer("Who directed Salt Road?", *passages).text == first


def test_the_subject_of_a_second_hop_is_quoted_even_in_other_words():
    via = Link(passage_id="p0", entity="Ilse Varga")
    hop = {"text": "A native of Tarnwick.", "title": "Ilse Varga", "via": via}
    assert (
        "Tarnwick" in answer("Where is the maker of Salt Road from?", "Ilse Varga made Salt Road.", hop).text
    )


def test_two_steps_need_no_capitals():
    text = answer(
        "河桥工程的负责人住在哪个村？", "河桥工程由王小川负责。", "赵大海住在东山村。王小川住在西湖村。"
    ).text
    assert "西湖村" in text and "东山村" not in text


def test_an_amendment_comes_with_its_rule_and_both_have_dates():
    rule = {"text": "A guest may borrow a bicycle for 2 days.", "title": "Rule 3", "date": "2029"}
    change = {"text": "Hello. In Rule 3, 2 days becomes 5 days.", "amends": "p0", "date": "2031-05"}
    assert answer("How long may a guest borrow a bicycle?", rule, change).text.split("\n\n") == [
        "**Rule 3 (2029):** A guest may borrow a bicycle for 2 days. [1]",
        "**1.md (2031-05):** In Rule 3, 2 days becomes 5 days. [2]",
    ]


def test_a_numbered_clause_comes_before_one_that_mentions_it():
    text = answer(
        "What does clause 7.1 say?", "6.3 Keys are kept as clause 7.1 says.", "7.1 Lock up at ten."
    ).text
    assert text.startswith("7.1 Lock up at ten. [1]")


def test_a_list_of_bare_words_comes_whole():
    text = answer("Is there rope?", "- Oars\n- Rope\n- Flares", title="Kit").text
    assert text == "**Kit:**\n- Oars [1]\n- Rope [1]\n- Flares [1]"


def test_of_two_files_with_one_title_the_named_one_is_quoted():
    files = [
        {"text": f"The rent is £{n}.", "document": f"{name}/lease.md"}
        for n, name in enumerate(["mill", "barn"])
    ]
    assert (
        answer("What is the rent in the mill lease?", *files, title="Lease").text
        == "**Lease:** The rent is £0. [1]"
    )


def test_a_broad_answer_is_grouped_by_theme():
    themes = [
        Theme(name="Storms", documents=3, passage_ids=["p0"]),
        Theme(name="Homes", documents=1, passage_ids=["p1"]),
    ]
    assert answer(
        "What are the main themes?", "Gales stop the ferry.", "Rents are high.", themes=themes
    ).text == (
        "**Storms** (3 documents)\n- Gales stop the ferry. [1]\n\n"
        "**Homes** (1 document)\n- Rents are high. [2]"
    )


def test_weak_evidence_is_declined_and_an_unknown_name_needs_stronger():
    text = "Ada Okoro sails the Heron."
    assert answer("How do volcanoes erupt?", text) is None
    assert answer("Who sails the Puffin?", text) is not None
    assert answer("Who sails the Puffin?", text, unknown_names={"Puffin": []}) is None
    assert answer("Where is the Herron?", text, corrections={"herron": "heron"}) is not None


def test_a_word_that_is_only_said_back_is_no_answer():
    sources = [Passage(passage_id="p", document="a.eml", location="", text="Hello!\n\nOars cost £9.")]
    found = [SearchResult(query="", search_type="local", sources=sources)]
    assert extractive_answer("hello", found, WordOverlap()).doubt
    assert not extractive_answer("oars", found, WordOverlap()).doubt


def test_a_sentence_longer_than_the_limit_is_cut():
    text = answer("When does the tide turn?", "The tide turns at noon" + ", or so" * 200, limit=100).text
    assert text.startswith("The tide turns at noon") and text.endswith("… [1]") and len(text) <= 100


async def test_the_reranker_finds_an_answer_in_other_words_and_adds_little(search_models, tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "hall.md").write_text(
        "# The hall\n\nThe hall was built in 1931. Hire is £40 an hour. The roof is slate. Dogs are welcome."
    )
    async with Workflow("handoff", docs=tmp_path / "docs") as workflow:
        found = await workflow.run("How much does it cost to rent the hall?")
        absent = await workflow.run("How do volcanoes erupt?")
    assert found.answer.startswith("**The hall:** Hire is £40 an hour. [1]") and "slate" not in found.answer
    assert absent.status == "no_evidence"


async def test_weak_evidence_is_no_answer_but_is_shown_as_the_closest(search_models, example_index):
    async with Workflow("handoff", index=example_index) as workflow:
        weak = await workflow.run("What is the password of the ferry's wifi?")
        others = [await workflow.run(each) for each in ("hello", "???", "Who leads Project Undertow?")]
    assert (weak.status, bool(weak.citations)) == ("no_evidence", True)
    assert weak.answer.startswith(
        'No passage clearly answers this. No document has the words "password", "wifi"'
    )
    assert len(weak.answer) < 1000
    assert [each.status for each in others] == ["no_evidence", "no_evidence", "completed"]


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
]
PIECES += ["**", "~~", "`", "```\n", ":", "Ada Okoro", "<b>", "潮汐。", "1. ", "\r\n", "[", "]", "(x)"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@given(st.lists(TEXTS, min_size=1, max_size=3), st.integers(60, 400))
def test_any_passages_give_a_short_answer_whose_numbers_lead_to_verbatim_quotes(texts, limit):
    cited = answer("tide?", "The tide is high.", *texts, limit=limit)
    assert len(cited.text) <= limit
    numbers = [citation.number for citation in cited.citations]
    assert numbers == list(range(1, len(numbers) + 1))
    assert {int(number) for number in MARKER.findall(blank_code(cited.text))} == set(numbers)
    for citation in cited.citations:
        assert citation.quote and citation.quote in citation.text
        assert all(part in citation.quote for part in citation.parts)


@pytest.mark.parametrize(
    "stamp", ["2031-03-04T10:29:{:02}", "Mar  4 10:29:{:02} web", "10.0.0.1 - - [04/Mar/2031:10:29:{:02}]"]
)
def test_a_request_id_quotes_its_own_line_of_a_log(stamp):
    lines = [f"{stamp.format(n)} INFO request req-7f{n:03}c completed in {n} ms" for n in range(20)]
    cited = answer("What happened to request req-7f012c?", "\n".join(lines[8:]), "\n".join(lines[:8]))
    assert [citation.parts for citation in cited.citations] == [[lines[12]]]


def test_an_order_is_quoted_without_its_neighbours_but_with_the_prose_on_it():
    table = "| order | status |\n|---|---|\n" + "\n".join(f"| {10001 + n} | open |" for n in range(9))
    assert answer("Status of order 10007?", table).text == "order: 10007; status: open [1]"
    both = answer("Status of order 10007 and order 10003?", table).text
    assert [n for n in range(10001, 10010) if str(n) in both] == [10003, 10007]
    prose = "Order 10007 came on Monday. The status of the order is lost. Order 10008 has the status open."
    text = answer("Status of order 10007?", prose).text
    assert "lost" in text and "10008" not in text


def test_a_clause_is_quoted_with_the_sentences_after_its_number():
    text = answer(
        "What does clause 7.1 say?", "7.1 Doors. Lock up at ten.\n\n7.2 Keys. This clause says so."
    ).text
    assert "Lock up at ten." in text and "7.2" not in text


def test_a_sentence_that_is_too_long_keeps_its_end():
    sentence = f"The carrier is not liable for {'fog, ice, strikes, ' * 60}and pays at most 300 crowns."
    text = answer("What is the carrier liable for?", sentence).text
    assert text.startswith("The carrier is not liable") and text.endswith("300 crowns. [1]")
    assert " … " in text and len(text) <= 880


def test_an_earlier_passage_is_not_quoted_for_a_sentence_that_still_holds():
    old = {"text": "Dogs travel free. Cats pay 2.", "earlier_than": "1.md"}
    cited = answer("Do dogs travel free?", old, "Cats pay 3. Dogs travel free.")
    assert "Earlier" not in cited.text and [each.document for each in cited.citations] == ["1.md"]


def test_a_bibliography_is_quoted_only_if_the_search_puts_it_first():
    finding = {"title": "Ropes > Results", "text": "Drag doubles."}
    cited = {"title": "Ropes > References", "text": "Lee, A. Tidal drag on mussel ropes."}
    assert "Lee" not in answer("What is the tidal drag on mussel ropes?", finding, cited).text
    assert "Lee" in answer("Which works on tidal drag are cited?", cited, finding).text


def test_the_only_passage_of_a_small_folder_does_not_answer_words_that_it_lacks():
    lacking = Signals(in_context=-4, alone=-4, agreement=1, unknown=1)
    assert not is_confident(lacking, "hola", WordOverlap())


def test_an_unmarked_subheading_is_not_quoted_after_the_sentence_that_has_its_words():
    text = "Ferry Fares\n\nFerry fares rose by a tenth in May.\n\nWinter Fares\n\nNone are set."
    quoted = answer("Why did ferry fares rise in May?", text).text
    assert "by a tenth" in quoted and "Ferry Fares" not in quoted


def test_the_head_of_a_table_is_no_first_step():
    class PairsBest(WordOverlap):
        def score(self, query, texts):
            return np.array([5 * ("Shut" in each) + 4 * ("Oban" in each) for each in texts], float)

    texts = ["| | Quays Opened | Quays Shut |\n| North | 12 | 3 |", "Quays Opened is a song of Oban."]
    passages = [
        Passage(passage_id=text, document="port.md", location="", title="", text=text) for text in texts
    ]
    best = ranked("How many are new?", passages, PairsBest())
    steps = second_steps("How many are new?", best, PairsBest())
    assert [one.link.text for one in steps if "Shut" in one.link.text] == []


def test_a_command_is_quoted_with_the_item_that_announces_it():
    text = "- To list the boats, run:\n\n```\nhm ls\n```\n- To sink a buoy, run:\n\n```\nhm rm\n```"
    assert answer("How do I sink a buoy?", text).text.startswith("To sink a buoy, run: `hm rm` [1]")
