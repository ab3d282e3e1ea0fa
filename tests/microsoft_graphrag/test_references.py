import re

from hypothesis import given
from hypothesis import strategies as st

from graphcrew.microsoft_graphrag.references import Records, renumber_references
from graphcrew.microsoft_graphrag.rows import tables_from_rows

TEXTS = ["Ida Voss was born in Bergen.", "Ida Voss pilots the ferry.", "The ferry sails at noon."]
RECORDS = Records(
    tables_from_rows(
        documents=[],
        text_units=[{"id": f"u{row}", "text": text} for row, text in enumerate(TEXTS)],
        entities=[{"human_readable_id": 7, "text_unit_ids": ["u0", "u1"]}],
        relationships=[{"human_readable_id": 3, "text_unit_ids": ["u1"]}],
        communities=[{"community": 4, "text_unit_ids": ["u0", "u1", "u2"]}],
        community_reports=[],
    )
)


def cited(answer, shown=()):
    resolved = RECORDS.resolve(answer, shown)
    return re.sub(r"\[(\d+)\]", lambda n: f"<{resolved.sources[int(n[1]) - 1].passage_id}>", resolved.text)


def test_a_record_is_cited_by_its_passage_that_is_most_like_the_sentence():
    answer = "She pilots a ferry [Data: Entities (7)]. She was born in Bergen. [Data: Entities (7, +more)]"

    assert cited(answer) == "She pilots a ferry <u1>. She was born in Bergen. <u0>"


def test_several_kinds_in_one_reference_give_each_passage_once():
    answer = "It sails at noon [Data: Reports (4), Sources (2); Relationships (3)]."

    assert cited(answer, shown=[2]) == "It sails at noon <u2><u1>."


def test_what_leads_to_no_passage_is_not_cited():
    resolved = RECORDS.resolve(
        "Note [1] says so [Data: Sources (0); Entities (8)] [Data: General Knowledge].", [1]
    )

    assert resolved.text == "Note (1) says so."
    assert resolved.unknown == ["sources 0", "entities 8"]
    assert [source.passage_id for source in resolved.sources] == ["u1"]


def test_a_report_s_own_numbers_become_the_table_s():
    text = "So [Data: Entities (0, 1, 9, +more); Relationships (0)]. No [Data: Claims (1)]."

    renumbered = renumber_references(text, {"entities": [40, 12], "relationships": [5]})

    assert renumbered == "So [Data: Entities (40, 12); Relationships (5)]. No."


PIECES = [
    "[Data: ",
    "Sources (",
    "Entities (",
    "Reports (",
    "0",
    "2",
    "4",
    "7",
    ", ",
    ")",
    "]",
    "[",
    "ferry. ",
]


@given(st.lists(st.sampled_from(PIECES) | st.just("[Data: Sources (2); Entities (7)]"), max_size=30))
def test_every_marker_has_a_source_and_no_source_comes_twice(pieces):
    resolved = RECORDS.resolve("".join(pieces), [2])

    assert all(1 <= int(n) <= len(resolved.sources) for n in re.findall(r"\[(\d+)\]", resolved.text))
    assert len({source.passage_id for source in resolved.sources}) == len(resolved.sources)
