"""The entities and relationships that the fast method finds."""

import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphcrew.index.records import Document, TextUnit
from graphcrew.search.facts import entity_passages
from graphcrew.search.local import local_search
from graphcrew.search.lookup import get_entity
from graphcrew.search.near_names import near_names
from support.indexes import index_of_documents, tables_of

NOTES = {
    "Crew > Project Overview": "## Project Overview\n\nDr. Maren Holt is a marine engineer. "
    "Holt works with Peter Quill on Project Skua.\n\n**Status:** Running late\n- Mentors Laura Fenn",
    "Yard": "Tarn Shipyard Ltd. builds ferries in Norway. It answers to the Coastal Safety Board (CSB).",
    "Audit": "The yard paid Tarn Shipyard's fine after the CSB met.",
    "Family": "Peter Quill and Anna Quill own a boat. Nobody has seen Quill since.",
}


def words_in(text):
    return re.findall(r"\w+", text)


def build(folder, passages):
    units = [TextUnit(f"u{at}", f"d{at}", title, "line 1", text) for at, (title, text) in enumerate(passages)]
    return index_of_documents(
        folder, [Document(unit.document, unit.document, unit.title, (unit,)) for unit in units]
    )


def rows_of(index, name):
    return entity_passages(index, index.graph.find(name), 10)[0].tolist()


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return build(tmp_path_factory.mktemp("notes") / "index", NOTES.items())


def test_names_become_untyped_entities_and_headings_labels_and_verbs_do_not(index):
    types = {index.graph.name(entity): kind for entity, kind, _ in index.graph.census()}
    assert types.keys() >= {"Dr. Maren Holt", "Laura Fenn", "Project Skua", "Coastal Safety Board", "Norway"}
    assert set(types.values()) == {"UNTYPED"}
    assert not types.keys() & {"Project Overview", "Status", "Running", "Mentors Laura Fenn", "Nobody"}


def test_short_names_acronyms_and_legal_forms_are_merged(index):
    graph = index.graph
    for alias, name, passages in [
        ("Dr. Holt", "maren holt", {0}),
        ("CSB", "Coastal Safety Board", {1, 2}),
        ("Tarn Shipyard Ltd.", "Tarn Shipyard", {1, 2}),
    ]:
        assert graph.find(alias) == graph.find(name)
        assert set(rows_of(index, name)) == passages


def test_a_surname_that_two_people_share_is_given_to_neither(index):
    graph = index.graph
    assert graph.find("Quill") not in (graph.find("Peter Quill"), graph.find("Anna Quill"))


def test_descriptions_quote_the_telling_sentence(index):
    holt = get_entity(index, "Maren Holt")
    assert holt.entity.description.startswith("Dr. Maren Holt is a marine engineer.")
    (link,) = [link for link in holt.relationships if link.target == "Peter Quill"]
    assert link.description == "Holt works with Peter Quill on Project Skua."


def names_in(index):
    return {index.graph.name(entity) for entity, _, _ in index.graph.census()}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["We wrote to CEO Laura Fenn.", "We met President Okonjo."], {"Laura Fenn", "Okonjo"}),
        (["We ask the Food and Drug Office (FDO).", "We fear the FDO."], {"Food and Drug Office"}),
        (["We met Ilse T. Varnholt.", "We met Ilse Varnholt."], {"Ilse T. Varnholt"}),
        (["We use OpenTelemetry.", "We use Open Telemetry and Open-Telemetry."], {"Open Telemetry"}),
        (["We joined the Baltic Ferry League. We left the BFL."], {"Baltic Ferry League"}),
        (["We like Tromvik. We saw Aquapark Tromvik."], {"Tromvik", "Aquapark Tromvik"}),
        (["We left Brask Azura. We sued Brask."], {"Brask Azura", "Brask"}),
        (["It binds an Eligible Worker, who has a Stripe account."], {"Stripe"}),
        (
            ["We ask the Food and Drug Office (FDO). We fear the Food and Drug Office."],
            {"Food and Drug Office"},
        ),
        (
            ["We ask the Health and Safety Board, and we fear the Health and Safety Board."],
            {"Health and Safety Board"},
        ),
        (["We like Norway and New Zealand. We saw Norway and New Zealand."], {"Norway", "New Zealand"}),
        (
            ["We joined the Baltic Ferry League. We like the BFL."] * 3 + ["We left the BFL."],
            {"Baltic Ferry League"},
        ),
        (
            ["We joined the Baltic Ferry League. We like the BFL.", "We left the BFL."],
            {"Baltic Ferry League", "BFL"},
        ),
        (
            ["We own Tarn Capital (TCC). We signed the Tarn Code of Conduct. We fund TCC."],
            {"Tarn Capital", "Tarn Code of Conduct"},
        ),
        (
            ["We sued Brask, a Tarnia Corporation. We live in Tarnia."],
            {"Brask", "Tarnia"},
        ),
        (["We run Tarn.js here.", "See tarnjs for it.", "Ask in tarnjs too."], {"Tarn.js"}),
        (["We pay TARNCO for it. It ships F.O.B. TARNCO today."], {"TARNCO", "F.O.B. TARNCO"}),
    ],
)
def test_one_thing_is_one_entity_and_two_are_two(tmp_path, texts, expected):
    assert names_in(build(tmp_path / "index", [("", text) for text in texts])) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("“End User” or “You” means whoever signs. We bill End User in Norway.", {"Norway"}),
        ('We got a license from Tarnco Ltd. ("Licensor"). It binds Licensor.', {"Tarnco Ltd."}),
        ("We list Token Patterns, and test one Token Pattern in Norway.", {"Norway"}),
        ("We report Base Pay in Norway, where base pay is high.", {"Norway"}),
        ("It is in Part II and in Part III, under Title IX.", {"Title IX"}),
        ('We are Best Boat Co. ("Best Boat"). You pay Best Boat.', {"Best Boat"}),
        ("“Apple” means Apple Inc. and its heirs. You pay Apple.", {"Apple"}),
        (
            "“United States” means the United States of America.",
            {"United States", "United States of America"},
        ),
        ("“Quillix” means the drug that we make. You sell Quillix.", {"Quillix"}),
        ("We write Dn for it in Norway.", {"Norway"}),
    ],
)
def test_a_documents_own_terms_are_no_entities_but_its_short_names_are(tmp_path, text, expected):
    assert names_in(build(tmp_path / "index", [("", text)])) == expected


def test_german_nouns_are_no_entities(tmp_path):
    text = (
        "(1) Dauert es, zahlt der Arbeitgeber vier Wochen lang nach Absatz 1 Satz 2 "
        "für den vollen Urlaub, wenn die Kündigung in Hamburg "
        "eingeht. Das prüft die Europäische Kommission, und sie hört dazu Maren Holt an."
    )
    assert names_in(build(tmp_path / "index", [("", text)])) == {
        "Hamburg",
        "Europäische Kommission",
        "Maren Holt",
    }


def test_a_description_has_no_bare_heading_table_pipes_or_bold_marks(tmp_path):
    passages = [
        ("Laura Fenn", "## Laura Fenn\n\nShe keeps the **books**."),
        ("Desks", "| Peter Quill | Room 4 |"),
        ("Licence", "THE WORK IS PROVIDED WITHOUT WARRANTY OF ANY KIND, EXPRESS OR IMPLIED."),
    ]
    build(tmp_path / "index", passages)
    entities = tables_of(tmp_path / "index").entities.to_pylist()
    assert {row["title"]: row["description"] for row in entities} == {
        "Laura Fenn": "Laura Fenn: She keeps the books.",
        "Peter Quill": "Desks: Peter Quill; Room 4",
    }


@pytest.mark.parametrize("called", ["Edmund Varga", "Edmund T. Varga", "Ted Varga", "Tibor Varga", "Corvo"])
def test_a_passage_with_no_title_is_about_each_everyday_form_of_its_subject(tmp_path, called):
    opening = 'Edmund Tibor "Ted" Varga, OBE (born 1950), known professionally as Corvo, is a painter.'
    index = build(tmp_path / "index", [("", f"The mural is by {called}."), ("", opening)])
    assert rows_of(index, called) == [1, 0]


def test_a_misspelt_name_gets_near_matches_and_a_pattern_is_only_text(index):
    graph = index.graph
    assert near_names(index, "Marin Hollt")[0] == "Dr. Maren Holt"
    assert graph.find(".*") is None and near_names(index, "(.*") == []


PIECES = [
    "Ada King",
    "King",
    "Ada",
    "Oban",
    "the",
    "is a",
    "ferry",
    "(AK)",
    ".",
    ",",
    "\n#",
    "\n-",
    "東京は",
    "'s",
    "?",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map(" ".join)
PASSAGES = st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4)


@settings(max_examples=25)
@given(PASSAGES, TEXT)
def test_any_text_gives_consistent_tables(kept, question):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as place:
        index = build(Path(place), kept)
        tables, found = tables_of(place), local_search(index, f"{question}?").sources
    titles = tables.entities["title"].to_pylist()
    assert len(set(titles)) == len(titles)
    for row in tables.relationships.to_pylist():
        assert row["source"] != row["target"] and {row["source"], row["target"]} <= set(titles)
        assert any(all(word in title + text for word in words_in(row["description"])) for title, text in kept)
    assert len({passage.passage_id for passage in found}) == len(found)


def test_identifiers_are_entities_and_links_headings_columns_and_fiscal_years_are_not(tmp_path):
    page = (
        "Prev | Up | Next\n\n## Note\n\nRaise max_wait in FY2031, and note the cost.\n\n## Note\n\nrow_id: 4"
    )
    passages = [("Tuning > Note", page), ("Limits > Note", "See the Note above: the max wait is short.")]
    index = build(tmp_path / "index", passages)
    assert [index.graph.name(entity) for entity, *_ in index.graph.census()] == ["max_wait"]
    assert rows_of(index, "max_wait") == [0]
