import pytest

from graphcrew.answers.citations import check_citations
from graphcrew.answers.verify import after_revising, read_verdicts, revision_request, verify_messages
from graphcrew.evidence import Passage

PASSAGES = [
    Passage(passage_id=text, document="crew.md", location="line 1", text=text)
    for text in ("Tea is at four.", "Ada Okoro hired Bo Lindgren.", "The boat is blue. " * 200)
]
SWAPPED = "Ada Okoro was hired by Bo Lindgren [2]."
CITED = check_citations(f"## Crew\n\n{SWAPPED} The boat is blue [3].", PASSAGES)


def test_the_model_sees_each_sentence_and_the_cited_passages_under_their_numbers():
    prompt = verify_messages("Who hired whom?", CITED, 4000)[-1].text
    assert f"S1: {SWAPPED}\nS2: The boat is blue [3]." in prompt
    assert "[2] crew.md" in prompt and "Tea" not in prompt


def test_a_sentence_is_not_judged_without_the_whole_of_its_passage():
    prompt = verify_messages("Who hired whom?", CITED, 400)[-1].text
    assert "S1:" in prompt and "S2:" not in prompt


@pytest.mark.parametrize(
    "reply",
    [
        "S1: unsupported\nS2: supported",
        "Here you are:\n- **S1**: Not supported, the roles are swapped.\n- **S2**: Supported\nS9: no",
        "1. No\n2. Yes",
        "S1: partially supported\nS2: supported",
        "S1: contradicted\nS2: supported",
        '{"S1": "unsupported", "S2": "supported"}',
        f"S1: {SWAPPED} - unsupported\nS2: The boat is blue [3]. - supported",
    ],
)
def test_verdicts_are_read_as_models_write_them(reply):
    assert CITED.unsupported == []
    assert read_verdicts(reply, CITED).unsupported == [SWAPPED]


def test_a_reply_with_no_verdict_is_no_pass():
    assert read_verdicts("Looks fine to me!", CITED) is None


def test_a_revision_replaces_the_answer_unless_it_gives_up():
    failed = read_verdicts("S1: unsupported", CITED)
    revised = check_citations("Ada Okoro hired Bo Lindgren [2].", PASSAGES)
    assert SWAPPED in revision_request(failed)
    assert after_revising(failed, revised) == revised
    assert after_revising(failed, "declined") == failed
    assert after_revising(failed, CITED).unsupported == [SWAPPED]
