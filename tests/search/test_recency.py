"""What is true now: versions, instalments, later notes and copies."""

from datetime import date, timedelta

import pytest

from graphcrew.answers.context import origin
from graphcrew.answers.extractive import extractive_answer
from graphcrew.filters import Filters
from graphcrew.models.encoders.reranker import WordOverlap
from graphcrew.search.local import local_search


def policy(rule, more=""):
    return f"# Boot policy\n\n## Waders\n\n{rule}\n\n## Gloves\n\nGloves are free.{more}"


PUMP = "# Pump\n\nThe bilge pump is serviced by Ostrev Marine."
FILES = {
    "boots_v1.md": policy("The wader subsidy is £30.", "\n\n## Hats\n\nA sou'wester is lent on request."),
    "boots_v9.md": policy("The wader subsidy is £45."),
    "boots_v10.md": policy("Keepers get up to £60 for waders."),
    **{
        f"log/lock-2031-03-{day:02}.md": f"# Lock report\n\nThe queue is {day + 40} barges long."
        for day in range(1, 20)
    },
    "log/lock-2031-03-20.md": "# Lock report\n\nThe queue is 7 barges long.",
    "log/lock-2031-03-21.md": "# Lock report\n\nClosed for painting.",
    "fees/tolls.md": "# Tolls\n\nThe tunnel toll is 12 crowns.",
    "archive/tolls.md": "# Tolls\n\nThe tunnel toll is 8 crowns.",
    "Puffin/cover-2030.md": "# Insurance\n\nThe premium is 310 a year.",
    "Gannet/cover-2031.md": "# Insurance\n\nThe premium is 870 a year.",
    "invoice-2031-01-05.md": "# Invoice\n\nBrask Nordic paid 90 crowns for rope.",
    "invoice-2031-02-05.md": "# Invoice\n\nTromvik Marine paid 20 crowns for rope.",
    "handbook.md": "# Handbook\n\nDate: 2029-01-10\n\nA narrowboat may moor at the town wharf for 48 hours.",
    "from-ines.md": "# From Ines\n\nDate: 2030-06-01\n\nFrom Monday the town wharf limit is 24 hours.",
    "from-olaf.md": "# From Olaf\n\nDate: 2030-07-01\n\nThe town wharf was swept.",
    "pump.md": PUMP,
    **{f"spare/{n}/pump.md": PUMP for n in range(40)},
    "ostrev.md": "# Rates\n\nOstrev Marine charges 640 a visit.",
}


@pytest.fixture(scope="module")
def index(index_of):
    return index_of(FILES)


def answer(index, question):
    return extractive_answer(question, [local_search(index, question)], WordOverlap()).cited.text


@pytest.mark.parametrize(
    ("question", "document"),
    [
        ("What is the wader subsidy?", "boots_v10.md"),
        ("What was the wader subsidy in version 1?", "boots_v1.md"),
        ("What was the wader subsidy in boots_v9.md?", "boots_v9.md"),
        ("What was the wader subsidy originally?", "boots_v1.md"),
        ("What is the wader subsidy in the previous boot policy?", "boots_v9.md"),
        ("How long is the queue of barges?", "log/lock-2031-03-20.md"),
        ("How long was the queue on 5 March 2031?", "log/lock-2031-03-05.md"),
        ("How long was the queue before 5 March 2031?", "log/lock-2031-03-04.md"),
        ("When was the queue 52 barges long?", "log/lock-2031-03-12.md"),
        ("How long was the queue in the first lock report?", "log/lock-2031-03-01.md"),
        ("What does the last lock report say?", "log/lock-2031-03-21.md"),
        ("What is the latest policy on the tunnel toll?", "fees/tolls.md"),
        ("What is the latest premium?", "Gannet/cover-2031.md"),
        ("What is the tunnel toll?", "fees/tolls.md"),
        ("What did Brask Nordic pay for rope?", "invoice-2031-01-05.md"),
    ],
)
def test_the_newest_that_answers_leads_unless_the_question_asks_about_the_past(index, question, document):
    assert local_search(index, question).sources[0].document == document


def test_the_answer_dates_the_newest_and_shows_few_others_as_earlier(index):
    first, *earlier = answer(index, "How long is the queue of barges now?").split("\n\n")
    assert first == "**Lock report (2031-03-20):** The queue is 7 barges long. [1]"
    assert earlier[0] == "**Earlier, Lock report (2031-03-19):** The queue is 59 barges long. [2]"
    assert len(earlier) <= 2


def test_undated_versions_are_named_when_the_question_asks_about_the_past(index):
    assert "(boots_v1.md):** The wader subsidy is £30." in answer(
        index, "What was the wader subsidy originally?"
    )


def test_a_rule_that_a_later_version_dropped_is_earlier_for_the_reader_and_the_writer(index):
    question = "Can I borrow a sou'wester?"
    assert answer(index, question).startswith("**Earlier, Boot policy › Hats (boots_v1.md):**")
    assert "EARLIER than boots_v10.md" in origin(local_search(index, question).sources[0])


def test_a_rule_that_no_version_changed_is_cited_once_from_the_newest(index):
    gloves = [each for each in local_search(index, "Are gloves free?").sources if "Gloves" in each.text]
    assert [(each.document, each.earlier_than) for each in gloves] == [("boots_v10.md", None)]


def test_the_like_files_of_two_folders_are_no_versions(index):
    sources = local_search(index, "What is the premium?", 2).sources
    assert [("premium" in each.text, each.earlier_than) for each in sources] == [(True, None)] * 2


def test_a_later_note_changes_a_fact_without_saying_so(index):
    note, rule, *_ = answer(index, "How long may a narrowboat moor?").split("\n\n")
    assert "24 hours" in note and "2030-06-01" in note
    assert rule.startswith("**Earlier") and "48 hours" in rule


def test_copies_take_one_place_and_say_where_else_they_are(index):
    first, *others = local_search(index, "Who services the bilge pump?", 60).sources
    assert first.document == "pump.md" and first.copies[0] == "spare/0/pump.md"
    assert not any("bilge" in each.text for each in others)
    assert "also in spare/0/pump.md" in origin(first)
    named = local_search(index, "Who services the pump in spare/7/pump.md?").sources[0]
    assert named.document == "spare/7/pump.md"


def test_no_copy_or_version_outside_the_scope_shows(index):
    scope = Filters.of(documents=["spare/3/", "spare/4/", "boots_v1.md", "handbook.md", "archive/"])
    for question in ("bilge pump", "wader subsidy", "narrowboat moor", "tunnel toll"):
        sources = local_search(index, question, filters=scope).sources
        assert not any(each.earlier_than for each in sources)
        assert {name for each in sources for name in each.copies} == {"spare/4/pump.md"}


def test_the_newest_of_a_long_series_leads_though_it_is_worded_otherwise(index_of):
    days = [date(2030, 1, 1) + timedelta(n) for n in range(650)]
    files = {f"gauge-{day}.md": f"# Gauge\n\nThe river level is {n} cm." for n, day in enumerate(days)}
    files[f"gauge-{days[-1]}.md"] = "# Gauge\n\nAfter the rain, 999 cm is the level of the river."
    first, second = local_search(index_of(files), "What is the river level?", 2).sources
    assert "999" in first.text and second.earlier_than == first.document


def test_a_note_on_a_rule_that_was_since_rewritten_does_not_lead(index_of):
    rule = "# Yard rules\n\n## Rule 2: Storage\n\nA dinghy may be stored for {} weeks."
    note = "# Change to the yard rules\n\nIn Rule 2, 3 weeks becomes 5 weeks."
    index = index_of({"yard-2021.md": rule.format(3), "note-2025.md": note, "yard-2030.md": rule.format(9)})
    assert "9 weeks" in answer(index, "How long may a dinghy be stored?").split("\n\n")[0]


def test_a_later_statute_with_the_same_section_number_changes_nothing(index_of):
    def statute(name, subject, days):
        filler = "".join(f"## Section {n} Part\n\nText of part {n}.\n\n" for n in range(5, 10))
        rule = f"A {subject} permit lapses under section 4 after {days} days."
        return f"# {name}\n\n## Section 4 Permits\n\n{rule}\n\n{filler}"

    files = {"eels-2020.md": statute("Eel Act", "fyke", 30), "peat-2030.md": statute("Peat Law", "spade", 90)}
    first = local_search(index_of(files), "When does a fyke permit lapse?").sources[0]
    assert (first.document, first.earlier_than) == ("eels-2020.md", None)


@pytest.mark.parametrize(
    "names",
    [
        ("locks Q4 2030", "locks Q1 2031", "locks Q2 2031"),
        ("week-8", "week-9", "week-10"),
        ("locks Rev A", "locks Rev B", "locks Rev C"),
    ],
    ids=lambda names: names[0],
)
def test_quarters_weeks_and_lettered_revisions_are_in_order(names, index_of):
    index = index_of(
        {f"{name}.txt": f"Lock Report\n\nThe queue is {n + 40} barges long." for n, name in enumerate(names)}
    )
    newest, *others = local_search(index, "How long is the queue?").sources
    assert {newest.document, *(each.earlier_than for each in others)} == {f"{names[2]}.txt"}
    assert (
        local_search(index, f"How long was the queue in {names[1]}?").sources[0].document == f"{names[1]}.txt"
    )
