"""How a question is read with no chat model: its route, its parts, and what a follow-up is about."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphcrew import Workflow
from graphcrew.answers.followups import candidate_queries, choose_reading, read_rewrite
from graphcrew.answers.planning import plan_without_model, sub_questions
from graphcrew.answers.routing import route
from graphcrew.evidence import Passage, SearchResult
from graphcrew.models.encoders.embedder import LocalEmbedder
from graphcrew.models.encoders.static import embed
from graphcrew.settings import Settings

ROUTES = {
    "how much is the rent": "entity",
    "谁负责这个项目？": "entity",
    "What are the recurring themes?": "themes",
    "Give me an overview": "themes",
    "Who is Ada King, and what are the main themes?": "both",
}


def test_a_question_goes_to_the_search_that_can_answer_it():
    assert {question: route(question, Settings()) for question in ROUTES} == ROUTES


@pytest.mark.parametrize("things", ["projects", "products"])
def test_a_question_that_one_sentence_answers_is_narrow_however_it_sounds(things, search_models):
    question, routes = f"What are the main {things}?", []
    for text in (f"Our main {things} are a kiln and a loom.", "Lunch is at noon."):
        sources = [Passage(passage_id="p", document="a.md", location="", text=text)]
        routes.append(
            route(question, Settings(), SearchResult(query=question, search_type="local", sources=sources))
        )
    assert routes == ["entity", "themes"]
    assert {question: route(question, Settings()) for question in ROUTES} == ROUTES
    assert route("What must the cellar humidity be?", Settings()) == "entity"


@pytest.mark.parametrize(
    "question",
    [
        "What is the research and development budget?",
        "What is Acme's research and development?",
        "When and where was Ada King born?",
        "Compare Project Nova and Project Luna",
    ],
)
def test_one_question_is_not_split(question):
    assert plan_without_model(question, Settings()).sub_questions == [question]


def test_each_clause_is_a_sub_question_that_has_its_subject():
    parts = sub_questions("Who leads Project Nova, and what does it cost?")
    assert parts == ["Who leads Project Nova?", "What does it cost? (Project Nova)"]
    assert sub_questions("Who leads Project Nova, and who decided that?")[1].endswith("(Project Nova)")
    assert sub_questions("Who is Ada? Who is Bo? Who is Cy? Who is Di?")[2] == "Who is Cy? Who is Di?"


@given(st.lists(st.sampled_from(["Who", "and", "what", "it", "Ada", "?", ";", "？"]) | st.text(max_size=3)))
def test_any_question_has_one_to_three_sub_questions_and_at_most_four_readings(words):
    question = " ".join(["Why", *words])
    assert 1 <= len(sub_questions(question)) <= 3
    readings = candidate_queries("And it?", [(question, question)])
    assert readings[0] == "And it?" and len(readings) <= 4


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("How many joined?", "How many joined?"),
        ('"How many joined the choir?"', "How many joined the choir?"),
        ("How many joined the choir", "How many joined the choir"),
        ("Twelve joined.", None),
        ("", None),
    ],
)
def test_a_models_rewrite_stands_if_it_is_a_question(reply, read):
    assert read_rewrite(reply, "How many joined?") == read


@pytest.mark.parametrize("with_models", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "added", "fact"),
    [
        ("Who leads Project Undertow?", "How many members joined this year?", "", "Membership"),
        ("Who leads Project Undertow?", "How do volcanoes erupt?", "", "do not hold"),
        ("Who leads Project Undertow?", "And a year later?", "Who leads Project Undertow", "Undertow"),
        ("Who leads Project Undertow?", "And what is its budget?", "Project Undertow", "£6.4 million"),
        ("Who leads Project Undertow?", "What about Project Petrel?", "leads", "Tomas Brandvold"),
        (
            "Where did the leader of Project Undertow study?",
            "Who does she mentor?",
            "Maren Okafor",
            "Sunniva",
        ),
    ],
)
async def test_the_evidence_decides_what_a_follow_up_is_about(
    first, second, added, fact, with_models, example_index, request
):
    if with_models:
        request.getfixturevalue("search_models")
    async with Workflow("handoff", index=example_index) as workflow:
        result = await workflow.run(second, thread_id=(await workflow.run(first)).thread_id)
    if added == "Maren Okafor" and not with_models:  # By shared words, the typed ones already find it.
        added = ""
    assert added in result.question if added else result.question == second
    assert fact in result.answer


def test_an_embedder_whose_vectors_are_all_alike_still_routes(monkeypatch):
    class Crowded(LocalEmbedder):
        """As the E5 family, where any two texts have a cosine of 0.7 or more."""

        def __init__(self):
            pass

        def embed_passages(self, texts):
            return np.hstack([0.4 * embed(texts), np.full((len(texts), 1), 0.92)])

    monkeypatch.setattr("graphcrew.answers.routing.load_embedder", lambda settings: Crowded())
    assert {question: route(question, Settings()) for question in ROUTES} == ROUTES


def last_reading(*questions):
    """Of the last question, when each one before it was read with all that it could take."""
    asked = questions[0]
    for question in questions[1:]:
        asked = candidate_queries(question, [(asked, "")])[-1]
    return asked


def test_a_follow_up_keeps_the_year_or_identifier_of_its_subject():
    readings = candidate_queries("When is it?", [("Who hosts the 2031 Oxcombe fair?", "")])
    assert readings[1] == "When is it? (2031 Oxcombe fair)"
    assert candidate_queries("Can I change it?", [("What is max_depth?", "")])[1].endswith("(max_depth)")


def test_a_new_year_or_phrase_takes_the_place_of_the_old():
    assert "2030" not in last_reading("What did Acme earn in 2030?", "And in 2031?")
    asked = last_reading(
        "What is the fee in the berth contract?", "And in the crane lease?", "And in the deed?"
    )
    assert asked == "What is the fee in the deed?"
    assert "Oxcombe" in last_reading("What is the rent in Oxcombe?", "And in May?")


@pytest.mark.parametrize("first", ["Who leads Project Nova?", "How long is parental leave?"])
def test_a_reading_does_not_grow_along_a_thread(first):
    turns = ["What does it cost?", "Who pays for it?", "Why?", "When does it end?", "Can I extend it?"]
    asked = last_reading(first, *turns)
    assert "cost" not in asked and "pays" not in asked
    assert "Nova" in asked or "parental leave" in asked


@pytest.mark.parametrize(
    ("first", "second", "added"),
    [
        ("Wo findet die Herbstregatta statt?", "Wann ist das?", "Herbstregatta"),
        ("Wie hoch ist der Beitrag für Erwachsene?", "Und für Kinder?", "Beitrag"),
        ("Où a lieu le séminaire ?", "C'est quand ?", "séminaire"),
        ("Quel est le prix du repas ?", "Et en 2022 ?", "repas"),
        ("¿Dónde se celebra la feria?", "¿Cuándo termina?", "feria"),
        ("Где пройдёт осенняя ярмарка?", "Когда?", "ярмарка"),
        ("Wer leitet die Herbstregatta?", "Wo hat der Verein seinen Sitz?", ""),
        ("Où a lieu le séminaire ?", "Y a-t-il un parking gratuit ?", ""),
    ],
)
def test_a_follow_up_leans_on_the_last_turn_in_any_language(first, second, added):
    """As typed, it finds a passage with all its words but the first. The last subject's has the longest."""
    texts = [second.split(maxsplit=1)[-1], max(second.split(), key=len)]
    readings = candidate_queries(second, [(first, "")])
    results = [
        SearchResult(
            query=query,
            search_type="local",
            sources=[Passage(passage_id="p", document="a.md", location="", text=texts[query != second])],
        )
        for query in readings
    ]
    read = choose_reading(second, results, Settings(reranker="none")).query
    assert added in read.removeprefix(second) if added else read == second


def test_a_persons_pronoun_takes_the_person_in_the_last_answer():
    turn = ("Wer organisiert das Sommerfest?", "Das Fest im Bootshaus organisiert Jana Vogt. [1]")
    assert candidate_queries("Wie ist sie erreichbar?", [turn])[1].endswith("(Jana Vogt)")
