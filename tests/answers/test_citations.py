import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew.answers.citations import check_citations
from graphcrew.answers.markers import MARKER, blank_code
from graphcrew.evidence import Passage

TEXTS = [
    "## Plan\n\nMaren Okafor leads Project Undertow.\n\n- **Budget:** £6.4 million\n"
    "- **Work began:** 12 April 2030\n- **First power:** September 2032",
    "Tomas Brandvold leads Project Petrel. The ferry will carry 180 passengers and 24 cars. "
    "It cannot sail in a gale. Project Petrel depends on Project Undertow.",
    "Read the port from argv[1], as the manual says.[12] The Chief Financial Officer is Declan Achterberg.",
]
PASSAGES = [
    Passage(passage_id=f"p{number}", document=f"{number}.md", location="line 1", text=text)
    for number, text in enumerate(TEXTS, 1)
]


def check(text, question=""):
    return check_citations(text, PASSAGES, question=question)


def test_a_sound_answer_is_kept_and_cites_the_words_it_used():
    cited = check("The ferry takes 180 passengers [2].")
    assert cited.text == "The ferry takes 180 passengers [2]."
    assert cited.unsupported == []
    [citation] = cited.citations
    assert (citation.number, citation.document) == (2, "2.md")
    assert citation.quote == "The ferry will carry 180 passengers and 24 cars."


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("[1, 2]", "[1][2]"),
        ("[1-3]", "[1][2][3]"),
        ("[1–999999]", "[1][2][3]"),
        ("[1], [2]", "[1], [2]"),
        ("[1], [9]", "[1]"),
        ("[9][1]", "[1]"),
        ("[1, 40]", "[1]"),
        ("[^1]", "[1]"),
        ("【1】", "[1]"),
        ("[Source 1]", "[1]"),
        ("【1†L1-L3】", "[1]"),
        ("【1:0†source】【2†source】", "[1][2]"),
        ("(Source 1, Source 2)", "[1][2]"),
        ("(see passages 1 and 2)", "[1][2]"),
        ("[cite: 1, 2]", "[1][2]"),
        ("［1］", "[1]"),
        (r"\[1\]", "[1]"),
        ("[[1]]", "[1]"),
        ("[1, page 4]", "[1]"),
        ("(Passage\u202f1, lines 2-3)", "[1]"),
        ("[1\u20112]", "[1][2]"),
        ("[#1]", "[1]"),
        ("[99]", "[1]"),
        ("[0]", "[1]"),
    ],
)
def test_markers_are_read_as_models_write_them_and_invented_numbers_go(written, kept):
    assert check(f"Maren Okafor leads it {written}.").text == f"Maren Okafor leads it {kept}."


def test_a_missing_citation_is_attached_and_a_mistaken_one_replaced():
    cited = check("Tomas Brandvold leads Project Petrel. The budget is £6.4 million [2]. I hope that helps!")
    assert cited.text == (
        "Tomas Brandvold leads Project Petrel [2]. The budget is £6.4 million [1]. I hope that helps!"
    )
    assert cited.unsupported == []


@pytest.mark.parametrize(
    "form", ["{} [1]. {} [2].", "{}. [1] {}. [2]", "{}.[1] {}.[2]", "- {} [1]\n- {} [2]"]
)
def test_a_marker_belongs_to_its_own_sentence_on_either_side_of_the_full_stop(form):
    text = form.format("Maren Okafor has £6.4 million", "Tomas Brandvold has £9 million")
    cited = check(text)
    assert cited.text == text
    [flagged] = cited.unsupported
    assert flagged.startswith("Tomas") and "[2]" in flagged


@pytest.mark.parametrize(
    "sentence",
    [
        "The budget is £6.5 million [1].",
        "The budget is £6.4 billion [1].",
        "Work began on 21 April 2030 [1].",
        "Work began in April 2032 [1].",
        "Helga Marwick leads the project [1].",
        "Siemens runs the project [1].",
        "Helga Marwick pays for it all.",
        "The ferry will carry 180,000 passengers [2].",
        "Maren Okafor does not lead Project Undertow [1].",
        "It can sail in a gale [2].",
        "The ferry will never carry cars [2].",
        "Project Undertow depends on Project Petrel [2].",
        "Bananas ripen quickly inside paper bags [1].",
        "预算是900万英镑[1]。",
    ],
)
def test_a_sentence_that_its_passages_do_not_support_is_listed(sentence):
    assert check(sentence).unsupported == [sentence]


@pytest.mark.parametrize(
    "sentence",
    [
        "Funding comes to £6.4M [1].",
        "Meanwhile, Dr. Okafor's budget is £6,400,000 [1].",
        "Work began on April 12th, 2030 [1].",
        "There is room for twenty-four cars [2].",
        "Twenty-four cars will fit [2].",
        "Two people lead the projects: Maren Okafor and Tomas Brandvold [1][2].",
        "The CFO is Declan Achterberg [3].",
        "The passages do not state her age [1].",
        "Le budget est de 6,4 millions de livres [1].",
        "预算是640万英镑[1]。",
        "- **Overall Funding Level:** £6.4 million [1]",
        "1. Maren Okafor leads Project Undertow [1]",
    ],
)
def test_a_faithful_rewording_passes(sentence):
    cited = check(sentence)
    assert (cited.text, cited.unsupported) == (sentence, [])


ACCOUNTS = Passage(
    passage_id="t",
    document="accounts.pdf",
    location="page 3",
    text="Results for fiscal 2022\n\n$ in millions\n\n| | 2022 | 2021 |\n| Revenue | $1,250 | $1,000 |\n"
    "| Cost of sales | 812 | 790 |\n| Freight | 47 | 61 |\n| Tax rate | 21.5% | 19.0% |",
)


@pytest.mark.parametrize(
    ("sentence", "right", "wrong"),
    [
        ("Revenue was {}", "$1,250 million", "$1,250 billion"),
        ("Revenue was {}", "$1.25 billion", "$1.35 billion"),
        ("Revenue was $1,250 million in {}", "FY2022", "FY2019"),
        ("Revenue was $1,250 million in {}", "FY22", "FY24"),
        ("Revenue rose by {}", "$250 million", "$260 million"),
        ("Revenue rose {}", "25%", "28%"),
        ("Revenue rose {} from $1,000 million to $1,250 million", "25%", "20%"),
        ("Revenue over both years was {}", "$2,250 million", "$2,350 million"),
        ("Revenue averaged {}", "$1,125 million", "$1,150 million"),
        ("Cost of sales was {} of revenue in 2022", "65.0%", "67.3%"),
        ("Revenue of $1,250 million less costs of $812 million leaves {}", "$438 million", "$448 million"),
        ("Revenue was {} times the cost of sales", "1.54", "1.84"),
        ("Revenue of $1,250 million over costs of $812 million is a ratio of {}", "1.54", "1.45"),
        ("The tax rate rose by {} percentage points", "2.5", "3.5"),
    ],
)
def test_units_and_arithmetic_pass_only_when_right(sentence, right, wrong):
    marked = [
        check_citations(f"{sentence.format(each)} [1].", [ACCOUNTS]).unsupported for each in (right, wrong)
    ]
    assert list(map(len, marked)) == [0, 1]


def test_a_limit_may_be_reworded_without_its_not():
    limit = ACCOUNTS.model_copy(update={"text": "The field does not hold more than 255 characters."})
    sentences = ["The field holds 255 characters [1].", "The field holds more than 255 characters [1]."]
    assert [check_citations(each, [limit]).unsupported for each in sentences] == [[], sentences[1:]]


def test_a_citation_names_the_rows_that_were_used():
    [citation] = check_citations(
        "Revenue was $1,250 million [1]. Freight was $47 million [1].", [ACCOUNTS]
    ).citations
    assert citation.parts == ["| Revenue | $1,250 | $1,000 |", "| Freight | 47 | 61 |"]
    assert "Cost of sales" in citation.quote


def test_what_the_question_says_counts_as_given():
    sentence = "At Tarnsey, the ferry will carry 180 passengers [2]."
    assert check(sentence).unsupported == [sentence]
    assert check(sentence, question="How big is the Tarnsey ferry?").unsupported == []


def test_markdown_and_code_stay_as_written():
    text = (
        "## Executive Summary\n\nUse `rows[7]`, a[0] or the range [0, 1]; see [the guide](http://x.test/a[9]).\n\n"
        "```python\nprint(rows[42])  # Nobody Here, 1999\n```\n\n"
        "| Person In Charge | Project |\n|---|---|\n| Maren Okafor | Project Undertow [1] |\n"
    )
    cited = check(text)
    assert cited.text == text
    assert [citation.number for citation in cited.citations] == [1]
    assert cited.unsupported == []


def test_a_table_row_is_cited_inside_its_last_cell():
    cited = check("| Lead | Project |\n|--|--|\n| Tomas Brandvold | Project Petrel |")
    assert cited.text.endswith("| Tomas Brandvold | Project Petrel [2] |")


def test_brackets_copied_from_a_document_are_no_citations():
    cited = check("Read the port from argv[1], as the manual says.[12] [3]")
    assert cited.text == "Read the port from argv⟦1⟧, as the manual says.⟦12⟧ [3]"
    assert [citation.number for citation in cited.citations] == [3]


def test_with_no_passages_every_marker_goes():
    cited = check_citations("It is so [1].", [])
    assert (cited.text, cited.citations) == ("It is so.", [])


PIECES = [
    "[1]",
    "[2, 7]",
    "[9]",
    "[",
    "]",
    "7",
    " ",
    ". ",
    "\n",
    "\n\n",
    "- ",
    "# ",
    "|",
    "`",
    "```\n",
    "**",
    "。",
]
PIECES += ["Maren Okafor", "leads Project Petrel", "£6.4 million", "Nobody", "not", "北京", "\r\n", "(", ")"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30).map("".join))
def test_any_reply_gives_real_numbers_verbatim_quotes_and_verbatim_sentences(reply):
    cited = check(reply)
    used = {int(number) for number in MARKER.findall(blank_code(cited.text))} - {0}
    assert used == {citation.number for citation in cited.citations}
    assert all(
        citation.quote and citation.quote in TEXTS[citation.number - 1] for citation in cited.citations
    )
    assert all(sentence in cited.text for sentence in cited.unsupported)


def passages_of(*texts, document="{}.md"):
    return [
        Passage(passage_id=text, document=document.format(n), location="line 1", text=text)
        for n, text in enumerate(texts)
    ]


@pytest.mark.parametrize("marker", ["", " [1]"])
@pytest.mark.parametrize(
    "texts",
    [
        ["The filing fee in Ohio is $900.", "The filing fee in Texas is $250."],
        ["The filing fee in Ohio is $900. The filing fee in Texas is $250."],
        ["The filing fee is $900 in Ohio and $250 in Texas."],
        ["# Ohio\n\nThe filing fee is $900.", "# Texas\n\nThe filing fee is $250."],
        ["| State | Fee |\n|---|---|\n| Ohio | $900 |\n| Texas | $250 |"],
    ],
)
def test_rows_with_their_figures_swapped_are_marked(texts, marker):
    table = "| State | Fee |\n|---|---|\n| Ohio | {}MARK |\n| Texas | {}MARK |".replace("MARK", marker)
    right, swapped = (
        check_citations(table.format(*fees), passages_of(*texts))
        for fees in (("$900", "$250"), ("$250", "$900"))
    )
    assert right.unsupported == []
    assert [row.split()[1] for row in swapped.unsupported] == ["Ohio", "Texas"]


@pytest.mark.parametrize(
    "document", ["NORTHQUAYMARINEINC_03_04_2031-EX-10-SUPPLY.txt", "NorthQuayMarineInc_20310304_Supply.txt"]
)
def test_a_row_may_name_a_contract_as_its_file_name_does(document):
    passages = passages_of("This agreement is governed by the laws of Ohio.", document=document)
    names = ["North Quay Marine Inc. (2031)", "NorthQuay Marine supply agreement", document]
    for name in [*names, "South Dock Marine"]:
        cited = check_citations(f"| Contract | Law |\n|---|---|\n| {name} | Ohio [1] |", passages)
        assert bool(cited.unsupported) == (name not in names)


def test_a_cited_item_is_quoted_with_the_line_that_opens_its_list():
    passages = passages_of("Staff are prohibited from:\n\n- Fishing.\n- Lending keys to visitors.")
    [citation] = check_citations("Lending keys to visitors is banned [1].", passages).citations
    assert citation.parts == ["Staff are prohibited from:", "Lending keys to visitors."]
